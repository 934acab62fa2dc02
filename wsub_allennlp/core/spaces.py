"""Scores, which models give, and the label spaces that turn them into answers and back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wsub_allennlp.core.tags import OUTSIDE, spans_from_tags, tags_from_spans
from wsub_allennlp.core.tasks import Classification, Tagging, Task
from wsub_allennlp.core.tokens import Offsets
from wsub_allennlp.core.values import Answer, Example, Span

# F1 gains from an entity whose probability is over about half of that F1, so less than even odds.
ENTITY_THRESHOLD = 0.3


@dataclass(frozen=True)
class Scores:
    """`probabilities` has a row for each of the `units` of a text, and a column for each label."""

    units: Sequence[Offsets]
    probabilities: np.ndarray


class LabelSpace(ABC):
    """What a model's units and columns stand for."""

    task: Task
    columns: list[str]

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = sorted(labels)

    @abstractmethod
    def units(self, example: Example) -> Sequence[Offsets]:
        """Those that every model scores."""

    @abstractmethod
    def names(self, units: Sequence[Offsets], answer: Answer | Example) -> list[str]:
        """The column that `answer` gives each unit."""

    @abstractmethod
    def answer(self, scores: Scores) -> Answer: ...

    def targets(self, units: Sequence[Offsets], answer: Answer | Example) -> list[int]:
        """The same as indices, with -1 for a label that has no column."""
        indices = {name: index for index, name in enumerate(self.columns)}
        return [indices.get(name, -1) for name in self.names(units, answer)]

    def gold(self, examples: Iterable[Example]) -> np.ndarray:
        """The right column of each unit, the texts end to end."""
        return np.array([n for one in examples for n in self.targets(self.units(one), one)], int)

    def scores(self, example: Example, answer: Answer | Example) -> Scores:
        """A service's answer, or gold labels. A row is zero for a label that we lack.

        Its doubt may lie with classes that we lack, so its own choice always stays the likeliest.
        """
        units = self.units(example)
        given = np.array(self.targets(units, answer), int)[:, None] == np.arange(len(self.columns))
        sure = answer.confidence if isinstance(answer, Answer) and answer.label else None
        sure = 1.0 if sure is None else sure
        spread = max(sure, 1e-3) * given + (1 - max(sure, 1e-3)) / len(self.columns)
        return Scores(units, spread * given.any(1, keepdims=True))

    def aligned(self, votes: Sequence[Scores]) -> Scores:
        """Several scores of one text, as (voters, units, columns) probabilities."""
        return Scores(votes[0].units, np.stack([vote.probabilities for vote in votes]))


class Classes(LabelSpace):
    """The one unit is the whole text. A text without tokens has none."""

    task = Classification()

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__(labels)
        self.columns = self.labels

    def units(self, example: Example) -> Sequence[Offsets]:
        return [(0, len(example.text))] if example.tokens else []

    def names(self, units: Sequence[Offsets], answer: Answer | Example) -> list[str]:
        return [answer.label or ""] * len(units)

    def answer(self, scores: Scores) -> Answer:
        if not scores.units:
            return Answer(error="the text is empty")
        (row,) = scores.probabilities
        return Answer(label=self.labels[row.argmax()], confidence=float(row.max()))


class Spans(LabelSpace):
    """The units are a text's possible entities, and the columns `O` and then each type.

    Every model has its own units, and is sure that any other range is no entity.
    """

    task = Tagging()

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__(labels)
        self.columns = [OUTSIDE, *self.labels]

    def units(self, example: Example) -> Sequence[Offsets]:
        return [(span.start, span.end) for span in example.entities or ()]

    def names(self, units: Sequence[Offsets], answer: Answer | Example) -> list[str]:
        found = {(span.start, span.end): span.label for span in answer.entities or ()}
        return [found.get(unit, OUTSIDE) for unit in units]

    def scores(self, example: Example, answer: Answer | Example) -> Scores:
        spans = [span for span in answer.entities or () if span.label in self.labels]
        rows = np.eye(len(self.columns))[[self.columns.index(span.label) for span in spans]]
        return Scores([(span.start, span.end) for span in spans], rows)

    def aligned(self, votes: Sequence[Scores]) -> Scores:
        units = sorted({unit for vote in votes for unit in vote.units})
        rows = {unit: row for row, unit in enumerate(units)}
        probabilities = np.zeros((len(votes), len(units), len(self.columns)))
        probabilities[..., 0] = 1
        for own, vote in zip(probabilities, votes, strict=True):
            own[[rows[unit] for unit in vote.units]] = vote.probabilities.reshape(-1, own.shape[1])
        return Scores(units, probabilities)

    def answer(self, scores: Scores) -> Answer:
        """The surest that do not overlap. All is right if they are, and no other range is one."""
        if not scores.units:
            return Answer(entities=(), confidence=1.0)
        types = scores.probabilities[:, 1:]
        sure, best, confidence = types.max(1).tolist(), types.argmax(1).tolist(), 1.0
        spans: list[Span] = []
        taken: set[int] = set()
        for row in sorted(range(len(sure)), key=lambda row: -sure[row]):
            if not taken.isdisjoint(characters := range(*scores.units[row])):
                continue
            if sure[row] > ENTITY_THRESHOLD:
                spans.append(Span(*scores.units[row], self.labels[best[row]], min(sure[row], 1.0)))
                taken.update(characters)
            confidence *= (
                sure[row] if sure[row] > ENTITY_THRESHOLD else scores.probabilities[row, 0]
            )
        return Answer(entities=tuple(sorted(spans)), confidence=min(float(confidence), 1.0))


class Tags(LabelSpace):
    """The units are tokens, and the columns `O`, then `B-` and `I-` for each type."""

    task = Tagging()

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__(labels)
        self.columns = [OUTSIDE, *(f"{prefix}-{label}" for label in self.labels for prefix in "BI")]

    def units(self, example: Example) -> Sequence[Offsets]:
        return example.tokens

    def names(self, units: Sequence[Offsets], answer: Answer | Example) -> list[str]:
        return tags_from_spans(units, answer.entities or ())

    def answer(self, scores: Scores, threshold: float = ENTITY_THRESHOLD) -> Answer:
        begins, continues = scores.probabilities[:, 1::2], scores.probabilities[:, 2::2]
        types, tags = begins + continues, [OUTSIDE] * len(begins)
        sure = types.max(1, initial=0)
        for token in np.flatnonzero(sure > threshold):
            prefix = "B" if begins[token].sum() > continues[token].sum() else "I"
            tags[token] = f"{prefix}-{self.labels[types[token].argmax()]}"
        starts = np.array([start for start, _ in scores.units])
        return Answer(
            entities=tuple(
                replace(span, confidence=min(float(sure[slice(*at)].min()), 1.0))
                for span in spans_from_tags(scores.units, tags)
                for at in [starts.searchsorted([span.start, span.end])]
            )
        )
