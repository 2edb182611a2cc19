"""The storage gateway and extraction, on a real S3 server."""

import http.client
import os
import shutil
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from ray_jobs.storage import Changed, Location, in_parallel
from tests import tiny
from tests.jobs.tables import assert_exact


@pytest.fixture
def aws(monkeypatch):
    """Changes the AWS variables, which a client reads only when it is made."""

    def change(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()

    yield change
    change()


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


def test_throttling_is_outlasted(bucket, s3_server, aws, extract, corpus, output, emotion_model):
    """The first two requests of each kind get SlowDown, even if they took effect."""
    seen = Counter()

    class Throttle(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            server = http.client.HTTPConnection(s3_server.removeprefix("http://"))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.request(self.command, self.path, body, dict(self.headers))
            answer = server.getresponse()
            status, headers, content = answer.status, dict(answer.getheaders()), answer.read()
            kind = self.command, "If-None-Match" in self.headers, "list-type" in self.path
            seen[kind] += 1
            if seen[kind] <= 2:
                status, headers, content = 503, {}, b"<Error><Code>SlowDown</Code></Error>"
            headers.pop("Transfer-Encoding", None)
            self.send_response_only(status)
            for header in ({"Content-Length": len(content)} | headers).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

        do_GET = do_HEAD = do_PUT = do_DELETE = forward  # noqa: N815

    tiny.copy(corpus.folder, bucket / "in")
    with ThreadingHTTPServer(("127.0.0.1", 0), Throttle) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        aws(AWS_ENDPOINT_URL=f"http://127.0.0.1:{proxy.server_port}")
        result = extract(source=bucket / "in", target=bucket / "out")
        proxy.shutdown()
    aws(AWS_ENDPOINT_URL=s3_server)
    assert result.code == 0, result.err
    assert (len(seen), min(seen.values()) > 2) == (6, True)
    tiny.copy(bucket / "out", output)
    assert_exact(output, corpus.files, [emotion_model])


@pytest.mark.skipif(not shutil.which("minio"), reason="moto takes any keys")
@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_keys_are_named_and_not_shown(s3_server, aws, extract, name):
    aws(**{name: "hush-hush"})
    result = extract(source="s3://other/in")
    assert (result.code, "refuses these keys" in result.err) == (2, True)
    assert "hush" not in result.err


def test_a_missing_bucket_or_server_is_named(s3_server, aws, extract):
    result = extract(target="s3://missing/out")
    assert (result.code, "there is no bucket s3://missing" in result.err) == (2, True)
    aws(AWS_ENDPOINT_URL=f"http://127.0.0.1:{tiny.free_port()}")
    result = extract(target="s3://missing/out")
    assert (result.code, "does not answer" in result.err) == (1, True)


@pytest.mark.parametrize("url", ["s3://key:hush/+@bucket/in", "s3://b/in?X-Amz-Signature=hush"])
def test_a_secret_in_a_path_is_refused_and_not_shown(s3_server, extract, url):
    result = extract(source=url)
    assert (result.code, "environment" in result.err, "hush" in result.err) == (2, True, False)
