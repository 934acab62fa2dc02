"""Who teaches whom in a round of tri-training, and with which pseudo-labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Dict, Optional

import numpy as np
from allennlp.common import Registrable
from more_itertools import map_reduce
from sklearn.neighbors import NearestNeighbors

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.spaces import Classes, LabelSpace, Scores
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.models.members.base import TrainingSet

_MOST_EVENING, _FEW_LABELS = 2, 30


@dataclass(frozen=True)
class Pseudo:
    example: Example
    confidence: float


def agreed(space: LabelSpace, example: Example, votes: Sequence[Scores]) -> Optional[Pseudo]:
    """The example as these teachers label it, if they all give the same answer."""
    first, *others = (_said(space, vote) for vote in votes)
    if any(other != first for other in others):
        return None
    confidence = space.aligned(votes).probabilities.mean(0).max(1).min(initial=1)
    return Pseudo(replace(example, label=first.label, entities=first.entities), float(confidence))


def _said(space: LabelSpace, vote: Scores) -> Answer:
    return replace(space.answer(vote), confidence=None)


def kind(example: Example) -> Hashable:
    """What is balanced: the class, or whether a text has entities."""
    return example.label or bool(example.entities)


def shares(examples: Sequence[Example]) -> dict[Hashable, float]:
    return {name: count / len(examples) for name, count in Counter(map(kind, examples)).items()}


def balanced(pseudo: Sequence[Pseudo], wanted: Mapping[Hashable, float]) -> list[Pseudo]:
    """As many as can be had in the `wanted` shares, the surest of each kind first."""
    groups = defaultdict(list)
    for one in sorted(pseudo, key=lambda one: -one.confidence):
        groups[kind(one.example)].append(one)
    supplies = [len(groups[name]) / share for name, share in wanted.items()]
    # With many classes, one that is hardly ever agreed on must not starve the others.
    total = sorted(supplies)[(len(supplies) - 1) // 2]
    return [one for name, share in wanted.items() for one in groups[name][: round(total * share)]]


@dataclass(frozen=True)
class Round:
    """`votes` has each voter's scores for each unlabelled text; the service's come last."""

    space: LabelSpace
    labelled: Sequence[Example]
    unlabelled: Sequence[Example]
    votes: Sequence[Sequence[Scores]]
    learners: int
    shares: Mapping[Hashable, float]
    #: Each voter's say, and the scores that the model makes of votes with such weights.
    weights: np.ndarray
    combine: Callable[[Sequence[Scores], np.ndarray], Scores]
    #: A vector for each unlabelled text, if a member has such.
    vectors: Callable[[], Optional[np.ndarray]] = lambda: None


class PseudoLabeller(Registrable):
    """Algorithm 1, lines 10 to 18: a voter learns the texts on which all the others agree.

    # Parameters

    confidence : The least mean probability that the teachers must give each unit's label.
    balance : Drops the least sure texts of a class that has more than its share of the target.
    upsample : How many times a pseudo-label of each class is given, if not once.
    """

    default_implementation = "wsub_classic"
    least_teachers = 2

    def __init__(
        self,
        confidence: float = 0.0,
        balance: bool = False,
        upsample: Optional[Dict[str, int]] = None,
    ) -> None:
        self._confidence = confidence
        self._balance = balance
        self._upsample = upsample or {}

    def teachers(self, voter: int, voters: int) -> list[int]:
        return [other for other in range(voters) if other != voter]

    def wants(self, own: Answer, taught: Example) -> bool:
        """Whether a voter whose answer is `own` takes the text."""
        return True

    def training_set(self, voter: int, round_: Round, pseudo: list[Example]) -> TrainingSet:
        return TrainingSet(round_.labelled, pseudo)

    def check(self, learners: int, service: bool) -> None:
        voters = learners + service
        if service and learners not in self.teachers(0, voters):
            raise InputError("This teaching never hears the service. Remove trainer.voter.")
        if self.least_teachers > 1 and voters < 3:
            raise InputError(
                f"Tri-training needs three voters, but has {voters}. Add a member or a service, "
                "or set trainer.teaching to wsub_self_training."
            )

    def training_sets(self, round_: Round) -> list[TrainingSet]:
        return [
            self.training_set(voter, round_, self._repeated(self._pseudo(voter, round_)))
            for voter in range(round_.learners)
        ]

    def _repeated(self, pseudo: Sequence[Pseudo]) -> list[Example]:
        examples = [one.example for one in pseudo]
        return [one for one in examples for _ in range(self._upsample.get(one.label or "", 1))]

    def _pseudo(self, voter: int, round_: Round) -> list[Pseudo]:
        space, found = round_.space, []
        for example, votes in zip(round_.unlabelled, round_.votes, strict=True):
            # A service has no vote on a text that it did not answer.
            teachers = [votes[teacher] for teacher in self.teachers(voter, len(votes))]
            teachers = [vote for vote in teachers if vote and vote.probabilities.any(1).all()]
            if len(teachers) < self.least_teachers:
                continue
            one = agreed(space, example, teachers)
            sure = one and one.confidence >= self._confidence
            if one and sure and self.wants(space.answer(votes[voter]), one.example):
                found.append(one)
        return balanced(found, round_.shares) if self._balance else found


PseudoLabeller.register("wsub_classic")(PseudoLabeller)


@PseudoLabeller.register("wsub_disagreement")
class Disagreement(PseudoLabeller):
    """Only the texts that the learner itself would label otherwise."""

    def wants(self, own: Answer, taught: Example) -> bool:
        return (own.label, own.entities) != (taught.label, taught.entities)


@PseudoLabeller.register("wsub_multi_task")
class MultiTask(PseudoLabeller):
    """The last learner sees target text alone, once there is some of every class."""

    def training_set(self, voter: int, round_: Round, pseudo: list[Example]) -> TrainingSet:
        alone = voter == round_.learners - 1 and shares(pseudo).keys() >= round_.shares.keys()
        return TrainingSet(() if alone else round_.labelled, pseudo)


@PseudoLabeller.register("wsub_asymmetric")
class Asymmetric(MultiTask):
    """As `wsub_multi_task`, but the first two voters teach all three."""

    def teachers(self, voter: int, voters: int) -> list[int]:
        return [0, 1]


@PseudoLabeller.register("wsub_consensus")
class Consensus(PseudoLabeller):
    """Every voter learns the joint vote of all, so taggers agree entity by entity.

    Of each class, the surest `share` of the texts is learned, and a text's `neighbours` have half
    the say in its class. A class of few labels gains if the vote slights it, so that its neighbours
    do not absorb it. The labels are repeated to make up a quarter of all.
    """

    def __init__(self, share: float = 0.9, neighbours: int = 10) -> None:
        super().__init__()
        self._share, self._neighbours = share, neighbours

    def training_sets(self, round_: Round) -> list[TrainingSet]:
        """Answers are taught, and not their doubt, which would grow with each round."""
        # One that only teaches has a little say here.
        weights = np.maximum(round_.weights, round_.weights.max() / 4)
        weights *= round_.weights.sum() / weights.sum()
        joint = [round_.combine(votes, weights) for votes in round_.votes]
        if is_classes := isinstance(round_.space, Classes):
            joint = self._evened(self._shared(joint, round_), round_)
        pseudo = [
            Pseudo(replace(one, label=said.label, entities=said.entities), said.confidence or 0)
            for one, said in zip(round_.unlabelled, map(round_.space.answer, joint), strict=True)
        ]
        if is_classes:
            pseudo = self._surest(pseudo)
        repeats = max(math.ceil(len(pseudo) / 3 / len(round_.labelled)), 1)
        taught = TrainingSet([*round_.labelled] * repeats, [one.example for one in pseudo])
        return [taught] * round_.learners

    def _shared(self, scores: list[Scores], round_: Round) -> list[Scores]:
        """With few texts a class, most of a text's neighbours would be of another."""
        count = min(self._neighbours, len(scores) // len(round_.space.labels) // 3)
        if not count or (vectors := round_.vectors()) is None:
            return scores
        search = NearestNeighbors(n_neighbors=count, metric="cosine").fit(vectors)
        own = np.stack([one.probabilities for one in scores])
        shared = (own + own[search.kneighbors(return_distance=False)].mean(1)) / 2
        return [Scores(one.units, rows) for one, rows in zip(scores, shared, strict=True)]

    def _evened(self, scores: list[Scores], round_: Round) -> list[Scores]:
        """A class of many labels is known well, and the vote's share of it is then the truth."""
        own = np.stack([one.probabilities for one in scores])
        known = Counter(one.label for one in round_.labelled)
        counts = np.array([known[label] for label in round_.space.labels])
        ratios = (counts / len(round_.labelled) / own.mean((0, 1))).clip(
            1 / _MOST_EVENING, _MOST_EVENING
        )
        own *= ratios ** (_FEW_LABELS / (_FEW_LABELS + counts))
        own /= own.sum(2, keepdims=True)
        return [Scores(one.units, rows) for one, rows in zip(scores, own, strict=True)]

    def _surest(self, pseudo: Sequence[Pseudo]) -> list[Pseudo]:
        ranked = map_reduce(sorted(pseudo, key=lambda p: -p.confidence), lambda p: p.example.label)
        return [one for some in ranked.values() for one in some[: round(self._share * len(some))]]


@PseudoLabeller.register("wsub_self_training")
class SelfTraining(PseudoLabeller):
    """The baseline: each voter learns its own answers."""

    least_teachers = 1

    def teachers(self, voter: int, voters: int) -> list[int]:
        return [voter]
