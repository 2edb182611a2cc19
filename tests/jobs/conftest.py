import os
import shutil
import subprocess
import sys
from uuid import uuid4

import fsspec
import pytest

from ray_jobs.io.storage import Location
from tests import tiny
from tests.jobs import inline
from tests.jobs.tables import FP32


class Corpus:
    """A folder of input files, which remembers each file's rows."""

    def __init__(self, folder):
        self.folder, self.files = folder, {}

    def put(self, name, rows):
        self.files[name] = rows
        tiny.write(self.folder / name, rows)

    def remove(self, name):
        del self.files[name]
        (self.folder / name).unlink()


@pytest.fixture
def units(monkeypatch):
    """Make extraction run with no Ray, and return the list of the units that it runs."""
    inline.install(monkeypatch)
    return inline.InlinePipeline.done


@pytest.fixture
def corpus(tmp_path):
    corpus = Corpus(tmp_path / "corpus")
    for seed, (name, rows) in enumerate({"a.parquet": 2, "b.jsonl": 2, "c.parquet": 7}.items()):
        corpus.put(name, tiny.corpus(rows, seed))
    return corpus


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output"


@pytest.fixture
def extract(ecre, units, corpus, output, emotion_model):
    """Return a function that runs `ecre extract` on the corpus, with no Ray."""

    def run(*options, model=emotion_model, source=corpus.folder, target=output):
        options = ["--model", model, "--set", "unit_rows=4", *FP32, *options]
        return ecre("extract", source, target, *options)

    return run


@pytest.fixture
def forget(ecre, output, tmp_path):
    """Return a function that runs `ecre forget` for some ids."""

    def run(*ids):
        (tmp_path / "ids").write_bytes("\r\n".join(ids).encode("utf-8-sig"))
        return ecre("forget", output, "--ids", tmp_path / "ids")

    return run


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """MinIO, or moto's server where MinIO is not installed."""
    folder, url = tmp_path_factory.mktemp("s3"), os.environ["AWS_ENDPOINT_URL"]
    settings = {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
        **dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"),
    }
    host, port = url.removeprefix("http://").split(":")
    if shutil.which("minio"):
        command = ["minio", "server", folder / "data", "--certs-dir", folder / "certs"]
        command += ["--address", f"{host}:{port}"]
    else:
        command = [sys.executable, "-m", "moto.server", "--host", host, "--port", port]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log) as server,
    ):
        try:
            tiny.wait_until(lambda: tiny.answers(int(port)))
            yield url
        finally:
            server.kill()


@pytest.fixture
def bucket(s3_server):
    name = f"ecre-{uuid4().hex}"
    fsspec.filesystem("s3").mkdir(name)
    return Location.parse(f"s3://{name}")
