"""What an ensemble asks of a member: to learn from examples, and to give probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from allennlp.common import Registrable

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.schemes import Scheme
from wsub_allennlp.core.values import Example

Probabilities = list[np.ndarray]  # For each text, (units, columns of the scheme).


@dataclass(frozen=True)
class Lesson:
    """What one voter learns from in one round. `pseudo` has the labels that its peers gave."""

    labelled: Sequence[Example]
    pseudo: Sequence[Example] = ()

    @property
    def examples(self) -> list[Example]:
        return [*self.labelled, *self.pseudo]


class Member(torch.nn.Module, Registrable):
    """A model with one vote, or with several `voices` that are trained together."""

    voices = 1
    _anchor: torch.Tensor

    def __init__(self, scheme: Scheme) -> None:
        super().__init__()
        self.scheme = scheme
        self.register_buffer("_anchor", torch.zeros(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def fit(self, lessons: Sequence[Lesson], development: Sequence[Example], warm: bool) -> None:
        """Learn a lesson for each voice. With `warm`, it may go on from its present weights."""
        raise NotImplementedError

    def vote(self, examples: Sequence[Example]) -> list[Probabilities]:
        """Each voice's probabilities. Every example has tokens."""
        raise NotImplementedError

    def require_classes(self) -> None:
        if self.scheme.tagging:
            raise InputError(f"A {type(self).__name__} serves classification only.")
