"""What the members, and a service, say of the unlabelled text."""

from collections.abc import Sequence
from typing import Optional

import numpy as np
from more_itertools import chunked, flatten

from wsub_allennlp.core.progress import tracked
from wsub_allennlp.core.spaces import Scores
from wsub_allennlp.core.values import Example
from wsub_allennlp.models.ensemble import Ensemble
from wsub_allennlp.models.members.linear import PooledMember
from wsub_allennlp.modules.encoder import TEXTS_AT_ONCE
from wsub_allennlp.training.tri.service_voter import ServiceVoter


class Votes:
    """A member's votes are kept until it is said to have learned again."""

    def __init__(
        self, model: Ensemble, unlabelled: Sequence[Example], service: Optional[ServiceVoter]
    ) -> None:
        self._model, self._unlabelled, self._service = model, unlabelled, service
        self._kept: dict[int, list[list[Scores]]] = {}

    def forget(self, retuned: bool) -> None:
        """The frozen members have learned again; and the fine-tuned ones too, if `retuned`."""
        members = self._model.members
        kept = (n for n in self._kept if members[n].is_fine_tuned and not retuned)
        self._kept = {index: self._kept[index] for index in kept}

    @property
    def cost(self) -> float:
        """The time that the next use of the votes will take."""
        return sum(self._due().values())

    def _due(self) -> dict[int, float]:
        members = enumerate(self._model.members)
        return {n: one.voting_cost(self._unlabelled) for n, one in members if n not in self._kept}

    def each(self) -> list[list[Scores]]:
        """For each text, each voter's scores, and last the service's or `None`."""
        model, chunks = self._model, [*chunked(self._unlabelled, TEXTS_AT_ONCE)]
        due = self._due()
        for index in tracked([*due], [*due.values()]):
            parts = zip(*(model.votes_of(index, chunk) for chunk in tracked(chunks)), strict=True)
            self._kept[index] = [[*flatten(some)] for some in parts]
        voters = flatten(self._kept[index] for index in range(len(model.members)))
        aligned = map(model.side_by_side, zip(*voters, strict=True))
        votes = [[Scores(one.units, own) for own in one.probabilities] for one in aligned]
        for own, theirs in zip(votes, self._service.votes if self._service else (), strict=False):
            own.append(theirs)  # type: ignore[arg-type]
        return votes

    def joint(self, votes: Sequence[Scores], weights: np.ndarray) -> Scores:
        """The members' vote on a text by these weights, mixed with the service's if it gave one."""
        model = self._model
        own = np.stack([one.probabilities for one in votes[: model.voters]])
        joint = Scores(votes[0].units, model.combine(own, weights))
        if not self._service or not self._service.votes or not votes[-1]:
            return joint
        both, share = model.space.aligned([joint, votes[-1]]), self._service.weight
        mixed = np.tensordot([1 - share, share], both.probabilities, 1)
        return Scores(both.units, mixed / mixed.sum(1, keepdims=True))

    def lesson(self) -> list[Scores]:
        """The joint vote on every text."""
        weights = self._model.weights.cpu().numpy()
        return [self.joint(votes, weights) for votes in self.each()]

    def vectors(self) -> Optional[np.ndarray]:
        """One for each text, if a member has such."""
        pooled = [member for member in self._model.members if isinstance(member, PooledMember)]
        return pooled[0].inputs(self._unlabelled, fitting=False) if pooled else None
