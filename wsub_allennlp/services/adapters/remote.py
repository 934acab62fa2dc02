"""The base of the adapters that call a JSON API."""

import json
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import httpx

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer
from wsub_allennlp.services.adapters.protocol import SHAPE_ERRORS, describe_shape_error
from wsub_allennlp.services.adapters.transport import Reply, Transport
from wsub_allennlp.services.base import Billed, Rows, Service
from wsub_allennlp.services.errors import TryAgain

TIMEOUT = 30.0

_needs_keys = ContextVar("needs_keys", default=True)


@contextmanager
def without_keys() -> Iterator[None]:
    """Adapters built inside look for no key. They can say what a text costs, but not answer it."""
    token = _needs_keys.set(False)
    try:
        yield
    finally:
        _needs_keys.reset(token)


def needs_keys() -> bool:
    return _needs_keys.get()


class RemoteService(Service):
    """A subclass says how to write a request and read its reply."""

    paid = True
    batch_size = 1
    batch_limit: int | None = 1
    concurrency = 4
    #: The vendor's own address, and the variables that usually hold another address and the key.
    vendor_endpoint: str | None = None
    endpoint_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()

    def __init__(self, task: str, url: str, timeout: float) -> None:
        super().__init__(task)
        self.transport = Transport(url, timeout)
        self._headers = httpx.Headers({"Content-Type": "application/json"})

    @abstractmethod
    def request(self, texts: Sequence[str]) -> Any:
        """The JSON to post."""

    @abstractmethod
    def read(self, texts: Sequence[str], reply: Any) -> Rows | Billed:
        """The answers in a successful reply. One of the wrong shape may just raise."""

    def identity(self) -> dict[str, Any]:
        """The address and the request around a text: between them, all that the service sees."""
        return {"url": str(self.transport.url), "request": self.request(["$text"])}

    def headers(self, content: bytes) -> Mapping[str, str]:
        return self._headers

    def status(self, reply: Reply) -> int:
        """The status that a failure amounts to, for vendors that say 400 to everything."""
        return reply.status

    def answer(self, texts: Sequence[str]) -> Rows | Billed:
        content = json.dumps(self.request(texts), ensure_ascii=False).encode()
        reply = self.transport.post(content, self.headers(content))
        if not 200 <= reply.status < 300:
            raise self.transport.failure(reply, self.status(reply))
        if reply.json is None:
            raise TryAgain("the reply is not JSON")
        try:
            rows = self.read(texts, reply.json)
        except SHAPE_ERRORS as error:
            reason = f"the reply is malformed: {describe_shape_error(error)}"
            raise TryAgain(self.transport.redact(reason)) from None
        if isinstance(rows, Billed):
            return Billed([self._redacted(row) for row in rows.rows], rows.units)
        return [self._redacted(row) for row in rows]

    @classmethod
    def usual_endpoint(cls) -> str | None:
        """The address to use if no option names one."""
        return _from_environment(cls.endpoint_variables) or cls.vendor_endpoint

    @classmethod
    def guarded_options(cls, options: Mapping[str, Any]) -> set[str]:
        guarded = super().guarded_options(options)
        usual = cls.usual_endpoint()
        if usual and options.get("endpoint", "").rstrip("/") == usual.rstrip("/"):
            guarded.discard("endpoint")
        if options.get("api_key_env") in cls.key_variables:
            guarded.discard("api_key_env")
        return guarded

    def use_key(
        self, variable: str | None, header: str, prefix: str = "", required: bool = True
    ) -> None:
        """Send the key in `variable`, else in the vendor's usual one, with every call."""
        if not needs_keys():
            return
        variables = (variable,) if variable else self.key_variables
        key = _from_environment(variables)
        if key is None:
            if required or variable:
                raise InputError(f"Put the service's key in the variable {' or '.join(variables)}.")
            return
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"The key in {' or '.join(variables)} has characters no key has.")
        self.transport.require_private()
        self.transport.secrets.add(key)
        self._headers[header] = prefix + key

    def close(self) -> None:
        self.transport.close()

    def _redacted(self, row: Answer | TryAgain) -> Answer | TryAgain:
        if isinstance(row, TryAgain):
            return type(row)(self.transport.redact(str(row)), row.after)
        return Answer(error=self.transport.redact(row.error)) if row.error else row


def in_order(count: int, rows: Sequence[tuple[int, Answer | TryAgain]]) -> Rows:
    """Put numbered rows back in order. A text that the reply leaves out is asked again."""
    by_index = dict(rows)
    if len(by_index) < len(rows) or not by_index.keys() <= set(range(count)):
        raise ValueError("its rows are not numbered like the request's")
    return [by_index.get(i) or TryAgain("the reply left this text out") for i in range(count)]


def _from_environment(variables: Sequence[str]) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), None)
