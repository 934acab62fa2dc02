from contextlib import ExitStack

import pytest

from tests.services.loopback import Loopback, Response


class Vendor(Loopback):
    """Speaks our protocol. `sent` has every text, and it rejects calls after `lasts` of them."""

    def __init__(self, answer, lasts=None, status=401):
        self.answer, self.lasts, self.status, self.sent = answer, lasts, status, []
        super().__init__(self._respond)

    def _respond(self, request):
        if self.lasts is not None and len(self.sent) >= self.lasts:
            return Response({}, status=self.status)
        self.sent += request.json["texts"]
        return Response({"results": list(map(self.answer, request.json["texts"]))})


@pytest.fixture
def start_vendor():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Vendor(*arguments, **options))
