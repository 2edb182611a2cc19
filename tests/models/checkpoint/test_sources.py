"""A model from a web server, and from one that stands in for the hub."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from huggingface_hub import constants

import ecre_models
import ray_jobs
from ecre_models.checkpoint.sources import model_address


class Hub(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/owner/name/resolve/main"))

    def end_headers(self):
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        super().end_headers()


@pytest.fixture
def server(emotion_model, monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(Hub, directory=emotion_model)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield url
        server.shutdown()


@pytest.mark.parametrize("load", [ecre_models.load, ray_jobs.load])
def test_a_model_loads_from_a_url_and_from_a_hub_id(server, emotion_model, load):
    expected = load(emotion_model).task.manifest
    assert load(server).task.manifest == load("owner/name").task.manifest == expected
    for missing in (f"{server}/other", "owner/other"):
        with pytest.raises(ecre_models.InputError, match="other"):
            load(missing)


def test_a_mistyped_folder_is_not_looked_for_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    names = ["models/typo", "./a/b", "/a/b", "~/b", "a", "a/b/c", "hf://models/b"]
    assert list(map(model_address, names)) == names
    assert model_address("a/b@v2") == "hf://a/b@v2"
    assert model_address(Path("a/b")) == "a/b"
