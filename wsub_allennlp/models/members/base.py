"""What an ensemble asks of a member: to learn from examples, and to give probabilities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from allennlp.common import Registrable
from more_itertools import chunked

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.progress import tracked
from wsub_allennlp.core.spaces import Classes, LabelSpace, Scores
from wsub_allennlp.core.values import Example
from wsub_allennlp.modules.encoder import TEXTS_AT_ONCE, Encoder, FrozenEncoder


@dataclass(frozen=True)
class TrainingSet:
    """What one voter learns from in one round. `pseudo` has the labels that its teachers gave.

    `soft` has their scores for each of those, for a voter that can learn from doubt.
    """

    labelled: Sequence[Example]
    pseudo: Sequence[Example] = ()
    soft: Sequence[Scores] = ()

    @property
    def examples(self) -> list[Example]:
        return [*self.labelled, *self.pseudo]


class Member(torch.nn.Module, Registrable):
    """A model with one vote, or with `num_voters` that are trained together."""

    num_voters = 1
    #: Whether `fit` uses its development data, to pick an epoch.
    needs_development = False
    _anchor: torch.Tensor

    def __init__(self, space: LabelSpace) -> None:
        super().__init__()
        self.space = space
        self.register_buffer("_anchor", torch.zeros(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def fit(
        self, training_sets: Sequence[TrainingSet], development: Sequence[Example], warm: bool
    ) -> None:
        """Learn a set for each voter. With `warm`, it may go on from its present weights."""
        raise NotImplementedError

    def vote(self, examples: Sequence[Example]) -> list[list[Scores]]:
        """Each voter's scores. Every example has tokens."""
        raise NotImplementedError

    @property
    def tuning_cost(self) -> int:
        """The time that its encoders take to learn from one piece."""
        return sum(one.learning_cost for one in self.modules() if isinstance(one, Encoder))

    @property
    def is_fine_tuned(self) -> bool:
        return self.tuning_cost > 0

    def learning_cost(self, examples: Sequence[Example]) -> float:
        """The time to learn these, in the unit of an encoder's costs."""
        return 2e6 * count_pieces(examples)

    def voting_cost(self, examples: Sequence[Example]) -> float:
        """The same for its vote on them, once they are in the feature cache."""
        return (1e6 + self.tuning_cost / 3) * count_pieces(examples)

    def parts(self, examples: Sequence[Example]) -> Sequence[Example]:
        """What its encoders read of these."""
        return examples

    def require_classes(self) -> None:
        if not isinstance(self.space, Classes):
            raise InputError(f"A {type(self).__name__} serves classification only.")

    def as_scores(self, examples: Sequence[Example], rows: Iterable[np.ndarray]) -> list[Scores]:
        """From each example's probabilities of the classes."""
        pairs = zip(examples, rows, strict=True)
        return [Scores(self.space.units(example), row[None]) for example, row in pairs]


def _frozen(members: Sequence[Member]) -> list[tuple[Member, FrozenEncoder]]:
    """Encoders that give the same vectors count once."""
    found = ((m, one) for m in members for one in m.modules() if isinstance(one, FrozenEncoder))
    return [*{(type(e), e.transformer.content, *e.layers): (m, e) for m, e in found}.values()]


def count_pieces(examples: Sequence[Example]) -> int:
    """Roughly, and without a tokenizer."""
    return sum(len(one.text) // 4 + 2 for one in examples)


def reading_cost(members: Sequence[Member], examples: Sequence[Example]) -> int:
    return sum(encoder.reading_cost for _, encoder in _frozen(members)) * count_pieces(examples)


def read_ahead(members: Sequence[Member], examples: Sequence[Example]) -> None:
    """Fill the feature cache, if it is in use, with one model in memory at a time."""
    frozen = [pair for pair in _frozen(members) if pair[1].cached and pair[1].reading_cost]
    for member, encoder in tracked(frozen, [encoder.reading_cost for _, encoder in frozen]):
        for chunk in tracked(list(chunked(member.parts(examples), TEXTS_AT_ONCE))):
            encoder.stored(chunk)
        encoder.transformer.release()
