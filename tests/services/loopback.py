"""A real HTTP server on the loopback address, for the client's benchmark and tests."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Request:
    path: str
    headers: Message
    content: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.content)


@dataclass(frozen=True)
class Response:
    """`body` is JSON, or bytes to send as they are. With `cut`, only half of it is sent."""

    body: Any
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    cut: bool = False


class Loopback(ThreadingHTTPServer):
    """Answers each POST with `respond`, in a thread of its own, until closed."""

    request_queue_size = 128

    def __init__(self, respond: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Loopback
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # The client timed out or was killed.
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", -1))
        request = Request(self.path, self.headers, self.rfile.read(max(0, length)))
        if len(request.content) != length:
            raise ConnectionAbortedError
        self.server.requests.append(request)
        response = self.server.respond(request)
        body = response.body
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(content))}
        for name, value in {**headers, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if response.cut else content)
        self.close_connection = response.cut

    def log_message(self, format: str, *args: Any) -> None:
        pass
