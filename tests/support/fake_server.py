"""An HTTP server on loopback for faults and delays. Whatever a test does not answer itself goes on to a real server."""

import contextlib
import dataclasses
import email.message
import http.client
import http.server
import itertools
import json
import ssl
import threading
import urllib.parse
from collections.abc import Iterable


@dataclasses.dataclass
class Raw:
    """From a handler: send these bytes as they come, then close the connection."""

    pieces: Iterable[bytes]


HANG_UP = Raw([])


def endless_reply():
    return Raw(itertools.chain([b"HTTP/1.1 200 OK\r\n\r\n"], itertools.repeat(b" " * (1 << 20))))


@dataclasses.dataclass
class Request:
    method: str
    path: str
    headers: email.message.Message
    body: bytes


class FakeServer(http.server.ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False

    def __init__(self, answer, upstream, scheme):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.upstream = upstream
        self.address = f"{scheme}://127.0.0.1:{self.server_port}"
        self.requests = []

    def count(self, part):
        return sum(part in request.path for request in self.requests)

    def forward(self, request):
        with contextlib.closing(http.client.HTTPConnection(urllib.parse.urlsplit(self.upstream).netloc)) as connection:
            connection.request(request.method, request.path, request.body or None, dict(request.headers))
            reply = connection.getresponse()
            headers = {k: v for k, v in reply.getheaders() if k.startswith(("X-", "Content-Encoding"))}
            return reply.status, reply.read(), headers

    def handle_error(self, request, client_address):
        """A client that gives up is what many tests are about."""


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        reply = self.server.answer(request) or self.server.forward(request)
        if isinstance(reply, Raw):
            self.close_connection = True
            self.wfile.writelines(reply.pieces)
            return
        status, body, headers = (*reply, {})[:3]
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def fake_server(answer=lambda request: None, upstream=None, certificates=None):
    """`answer` gives (status, body[, headers]), a Raw, or None to pass the request on to `upstream`."""
    with FakeServer(answer, upstream, "https" if certificates else "http") as server:
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates.server, certificates.server_key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
