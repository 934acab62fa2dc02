"""What asking a service would cost, and where the texts would go. Nothing is sent."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from wsub_allennlp.services.adapters.remote import RemoteService, without_keys
from wsub_allennlp.services.base import TAGGING, Service
from wsub_allennlp.services.budget import Budget
from wsub_allennlp.services.client import is_paid
from wsub_allennlp.services.config import ServiceConfig, parse_config, validate
from wsub_allennlp.services.options import ClientOptions
from wsub_allennlp.services.splitting import split

# Their adapters import torch or the user's code, and a text is one unit to each.
_IN_THIS_PROCESS = ("hf", "archive", "python")


class Cost(NamedTuple):
    """`usd` is unset without a price."""

    queries: int
    usd: float | None


class Quote:
    """It needs no key and no budget. `address` is unset for a service that has none."""

    def __init__(self, config: ServiceConfig, task: str) -> None:
        config = parse_config(config)
        self._service: Service | None = None
        if config["type"] in _IN_THIS_PROCESS:
            self.options = ClientOptions.among(config)
        else:
            adapter, own, self.options = validate(config)
            with without_keys(), closing(adapter(task, **own)) as service:
                self._service = service
        self.paid = is_paid(bool(self._service and self._service.paid), self.options)
        self.address, self.is_remote = None, False
        if isinstance(self._service, RemoteService):
            url = self._service.transport.url
            self.address = f"{url.scheme}://{url.netloc.decode()}"
            self.is_remote = not self._service.transport.is_loopback

    def cost(self, texts: Sequence[str], most: int | None = None) -> Cost:
        """What the texts cost, or the `most` dearest of them. Each part of a long one counts."""
        parts = [self._parts(text) for text in texts]
        queries = sum(sorted(map(len, parts), reverse=True)[:most])
        units = sorted((sum(map(self._units, some)) for some in parts), reverse=True)
        price = self.options.price
        return Cost(queries, None if price is None else price * sum(units[:most]))

    def capacity(self, texts: Sequence[str]) -> int | None:
        """How many texts like these the whole budget buys, or `None`."""
        parts = [part for text in texts for part in self._parts(text)]
        with closing(Budget(self.options, self._units, None)) as budget:
            queries = budget.capacity(parts)
        return None if queries is None else queries * len(texts) // len(parts)

    def _units(self, text: str) -> int:
        return self._service.units(text) if self._service else 1

    def _parts(self, text: str) -> list[str]:
        service = self._service
        limit = self.options.max_size or (service and service.max_size)
        if service and limit and service.task == TAGGING and service.size(text) > limit:
            return [part.text for part in split(text, service.size, limit) or ()] or [text]
        return [text]
