"""A proxy on loopback in front of the tests' S3 server, which fails on demand."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    """A proxy whose `fault(request)` returns None, or the name of the `Request` method to run."""

    request_queue_size = 128

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), Request)
        self.target = server_url.removeprefix("http://")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault, self.failed = lambda request: None, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def fail_times(self, times, how, applies):
        left = iter([how] * times)
        self.fault = lambda request: next(left, None) if applies(request) else None

    def handle_error(self, request, client_address):
        """Stay silent, because it is normal for a client to hang up."""


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if how := self.server.fault(self):
            self.server.failed.append(how)
            getattr(self, how)()
        else:
            self._send(*self._forward())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer  # noqa: N815

    def hang_up(self):
        self.close_connection = True

    def hang_up_after_it_took_effect(self):
        self._forward()
        self.hang_up()

    def hang_up_in_mid_body(self):
        status, headers, content = self._forward()
        self._send(status, headers, content[: len(content) // 2])
        self.hang_up()

    def throttle_after_it_took_effect(self):
        self._forward()
        self._refuse(503, "SlowDown")

    def internal_error(self):
        self._refuse(500, "InternalError")

    def bad_gateway(self):
        self._send(502, {}, b"<html><body>Bad gateway<br></body></html>")

    def conflict(self):
        self._refuse(409, "ConditionalRequestConflict")

    def deny(self):
        self._refuse(403, "AccessDenied")

    def storage_full(self):
        self._refuse(507, "XMinioStorageFull")

    def _refuse(self, status, code):
        self._send(
            status, {}, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
        )

    def _forward(self):
        server = http.client.HTTPConnection(self.server.target)
        server.request(self.command, self.path, self.body, dict(self.headers))
        answer = server.getresponse()
        status, headers, content = answer.status, dict(answer.getheaders()), answer.read()
        server.close()
        headers.pop("Transfer-Encoding", None)
        return status, headers, content

    def _send(self, status, headers, content):
        self.send_response_only(status)
        for header in ({"Content-Length": len(content)} | headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)
