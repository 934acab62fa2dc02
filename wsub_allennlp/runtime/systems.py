"""Systems: texts in, outcomes out. They know nothing of run folders."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.outcomes import NO_TEXT, Outcome, prediction_row
from wsub_allennlp.core.progress import stages
from wsub_allennlp.core.spaces import LabelSpace, Scores
from wsub_allennlp.core.tasks import Task, task_named
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.runtime.calibration import Calibration
from wsub_allennlp.runtime.stacking import Stacker
from wsub_allennlp.services import Client, ServiceError

logger = logging.getLogger(__name__)

Rewriter = Callable[[Sequence[str]], list[Rewrite]]


class Scorer(Protocol):
    space: LabelSpace

    def scores(self, examples: Sequence[Example]) -> list[Scores]: ...


class System(Protocol):
    """Threads may predict at once. A text's outcome does not depend on the others."""

    @property
    def task(self) -> Task: ...

    @property
    def client(self) -> Client | None:
        """`None` if it asks no service."""

    def predict(self, texts: Sequence[str]) -> list[Outcome]: ...


class Local:
    """A model's own answers."""

    client = None

    def __init__(self, scorer: Scorer, prepare: Callable[[Example], Example] = lambda x: x) -> None:
        self.scorer, self.task, self._prepare = scorer, scorer.space.task, prepare
        self._turn = threading.Lock()

    def predict(self, texts: Sequence[str]) -> list[Outcome]:
        with self._turn:
            scores = self.scorer.scores([self._prepare(Example.from_text(one)) for one in texts])
        return [Outcome(self.scorer.space.answer(one), scores=one) for one in scores]


class Rewritten:
    """The service's answers to rewrites. One thread rewrites while others await the service."""

    def __init__(self, rewriter: Rewriter, client: Client) -> None:
        self._rewriter, self.client, self.task = rewriter, client, task_named(client.service.task)
        self._turn = threading.Lock()

    def predict(self, texts: Sequence[str]) -> list[Outcome]:
        with stages(2, 1) as next_stage:
            with self._turn:
                rewrites = self._rewriter(texts)
            next_stage()
            return self.client.ask_rewritten(rewrites)


class Stacked:
    """A model's scores and a paid system's answers, weighed against each other.

    With a gate, the model answers alone where it is sure, and where the service does not answer.
    """

    def __init__(self, local: Local, paid: System, stacker: Stacker) -> None:
        self._local, self._paid, self.stacker = local, paid, stacker
        self.task, self.client = paid.task, paid.client

    def predict(self, texts: Sequence[str]) -> list[Outcome]:
        space, gate = self._local.scorer.space, self.stacker.gate
        outcomes = self._local.predict(texts)
        rows = [n for n, own in enumerate(outcomes) if not gate or gate.asks(texts[n], own)]
        try:
            answers = self._paid.predict([texts[row] for row in rows]) if rows else []
        except ServiceError as error:
            if not gate:
                raise
            logger.warning("%s", error)
            if self.client:  # It has waited once. Probes go on in the background.
                self.client.waits = False
            answers = [Outcome(Answer(error=str(error)))] * len(rows)
        for row, theirs in zip(rows, answers, strict=True):
            if gate and theirs.answer.error is not None:
                outcomes[row] = replace(outcomes[row], fell_back=True)
            else:
                outcomes[row] = self.stacker.combine(space, outcomes[row], theirs)
        return outcomes


class Calibrated:
    """Another system's answers, with calibrated confidence."""

    def __init__(self, system: System, calibration: Calibration) -> None:
        self.system, self._calibration = system, calibration
        self.task, self.client = system.task, system.client

    def predict(self, texts: Sequence[str]) -> list[Outcome]:
        pairs = zip(texts, self.system.predict(texts), strict=True)
        return [
            replace(one, answer=self._calibration.apply(text, one.answer)) for text, one in pairs
        ]


def falls_back(system: System) -> bool:
    inner = system.system if isinstance(system, Calibrated) else system
    return isinstance(inner, Stacked) and inner.stacker.gate is not None


def each(rewrite: Callable[[str], Rewrite]) -> Rewriter:
    return lambda texts: [*map(rewrite, texts)]


def outcomes_of(system: System, texts: Sequence[object]) -> list[Outcome]:
    """Anything but a string gets an error."""
    strings = [text for text in texts if isinstance(text, str)]
    found = iter(system.predict(strings) if strings else ())
    if system.client is not None:
        system.client.restore_queries(b"")  # It would keep a digest of every text.
    return [next(found) if isinstance(text, str) else NO_TEXT for text in texts]


def prediction_rows(
    system: System, given: Sequence[Mapping[str, Any]], texts: Sequence[object]
) -> list[dict[str, Any]]:
    rows = zip(given, texts, outcomes_of(system, texts), strict=True)
    return [prediction_row(system.task, *row) for row in rows]
