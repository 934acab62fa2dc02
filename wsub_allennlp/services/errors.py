"""How a call can fail. Adapters raise these; only `ServiceError` reaches the client's caller."""


class ServiceError(RuntimeError):
    """No text can be answered: the key was rejected, the credit is gone or the service is down."""


class Refused(Exception):
    """The service will not answer this batch. Its texts are then tried one at a time."""


class TryAgain(Exception):
    """The call failed, but may succeed if repeated. `after` is the wait asked for, in seconds."""

    def __init__(self, reason: str, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class Throttled(TryAgain):
    """The service wants fewer calls."""


class Unreachable(TryAgain):
    """No connection was made, so nothing was sent and nothing is charged."""
