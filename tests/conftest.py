import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from tests import tiny

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("AWS_") or name == "RAY_ADDRESS"]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing-secret",
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{tiny.free_port()}",
)


HEAVY_FIXTURES = {"ray_up", "cluster", "browser", "s3_server"}


@pytest.hookimpl(tryfirst=True)  # The markers have to be set before `-m` selects by them.
def pytest_collection_modifyitems(items):
    """Mark the quick tests, and start the longest files first so that workers end together."""
    for item in items:
        if HEAVY_FIXTURES.isdisjoint(item.fixturenames) and not item.get_closest_marker("slow"):
            item.add_marker("quick")
    longest = ["test_cluster.py", "test_demo.py", "test_train.py"]
    items.sort(key=lambda item: item.path.name not in longest)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT with random weights."""
    return tiny.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def emotion_model(encoder, tmp_path_factory):
    return tiny.save(tiny.talkative("emotion-cause", encoder), tmp_path_factory.mktemp("emotion"))


@pytest.fixture(scope="session")
def relation_model(encoder, tmp_path_factory):
    return tiny.save(tiny.talkative("relations", encoder), tmp_path_factory.mktemp("relation"))


@pytest.fixture(scope="module")
def ray_up():
    """One private Ray for a whole file of tests."""
    from ray_jobs.runtime import cluster

    with cluster.connect():
        yield


@pytest.fixture
def ecre(monkeypatch, capsys):
    """Runs the command in this process."""
    from ray_jobs.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ecre", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
