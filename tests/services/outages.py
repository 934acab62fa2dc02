"""A service on loopback that fails in each of the ways that real ones do, and keeps its own count.

with Outage("500", answer, starts=100) as server:    # down after 100 answers
    ...                                              # ask `server.config`
    server.recover()
assert server.unanswered <= 150 and server.received <= budget
"""

import os
import random
import shutil
import socket
import threading
from contextlib import suppress

from tests.services.loopback import Loopback, Response

#: Each kind of outage, and words that a message about it must hold.
KINDS = {
    "500": "HTTP 500",
    "400": "HTTP 400",
    "row errors": "out of order",
    "not json": "not JSON",
    "wrong shape": "malformed",
    "429": "HTTP 429",
    "silence": "no reply",
    "closed port": "cannot reach",
}


class Outage(Loopback):
    """Speaks our protocol, with `answer(text)` as each result, until `starts` texts are answered.

    It then fails until `recover`, or for `calls` calls (a closed port sees none). With a `seed`, it
    deletes the folder `WSUB_CACHE` during a random tenth of its calls.
    """

    def __init__(self, kind, answer, starts=0, calls=None, seed=None):
        self.kind, self.answer, self.starts, self.calls = kind, answer, starts, calls
        self.answered, self.unanswered, self.failed_calls, self.deletions = [], 0, 0, 0
        self._random = None if seed is None else random.Random(seed)
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._connections, self._closed = set(), False
        super().__init__(self._respond)
        if kind == "closed port" and starts == 0:
            self._close_port()

    @property
    def received(self):
        return len(self.answered) + self.unanswered

    @property
    def config(self):
        """This service, without the client's waits."""
        return {"spec": self.url, "backoff": 0} | (
            {"timeout": 2, "retries": 2} if self.kind == "silence" else {}
        )

    def recover(self):
        with self._lock:
            self.starts = None
            if self._closed:
                self._closed = False
                self.server_activate()
                threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def get_request(self):
        connection, address = super().get_request()
        self._connections.add(connection)
        return connection, address

    def server_close(self):
        self._ended.set()
        self.recover()
        super().server_close()

    def _close_port(self):
        """The port stays bound, so that nothing else can take it, but refuses connections."""
        self._closed = True
        self.shutdown()
        self.socket.close()
        self.socket = socket.socket()
        self.server_bind()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)

    def _respond(self, request):
        texts = request.json["texts"]
        with self._lock:
            if self._random and self._random.random() < 0.1:
                self.deletions += 1
                shutil.rmtree(os.environ["WSUB_CACHE"], ignore_errors=True)
            down = self.starts is not None and len(self.answered) >= self.starts
            if not down or self.failed_calls == self.calls:
                self.answered += texts
                return Response({"results": list(map(self.answer, texts))})
            self.unanswered += len(texts)
            self.failed_calls += 1
            if self.kind == "closed port" and not self._closed:
                self._close_port()
        if self.kind == "silence":
            self._ended.wait()
        if self.kind in ("silence", "closed port"):
            raise ConnectionAbortedError
        if self.kind.isdigit():
            return Response({"error": "out of order"}, int(self.kind))
        return Response(
            {
                "row errors": {"results": [{"error": "out of order"}] * len(texts)},
                "not json": b"<html>Back soon</html>",
                "wrong shape": {"status": "fine"},
            }[self.kind]
        )
