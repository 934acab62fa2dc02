"""JSON over HTTP: one POST, with its failure sorted into retry, refusal or stop."""

import ipaddress
import json
import logging
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx
import jmespath

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.services.errors import (
    Refused,
    ServiceError,
    Throttled,
    TimedOut,
    TryAgain,
    Unreachable,
)

# Gemini puts its error in a list.
_REASON = jmespath.compile(
    "error.message || error || message || Message || detail || [0].error.message"
)
_LONGEST_REASON = 300
_CONNECT_TIMEOUT = 5.0


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    content: bytes

    @cached_property
    def json(self) -> Any:
        """The body, or `None` if it is not JSON."""
        try:
            return json.loads(self.content)
        except ValueError, RecursionError:
            return None

    @property
    def reason(self) -> str:
        # Some servers quote part of a rejected key, which no redaction would recognise.
        if self.status == 401:
            return "HTTP 401"
        said = _REASON.search(self.json) or self.content.decode(errors="replace")
        code = jmespath.search("error.status || error.code || __type", self.json)
        return f"HTTP {self.status}{f' {code}' if isinstance(code, str) else ''}: {said}"

    @property
    def retry_after(self) -> float | None:
        for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            with suppress(KeyError, ValueError):
                if math.isfinite(seconds := float(self.headers[name]) * scale):
                    return max(0.0, seconds)
        with suppress(KeyError, ValueError):
            date = parsedate_to_datetime(self.headers["retry-after"])
            return max(0.0, date.timestamp() - time.time())
        return None


class Transport:
    """Posts to one address, and follows no redirect from it."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            self.url = httpx.URL(url)
        except httpx.InvalidURL:
            self.url = httpx.URL()
        if self.url.scheme not in ("http", "https") or not self.url.host or self.url.userinfo:
            raise InputError("The endpoint must be an http:// or https:// address without a login.")
        if timeout <= 0:
            raise InputError("The timeout must be more than 0 seconds.")
        self._timeout = timeout
        self.secrets: set[str] = set()
        self._http = httpx.Client(
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_TIMEOUT)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            follow_redirects=False,
            # A proxy has no business seeing plain HTTP that was meant for this machine.
            trust_env=not (self.is_loopback and self.url.scheme == "http"),
        )
        quieten("httpx", logging.WARNING)  # It logs a line for every call.

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.url.host).is_loopback
        except ValueError:
            return self.url.host == "localhost"

    def require_private(self) -> None:
        if self.url.scheme != "https" and not self.is_loopback:
            raise InputError(
                f"A key would travel unencrypted to {self.url.host}. "
                "Use an https:// endpoint, or unset the key's variable."
            )

    def post(self, content: bytes, headers: Mapping[str, str]) -> Reply:
        deadline = time.monotonic() + self._timeout
        try:
            with self._http.stream("POST", self.url, content=content, headers=headers) as response:
                chunks = []
                for chunk in response.iter_bytes():
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("the reply came too slowly")
                    chunks.append(chunk)
            return Reply(response.status_code, response.headers, b"".join(chunks))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Unreachable(self.redact(f"cannot reach {self.url.host}: {error}")) from None
        except httpx.TimeoutException:
            raise TimedOut(f"no reply from {self.url.host} in {self._timeout:g} s") from None
        except (httpx.RequestError, httpx.InvalidURL) as error:
            raise TryAgain(self.redact(f"{type(error).__name__}: {error}")) from None

    def failure(self, reply: Reply, status: int) -> Exception:
        """What to raise for a reply that is no success, taking it to mean `status`."""
        reason = self.redact(reply.reason)
        if status == 429:
            return Throttled(reason, reply.retry_after)
        if status in (408, 409, 425) or status >= 500:
            return TryAgain(reason, reply.retry_after)
        if status in (400, 413, 422):
            return Refused(reason)
        if status in (401, 403):
            problem = "rejected the key, or the lack of one"
        elif status == 402:
            problem = "says that the account's credit or quota is used up"
        elif status < 400:
            problem = "redirects, and redirects are not followed. Set endpoint to the new address"
        else:
            problem = "cannot take these requests. Check the endpoint, model and options"
        return ServiceError(f"The service at {self.url.host} {problem} ({reason}).")

    def redact(self, message: str) -> str:
        """One short line without any key."""
        for secret in tuple(self.secrets):
            message = message.replace(secret, "[key]")
        return " ".join(message.split())[:_LONGEST_REASON]

    def close(self) -> None:
        self._http.close()


def quieten(logger_name: str, level: int) -> None:
    """Raise a library's log level, unless the user chose one for it."""
    logger = logging.getLogger(logger_name)
    if logger.level == logging.NOTSET:
        logger.setLevel(level)
