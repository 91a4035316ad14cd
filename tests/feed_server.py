"""A stand-in for a source's server, on loopback.

with FeedServer() as server:
    server.serve("/api.json", {"acme": ...}, etag='"v1"')
    server.script("/flaky", reply(status=500), reply(b"{}"))   # the last answer repeats
    server.script("/slow", hang)
    ... server.url("/api.json") ... server.requests
"""

import gzip
import json
import threading
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    path: str  # with its query
    headers: Message
    body: bytes


def reply(body=b"", *, status=200, etag="", gzipped=False, headers=None):
    """An answer: bytes, text, or a value to send as JSON. A request with a matching ETag gets 304."""
    if not isinstance(body, bytes):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
    fields = {"ETag": etag} if etag else {}
    if gzipped:
        body, fields["Content-Encoding"] = gzip.compress(body), "gzip"

    def answer(handler):
        if etag and handler.headers["If-None-Match"] == etag:
            handler.start(304, {"ETag": etag})
        else:
            handler.start(status, {"Content-Length": len(body), **fields, **(headers or {})})
            handler.wfile.write(body)

    return answer


def redirect(location):
    return reply(status=302, headers={"Location": location})


def truncated(body):
    """Promises the whole body, sends half and hangs up."""

    def answer(handler):
        handler.start(200, {"Content-Length": len(body)})
        handler.wfile.write(body[: len(body) // 2])
        handler.close_connection = True

    return answer


def hang(handler):
    handler.server.closing.wait()


def trickle_body(handler):
    handler.start(200, {"Content-Length": 10**6})
    _drip(handler)


def trickle_headers(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    _drip(handler)


def _drip(handler):
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b"1")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.next_answer(self)(self)

    do_POST = do_GET

    def handle(self):
        with suppress(ConnectionError):  # the client may give up first
            super().handle()

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *args):
        pass


class FeedServer(ThreadingHTTPServer):
    """A path without an answer gets 404. One that is set without a query answers every query."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.closing = threading.Event()
        self._scripts = {}
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def url(self, path="/"):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def serve(self, path, body=b"", **options):
        """Answer every request with `reply(body, **options)`. Returns the URL."""
        return self.script(path, reply(body, **options))

    def script(self, path, *answers):
        """Give these answers in turn, and then the last one for ever. Returns the URL."""
        with self._lock:
            self._scripts[path] = list(answers)
        return self.url(path)

    def next_answer(self, handler):
        with self._lock:
            self.requests.append(Seen(handler.path, handler.headers, handler.body))
            answers = self._scripts.get(handler.path) or self._scripts.get(handler.path.partition("?")[0])
            if not answers:
                return reply(status=404)
            return answers.pop(0) if len(answers) > 1 else answers[0]
