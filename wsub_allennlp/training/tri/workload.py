"""Which members learn in a round, and how long that takes, for the progress bar."""

from collections.abc import Sequence
from dataclasses import dataclass

from wsub_allennlp.core.values import Example
from wsub_allennlp.models.members.base import Member


@dataclass(frozen=True)
class Workload:
    """In a `warm` round, a fine-tuned member learns only with `retune`."""

    members: Sequence[Member]
    training: Sequence[Example]
    unlabelled: Sequence[Example]
    retune: bool

    def learners(self, warm: bool) -> dict[int, Member]:
        members = enumerate(self.members)
        return {n: one for n, one in members if not warm or self.retune or not one.is_fine_tuned}

    def costs(self, round_: int, warm: bool, learned: int = 0) -> tuple[float, float]:
        """Of learning, and of then voting. So many members have `learned` round 0 already."""
        learners = [*self.learners(warm).values()]
        texts = [*self.training, *(self.unlabelled if round_ else ())]
        return (
            sum(one.learning_cost(texts) for one in learners[0 if round_ else learned :]),
            sum(one.voting_cost(self.unlabelled) for one in learners),
        )
