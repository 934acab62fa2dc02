"""A fit's progress: a bar on a terminal, and elsewhere a line each minute."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.columns import Columns
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from wsub_allennlp.commands.console import errors, say
from wsub_allennlp.core.progress import listening
from wsub_allennlp.evaluation.report.wording import dollars
from wsub_allennlp.services import Client
from wsub_allennlp.workflow.watching import Watcher

_SECONDS_A_LINE = 60
_LEAST_DONE = 0.02  # Less than this says nothing of the time left.


class Progress(Watcher):
    def note(self, text: str) -> None:
        say(text, errors)

    @contextmanager
    def step(self, title: str, client: Client | None) -> Iterator[None]:
        # Training redirects the standard streams to its log, so keep hold of this one.
        errors.file = sys.stderr
        meter = _Meter(title, client)
        try:
            if errors.is_terminal:
                with (
                    Live(console=errors, get_renderable=meter.bar, transient=True),
                    listening(meter.hear),
                ):
                    yield
            else:
                self.note(f"{title}...")
                with listening(meter.hear_and_tell):
                    yield
        finally:
            errors.file = None  # type: ignore[assignment]
        self.note(f"{title}: {meter.seconds:.0f} s{_spending(client)}")


class _Meter:
    def __init__(self, title: str, client: Client | None) -> None:
        self._title, self._client = title, client
        self._started = time.monotonic()
        self._done = self._heard_at = self._told_at = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def hear(self, done: float) -> None:
        self._done, self._heard_at = done, self.seconds

    def hear_and_tell(self, done: float) -> None:
        self.hear(done)
        if self.seconds > self._told_at + _SECONDS_A_LINE:
            self._told_at = self.seconds
            say(f"{self._title}: {self._status()}", errors)

    def bar(self) -> Columns:
        bar = ProgressBar(1 if self._done else None, self._done, width=20)
        return Columns([Text(self._title), bar, Text(self._status())])

    def _status(self) -> str:
        if not _LEAST_DONE < self._done < 1:
            return f"{self.seconds:.0f} s{_spending(self._client)}"
        left = self._heard_at / self._done - self.seconds
        rest = f"about {left / 60:.0f} min" if left > 60 else "under a minute"
        return f"{self._done:.0%}, {rest} left{_spending(self._client)}"


def _spending(client: Client | None) -> str:
    if client is None:
        return ""
    spent = f", {dollars(client.spent_usd)}" if client.spent_usd else ""
    return f"; {client.paid_queries:,} queries sent so far{spent}"
