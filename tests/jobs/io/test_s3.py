"""The storage gateway and extraction, on a real S3 server."""

import os
import pickle
import shutil
import signal
import time
from collections import Counter

import pytest
from pyarrow.fs import FSSpecHandler, PyFileSystem

from ray_jobs import signals
from ray_jobs.errors import RunFailed, StorageFailed
from ray_jobs.io import s3
from ray_jobs.io.storage import Changed, Location, in_parallel
from ray_jobs.ledger import lease
from tests import tiny
from tests.jobs.io.proxy import Proxy
from tests.jobs.tables import assert_exact


@pytest.fixture
def aws(monkeypatch):
    """A function that changes the AWS variables, which a client reads only when it is made."""

    def change(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        s3.RetryingS3FileSystem.clear_instance_cache()

    yield change
    change()


@pytest.fixture
def proxy(s3_server, bucket, aws, monkeypatch):
    """A proxy for the locations that are parsed from now on, which also retry sooner."""
    monkeypatch.setattr(s3, "FIRST_WAIT_SECONDS", 0.005)
    monkeypatch.setattr(s3, "LONGEST_WAIT_SECONDS", 0.02)
    with Proxy(s3_server) as proxy:
        aws(AWS_ENDPOINT_URL=proxy.url)
        yield proxy
        proxy.shutdown()


@pytest.fixture
def flaky(bucket, proxy):
    """The same bucket, behind the proxy."""
    return Location.parse(str(bucket))


def test_only_one_writer_creates_a_file(bucket, tmp_path):
    for file in (bucket / "race/a [1]", Location.parse(tmp_path / "a [1]")):
        file.write(b"first", exclusive=True)
        with pytest.raises(FileExistsError):
            file.write(b"second", exclusive=True)
        assert file.read() == b"first"
        assert file.parent.files() == {"a [1]": file.version()}


def test_a_listing_has_every_page(bucket):
    names = [f"{n:04}" for n in range(1005)]
    in_parallel(lambda name: (bucket / "many" / name).write(b""), names)
    assert list((bucket / "many").files()) == names


def test_an_object_that_is_replaced_in_mid_read_is_never_mixed(bucket):
    file = bucket / "large"
    file.write(b"a" * (10 << 20))
    version = file.version()

    def read_both_ends():
        with file.open(version) as stream:
            stream.read(1)
            file.write(b"b" * (10 << 20))
            stream.seek(-1, os.SEEK_END)
            stream.read(1)

    for _ in ("while it is open", "before it is opened"):
        with pytest.raises(Changed):
            read_both_ends()


def test_odd_keys_and_a_changed_file(bucket, extract, corpus, emotion_model, tmp_path):
    model = tiny.copy(emotion_model, bucket / "models/模型 [1]")
    for seed, name in enumerate(["日=a b%20[1]/c+d", "日=a b%20[1]/*?#.jsonl"], 5):
        corpus.put(name, tiny.corpus(2, seed))
    for rows in (15, 2):
        source = tiny.copy(corpus.folder, bucket / "in [1]")
        result = extract(source=source, target=bucket / "out", model=model)
        assert f"read {rows} rows" in result.out, result.err
        tiny.copy(bucket / "out", tmp_path / str(rows))
        assert_exact(tmp_path / str(rows), corpus.files, [emotion_model])
        corpus.put("日=a b%20[1]/c+d", tiny.corpus(2, seed=9))


@pytest.mark.parametrize("how", ["throttle_after_it_took_effect", "hang_up_after_it_took_effect"])
def test_a_run_outlasts_failures_of_every_kind_of_request(
    bucket, proxy, extract, corpus, output, emotion_model, how
):
    seen = Counter()

    def fail_the_first_few(request):
        kind = request.command, "If-None-Match" in request.headers, "list-type" in request.path
        seen[kind] += 1
        return how if seen[kind] <= 3 else None

    tiny.copy(corpus.folder, bucket / "in")
    proxy.fault = fail_the_first_few
    result = extract(source=bucket / "in", target=bucket / "out")
    assert result.code == 0, result.err
    assert (len(seen), min(seen.values()) > 3) == (6, True)
    tiny.copy(bucket / "out", output)
    assert_exact(output, corpus.files, [emotion_model])


@pytest.mark.parametrize("how", ["hang_up", "internal_error", "bad_gateway"])
def test_every_operation_outlasts_far_more_failures_than_botocore_would(flaky, proxy, how):
    def outlasted(operation):
        proxy.fail_times(12, how, lambda request: True)
        return operation()

    file, moved = flaky / "a", flaky / "b"
    outlasted(lambda: file.write(b"words", exclusive=True))
    outlasted(lambda: file.move_to(moved))
    assert outlasted(moved.read) == b"words"
    assert outlasted(flaky.files) == {"b": outlasted(moved.version)}
    with moved.open() as stream:
        assert outlasted(stream.read) == b"words"
    outlasted(moved.delete)
    assert (flaky.files(), len(proxy.failed)) == ({}, 7 * 12)


def test_a_conflict_on_a_conditional_write_is_retried(flaky, proxy):
    proxy.fail_times(3, "conflict", lambda request: "If-None-Match" in request.headers)
    (flaky / "a").write(b"first", exclusive=True)
    assert ((flaky / "a").read(), len(proxy.failed)) == (b"first", 3)


def test_a_connection_that_drops_in_a_large_read_is_made_again(bucket, flaky, proxy):
    content = os.urandom(1 << 20) * 51
    (bucket / "large").write(content)
    proxy.fail_times(2, "hang_up_in_mid_body", lambda request: request.command == "GET")
    is_whole = (flaky / "large").read() == content
    assert (is_whole, len(proxy.failed)) == (True, 2)


def test_an_error_that_will_not_pass_is_not_retried(flaky, proxy):
    proxy.fault = lambda request: "deny"
    with pytest.raises(OSError, match=f"{flaky}/a: AccessDenied"):
        (flaky / "a").write(b"")
    proxy.fault = lambda request: "storage_full"
    with pytest.raises(StorageFailed, match=f"the disk that holds {flaky} is full"):
        (flaky / "a").write(b"")
    assert proxy.failed == ["deny", "storage_full"]


def test_an_endless_outage_is_waited_out_once(flaky, proxy, monkeypatch):
    monkeypatch.setattr(s3, "PATIENCE_SECONDS", 2)
    proxy.fault = lambda request: "internal_error"
    for _ in ("the request that waits", "the next"):
        proxy.failed.clear()
        with pytest.raises(StorageFailed, match=r"does not answer.*InternalError"):
            flaky.files()
    assert len(proxy.failed) == 1


def test_ctrl_c_ends_the_retries_of_every_thread(flaky, proxy):
    proxy.fault = lambda request: "internal_error"
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with signals.interruptible():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        with pytest.raises(StorageFailed):
            in_parallel(Location.files, [flaky])
    assert len(proxy.failed) == 1


def test_a_lease_survives_an_outage_that_is_longer_than_its_life(flaky, proxy, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.5)
    monkeypatch.setattr(lease, "DEAD_AFTER_SECONDS", 1.5)
    end = []

    def fail_from_the_first_look_on(request):
        """The holder is the last to get through again."""
        if not end and request.command == "GET":
            end.append(time.monotonic() + 2)
            return None
        is_down = end and time.monotonic() < end[0] + (0.3 if request.command == "PUT" else 0)
        return "hang_up" if is_down else None

    with lease.held(flaky / "lease"):
        proxy.fault = fail_from_the_first_look_on
        with pytest.raises(RunFailed, match="another run"):
            lease.check_free(flaky / "lease", flaky)
    assert proxy.failed
    assert flaky.files() == {}


@pytest.mark.skipif(not shutil.which("minio"), reason="moto takes any keys")
@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_keys_are_named_and_not_shown(s3_server, aws, extract, name):
    aws(**{name: "hush-hush"})
    result = extract(source="s3://other/in")
    assert (result.code, "refuses these keys" in result.err) == (2, True)
    assert "hush" not in result.err


def test_a_missing_bucket_or_server_is_named(s3_server, aws, extract, monkeypatch):
    monkeypatch.setattr(s3, "PATIENCE_SECONDS", 2)
    monkeypatch.setattr(s3, "LONGEST_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(s3, "WARN_AFTER_SECONDS", 0)
    result = extract(target="s3://missing/out")
    assert (result.code, "there is no bucket s3://missing" in result.err) == (2, True)
    aws(AWS_ENDPOINT_URL=f"http://127.0.0.1:{tiny.free_port()}")
    result = extract(target="s3://missing/out")
    warning, error = result.err.splitlines()
    assert warning.startswith("Retrying for up to 2 s")
    assert (result.code, "does not answer" in error) == (1, True)


@pytest.mark.parametrize("url", ["s3://key:hush/+@bucket/in", "s3://b/in?X-Amz-Signature=hush"])
def test_a_secret_in_a_path_is_refused_and_not_shown(s3_server, extract, url):
    result = extract(source=url)
    assert (result.code, "environment" in result.err, "hush" in result.err) == (2, True, False)


def test_ray_trains_own_writes_are_retried_too(flaky, proxy):
    """Ray Train reaches the store through pyarrow, and not through `Location`."""
    arrow = PyFileSystem(FSSpecHandler(pickle.loads(pickle.dumps(flaky.fs))))
    proxy.fail_times(12, "internal_error", lambda request: request.command == "PUT")
    with arrow.open_output_stream((flaky / "a").path) as stream:
        stream.write(b"words")
    assert ((flaky / "a").read(), len(proxy.failed)) == (b"words", 12)
