"""What a proposer is given, and what it gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from allennlp.common import Registrable

from wsub_allennlp.core.values import Answer, Edit, Example
from wsub_allennlp.modules.cross_fitted import UnitProbabilities
from wsub_allennlp.modules.encoder import Encoder
from wsub_allennlp.modules.source import SourceWords
from wsub_allennlp.modules.vectors import whole_words


@dataclass(frozen=True, slots=True)
class Candidate:
    """Edits that are made together. They claim tokens `first:last`, which no other may share.

    `variant` names the candidates of one `kind` that work alike. `prior` is the proposer's own
    confidence, from 0 to 1, and `label` the answer that the candidate argues for, if any.
    """

    first: int
    last: int
    edits: tuple[Edit, ...]
    kind: str
    variant: str
    prior: float
    label: str | None = None

    @property
    def old(self) -> str:
        return "|".join(edit.old for edit in self.edits)

    @property
    def new(self) -> str:
        return "|".join(edit.new for edit in self.edits)

    def overlaps(self, other: Candidate, margin: int = 0) -> bool:
        return self.first < other.last + margin and other.first < self.last + margin


@dataclass(frozen=True)
class EncodedText:
    """A text as the policy sees it."""

    example: Example
    features: Mapping[str, torch.Tensor]  # An encoder's name: (tokens, dim)
    belief: UnitProbabilities
    labels: Sequence[str]
    #: Possible ones, as first token, last + 1 and label index; `None` in classification.
    entities: Sequence[tuple[int, int, int]] | None
    source: SourceWords


@dataclass(frozen=True)
class ProposerData:
    """What a proposer may learn from. `ask` spends queries, while there are any."""

    labels: Sequence[str]
    examples: Sequence[Example]
    answered: Sequence[tuple[Example, Answer]]
    source_text: Sequence[Example]
    source: SourceWords
    encoders: Mapping[str, Encoder]
    ask: Callable[[Sequence[str]], list[Answer]]
    unlabelled: Sequence[Example] = ()

    @property
    def device(self) -> torch.device:
        """Where the policy's encoders run, and so where a proposer's own models should."""
        devices = (encoder.transformer.device for encoder in self.encoders.values())
        return next(devices, torch.device("cpu"))

    def ordinary_words(self, count: int | None = None) -> set[str]:
        """In lower case: the first encoder's `count` commonest words that the others know too."""
        first, *others = self._vocabularies
        return set(first[:count]).intersection(*others)

    @cached_property
    def _vocabularies(self) -> list[list[str]]:
        words = (whole_words(encoder.transformer) for encoder in self.encoders.values())
        return [[*dict.fromkeys(map(str.lower, some))] for some in words]


class Proposer(torch.nn.Module, Registrable):
    """What `fit` puts in `learned`, in plain types, is saved with the weights."""

    kind: str
    #: False where an edit carries the policy's own opinion through the service.
    keeps_meaning = True
    #: Whether it keeps the meaning only roughly, so that its kind needs more evidence.
    is_rough = False
    #: The one task that it serves, if it does not serve both.
    task: str | None = None

    def __init__(self) -> None:
        super().__init__()
        self.learned: dict[str, Any] = {}

    def check(self, has_source_text: bool) -> None:
        """Raise `InputError` if `fit` could not work. It is called before any query."""

    def fit(self, data: ProposerData) -> None:
        pass

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        raise NotImplementedError

    def swap(
        self,
        example: Example,
        first: int,
        last: int,
        new: str,
        variant: str,
        prior: float,
        label: str | None = None,
    ) -> Candidate:
        """The candidate that replaces tokens `first:last` as a whole."""
        edits = (example.edit(first, last, new),)
        return Candidate(first, last, edits, self.kind, variant, float(prior), label)

    def respell(
        self, example: Example, first: int, words: Sequence[str], variant: str, prior: float
    ) -> Candidate:
        """The candidate that replaces tokens one for one, from `first` on."""
        edits = (example.edit(index, index + 1, word) for index, word in enumerate(words, first))
        changed = tuple(edit for edit in edits if edit.old != edit.new)
        return Candidate(first, first + len(words), changed, self.kind, variant, float(prior))

    def get_extra_state(self) -> Any:
        return self.learned

    def set_extra_state(self, state: Any) -> None:
        self.learned = state
