"""How a fit says what it is doing, without printing."""

from collections.abc import Iterator
from contextlib import contextmanager

from wsub_allennlp.services import Client


class Watcher:
    """Hears nothing. Override what you want to show."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    @contextmanager
    def step(self, title: str, client: Client | None) -> Iterator[None]:
        """Lasts as long as a step. Any thread may read the client's spending meanwhile."""
        yield
