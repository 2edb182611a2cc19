"""A full disk, and stand-ins for the stores that are not S3."""

import errno
import os
import re
import shutil
import threading
from types import SimpleNamespace
from urllib.parse import urlsplit

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.registry import _registry

from ray_jobs.errors import StorageFailed
from ray_jobs.extraction.faults.isolation import CrashTracker, isolate_faults
from ray_jobs.io.storage import Location
from ray_jobs.ledger import lease
from ray_jobs.ledger.journal import Journal
from ray_jobs.runtime import cluster
from tests import tiny
from tests.jobs.tables import assert_exact

AZURE = "abfs://container@first.dfs.core.windows.net"


class Azure(fsspec.AbstractFileSystem):
    """A store that reads URLs as adlfs does, and keeps each account in a local folder."""

    protocol, accounts, cachable = "abfs", None, False

    def __init__(self, account_name=None, **options):
        super().__init__(**options)
        if not account_name:
            raise ValueError("Must provide an account_name")
        self._folder = self.accounts / account_name

    @classmethod
    def _strip_protocol(cls, path):
        return re.sub("@[^/]*", "", path.removeprefix("abfs://"))

    @staticmethod
    def _get_kwargs_from_urls(url):
        account = re.search(r"@(\w+)\.", url)
        return {"account_name": account[1]} if account else {}

    def ls(self, path, detail=True, **options):
        if not (place := self._folder / path).exists():
            raise FileNotFoundError(path)
        return [
            {
                "name": str(one.relative_to(self._folder)),
                "type": "file" if one.is_file() else "directory",
                "size": one.stat().st_size,
            }
            for one in (place.iterdir() if place.is_dir() else [place])
        ]

    def _open(self, path, mode, **options):
        return (self._folder / path).open(mode)


class Host(MemoryFileSystem):
    """A store that reads URLs as the file systems for SFTP, FTP, SMB and HDFS do."""

    protocol = "hosted"

    @classmethod
    def _strip_protocol(cls, path):
        return urlsplit(path).path

    @staticmethod
    def _get_kwargs_from_urls(url):
        parts = urlsplit(url)
        return {"host": parts.hostname, "port": parts.port, "username": parts.username}


@pytest.fixture
def stand_ins(monkeypatch, tmp_path):
    monkeypatch.setattr(Azure, "accounts", tmp_path)
    for kind in (Azure, Host):
        monkeypatch.setitem(_registry, kind.protocol, kind)


@pytest.mark.parametrize(
    "url", [AZURE, f"{AZURE}/in/a b", "hosted://server/in", "hosted://ada@server:2222/in/a"]
)
def test_a_url_keeps_its_account_or_host(stand_ins, url):
    assert str(Location.parse(url) / "file") == f"{url}/file"


@pytest.mark.parametrize("stored_root", [f"{AZURE}/in", "abfs://container/in"])
def test_a_second_night_finds_an_azure_root(
    stand_ins, extract, corpus, output, emotion_model, tmp_path, stored_root
):
    tiny.copy(corpus.folder, tmp_path / "first/container/in")
    assert extract(source=f"{AZURE}/in").code == 0
    for entry in output.glob("_ledger/0*.json"):  # Earlier releases stored no account.
        entry.write_text(entry.read_text().replace(f"{AZURE}/in", stored_root))
    corpus.put("d.jsonl", tiny.corpus(2, seed=7))
    for account in ("first", "second"):
        tiny.copy(corpus.folder, tmp_path / account / "container/in")
    result = extract(source=f"{AZURE}/in")
    assert "read 2 rows" in result.out, result.err
    assert Journal(Location.parse(output)).state.root == f"{AZURE}/in"
    assert_exact(output, corpus.files, [emotion_model])

    result = extract(source=f"{AZURE.replace('first', 'second')}/in")
    assert (result.code, "is not in there" in result.err) == (2, True)


def test_the_heartbeat_goes_on_after_an_error_that_is_no_oserror(monkeypatch):
    class HttpError(Exception):
        """An error like those of gcsfs, which are no OSError."""

    writes, has_recovered = [], threading.Event()

    class Google(MemoryFileSystem):
        def pipe_file(self, path, content, **options):
            writes.append(content)
            if len(writes) in (2, 3):
                raise HttpError("Backend error, 503")
            if len(writes) > 3:
                has_recovered.set()

        def rm_file(self, path):
            raise HttpError("Backend error, 503")

    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.01)
    file = Location(Google(), "/lease")
    with lease.held(file):
        assert has_recovered.wait(30)
    with pytest.raises(OSError, match="memory:///lease: Backend error"):
        file.delete()


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_gives_one_line_and_loses_nothing(
    extract, corpus, output, emotion_model, monkeypatch, number
):
    room = iter(range(6))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(number, os.strerror(number))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        result = extract()
    _, error = result.err.splitlines()
    assert result.code == 1
    assert re.fullmatch(f"ecre: the disk that holds {output}/.* is full; free some space.*", error)
    assert not list(output.rglob("*.tmp"))
    assert extract().code == 0
    assert_exact(output, corpus.files, [emotion_model])


def test_no_row_is_blamed_for_a_full_disk():
    def process(rows):
        raise OSError(errno.ENOSPC, "No space left on device", "/cache/kernel")

    with (
        pytest.raises(StorageFailed, match="the disk that holds /cache/kernel is full"),
        isolate_faults(CrashTracker(lambda node: True), "unit", "here") as isolator,
    ):
        isolator.map("step", ["row"], process)


def test_ray_is_not_started_on_a_full_disk(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))
    monkeypatch.setattr(cluster.ray, "is_initialized", lambda: False)
    with pytest.raises(StorageFailed, match=f"files in {tmp_path} is full"), cluster.connect():
        pass
