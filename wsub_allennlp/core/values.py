"""The values that cross package boundaries. Offsets are code points, end exclusive."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from wsub_allennlp.core.tokens import Offsets, join, tokenize


@dataclass(frozen=True, order=True, slots=True)
class Span:
    """An entity. Two are equal if their place and type are, whatever else is known of them.

    `confidence` is the probability that it is right, and `extra` a service's further fields.
    """

    start: int
    end: int
    label: str
    confidence: float | None = field(default=None, compare=False, repr=False)
    extra: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, order=True, slots=True)
class Edit:
    """Replace `old`, found at `start:end` of the user's text, by `new`."""

    start: int
    end: int
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Answer:
    """What a service said of one text: a `label`, `entities`, or an `error` in their place.

    `confidence` is the probability that the whole answer is right, where that is known, and
    `extra` holds a service's further fields about the whole text. `cause` says by value why a
    client gave an `error`.
    """

    label: str | None = None
    entities: tuple[Span, ...] | None = None
    confidence: float | None = None
    error: str | None = None
    extra: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    cause: Literal["not_sent", "over_budget", "outage", "rejected", "unmapped"] | None = field(
        default=None, compare=False, repr=False
    )


@dataclass(frozen=True)
class Example:
    """One text, with its gold `label` or `entities` if it has any.

    `tokens` are the file's own tokens, and `fields` the other columns of its row. Examples that
    share a `group`, such as the sentences of a document, are never parted by a split or a fold.
    """

    text: str
    tokens: tuple[Offsets, ...]
    label: str | None = None
    entities: tuple[Span, ...] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)
    group: str | None = field(default=None, compare=False)

    @classmethod
    def from_text(
        cls,
        text: str,
        label: str | None = None,
        entities: Iterable[Span] | None = None,
        fields: Mapping[str, Any] | None = None,
    ) -> Example:
        spans = None if entities is None else tuple(sorted(entities))
        return cls(text, tokenize(text), label, spans, fields or {})

    @classmethod
    def from_words(cls, words: Iterable[str]) -> Example:
        return cls(*join(words))

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.text[start:end] for start, end in self.tokens)

    def edit(self, first: int, last: int, new: str) -> Edit:
        """The edit that replaces tokens `first:last` by `new`."""
        start, end = self.tokens[first][0], self.tokens[last - 1][1]
        return Edit(start, end, self.text[start:end], new)


class Labels(Protocol):
    @property
    def label(self) -> str | None: ...
    @property
    def entities(self) -> tuple[Span, ...] | None: ...


def labels_in(items: Iterable[Labels]) -> set[str]:
    """The classes and entity types that these hold."""
    return {
        label
        for item in items
        for label in (item.label, *(span.label for span in item.entities or ()))
        if label
    }
