"""Data, checkpoints, model and output, all on a real S3 server."""

import os
import shutil
import subprocess
import time
import urllib.request

import pytest

from ray_jobs.storage import Location
from tests import tiny
from tests.jobs.extraction.tables import FP32, assert_exact

pytestmark = pytest.mark.skipif(not shutil.which("minio"), reason="needs MinIO's server")


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("minio"), os.environ["AWS_ENDPOINT_URL"]
    settings = {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
        **dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"),
    }
    command = ["minio", "server", folder / "data", "--certs-dir", folder / "certs", "--quiet"]
    command += ["--address", url.removeprefix("http://")]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        try:
            for _ in range(300):
                try:
                    urllib.request.urlopen(f"{url}/minio/health/cluster", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.1)
            bucket = Location.parse("s3://ecre-test")
            bucket.fs.mkdir(bucket.path)
            yield bucket
        finally:
            server.kill()


def test_only_one_writer_creates_a_file(bucket, tmp_path):
    for file in (bucket / "race/a [1]", Location.parse(tmp_path / "a [1]")):
        file.write(b"first", exclusive=True)
        with pytest.raises(FileExistsError):
            file.write(b"second", exclusive=True)
        assert file.read() == b"first"
        assert file.parent.files() == {"a [1]": file.version()}


@pytest.mark.usefixtures("ray_up")
def test_training_and_extraction(bucket, ecre, encoder, tmp_path):
    def upload(name, rows):
        (bucket / name).write(tiny.write(tmp_path / "upload.parquet", rows).read_bytes())

    upload("data", tiny.labelled("relations", 30))
    paths = [bucket / "data", bucket / "models/m", "--valid", bucket / "data"]
    trained = ecre("train", "relations", *paths, "--encoder", encoder, "--set", "training.epochs=1")
    assert trained.code == 0, trained.err
    assert all(name.startswith("m/") for name in (bucket / "models").files())

    files = {"日=1/a b%20[1]": tiny.corpus(4), "日=1/b": tiny.corpus(4, seed=1)}
    for changed in (files, {"日=1/b": tiny.corpus(2, seed=2)}):
        files |= changed
        for name, rows in changed.items():
            upload(f"in/{name}", rows)
        paths = [bucket / "in", bucket / "out", "--model", bucket / "models/m"]
        result = ecre("extract", *paths, *FP32)
        assert f"read {sum(map(len, changed.values()))} rows" in result.out, result.err

    for name in bucket.files():
        (Location.parse(tmp_path / "copy") / name).write((bucket / name).read())
    assert_exact(tmp_path / "copy/out", files, [tmp_path / "copy/models/m"])
