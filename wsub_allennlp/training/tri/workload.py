"""Which members learn in a round, and how long that takes, for the progress bar."""

from collections.abc import Sequence
from dataclasses import dataclass

from wsub_allennlp.core.values import Example
from wsub_allennlp.models.members.base import Member, reading_cost


@dataclass(frozen=True)
class Workload:
    """In a `warm` round, a fine-tuned member learns only with `retune`."""

    members: Sequence[Member]
    training: Sequence[Example]
    development: Sequence[Example]
    unlabelled: Sequence[Example]
    retune: bool
    finally_retune: bool

    @property
    def texts(self) -> list[Example]:
        return [*self.training, *self.development, *self.unlabelled]

    def is_warm(self, round_: int, last: int) -> bool:
        """For a round that has the development data."""
        return round_ > 0 and not (self.finally_retune and round_ == last)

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

    def epoch(self, round_: int) -> float:
        """A round without the development data."""
        return sum(self.costs(round_, warm=round_ > 0))

    def afresh(self, last: int, learned: int) -> list[tuple[float, float]]:
        """The `costs` of each round with the development data."""
        return [self.costs(n, self.is_warm(n, last), learned) for n in range(last + 1)]

    def beginning(self, last: int, asking: bool) -> tuple[float, float, float]:
        """Of a service's vote, of encoding, and of the rounds without development data."""
        reading = reading_cost(self.members, self.texts)
        return reading / 2 * asking, reading, sum(map(self.epoch, range(last + 1)))

    def finishing(self, last: int, folds: int, learned: int) -> tuple[float, float]:
        """Of cross-validation, and of the final rounds."""
        fold, final = (sum(map(sum, self.afresh(last, some))) for some in (0, learned))
        return folds * fold, final
