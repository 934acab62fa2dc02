"""The local model: members that vote, each with its own weight and threshold."""

from collections.abc import Sequence
from typing import Any, Dict, List, Optional, cast

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model
from more_itertools import chunked
from scipy.special import softmax

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.progress import tracked
from wsub_allennlp.core.spaces import Classes, LabelSpace, Scores, Spans, Tags
from wsub_allennlp.core.tags import tags_from_spans
from wsub_allennlp.core.tasks import Tagging, task_named
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.data.fields import TASK_LABELS
from wsub_allennlp.models.members.base import Member, read_ahead
from wsub_allennlp.modules.encoder import TEXTS_AT_ONCE

_VOTES = ("majority", "mean", "product")
_NO_ANSWER = Answer(error="not asked")


@Model.register("wsub_ensemble")
class Ensemble(Model):
    """`shifts` are added to log-probabilities: a row for each voter, then one for their vote.

    If any member decides whole entities, the ensemble does, and a tagger of words votes for the
    entities in its answer.

    # Parameters

    vote : `majority`, whose ties go to the mean; the `mean` of the voters' probabilities; or, for
        classes, their `product`, in which the weights are powers.
    weights : One for each voter. A voter of weight 0 only teaches the others.
    """

    default_predictor = "wsub_model"
    weights: torch.Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        members: List[Lazy[Member]],
        task: str = "classification",
        vote: str = "majority",
        weights: Optional[List[float]] = None,
    ) -> None:
        super().__init__(vocab)
        self.task = task_named(task)
        kind = Tags if isinstance(self.task, Tagging) else Classes
        space = kind(vocab.get_token_to_index_vocabulary(TASK_LABELS))
        if len(space.columns) < 2:
            raise InputError(f"The training data has too few labels for {task}.")
        if vote not in (votes := _VOTES if kind is Classes else _VOTES[:2]):
            raise InputError(f"model.vote is {vote!r}. Choose from {', '.join(votes)}.")
        built = [member.construct(space=space, vocab=vocab) for member in members]
        self.space: LabelSpace = next((m.space for m in built if isinstance(m.space, Spans)), space)
        self.members = cast(Sequence[Member], torch.nn.ModuleList(built))
        self.voters = sum(member.num_voters for member in built)
        weights = weights or [1.0] * self.voters
        if len(weights) != self.voters or not any(weights) or min(weights) < 0:
            raise InputError(f"model.weights needs {self.voters} numbers, none below 0 or all 0.")
        self.register_buffer("weights", torch.tensor(weights, dtype=torch.float64))
        self._vote = vote
        #: Whether the vote is a probability, which a threshold can be fitted to.
        self.is_graded = vote != "majority"
        # A parameter, since AllenNLP finds a model's device by its first one.
        shifts = torch.zeros(self.voters + 1, len(self.space.columns))
        self.shifts = torch.nn.Parameter(shifts, requires_grad=False)

    def voters_of(self, index: int) -> slice:
        """The voters of one member."""
        first = sum(member.num_voters for member in self.members[:index])
        return slice(first, first + self.members[index].num_voters)

    def has_say(self, index: int) -> bool:
        return bool(self.weights[self.voters_of(index)].any())

    def votes_of(self, index: int, examples: Sequence[Example]) -> list[list[Scores]]:
        """The scores of each of one member's voters."""
        member = self.members[index]
        if type(member.space) is type(self.space):
            return member.vote(examples)
        answers = (map(member.space.answer, voter) for voter in member.vote(examples))
        return [[*map(self.space.scores, examples, some, strict=True)] for some in answers]

    def votes(self, examples: Sequence[Example], deciding: bool = False) -> list[Scores]:
        """Every voter's scores for each example, which must have tokens, side by side.

        With `deciding`, members that have no say in the answer are not run, and give nothing.
        """
        votes: list[Scores] = []
        for chunk in tracked(list(chunked(examples, TEXTS_AT_ONCE))):
            voters: list[list[Scores]] = []
            for index in tracked(range(len(self.members))):
                is_heard = not deciding or self.has_say(index)
                voters += self.votes_of(index, chunk) if is_heard else self.silence(index, chunk)
            votes += map(self.side_by_side, zip(*voters, strict=True))
        return votes

    def side_by_side(self, votes: Sequence[Scores]) -> Scores:
        """Each voter's scores of one text, with its shifts, as (voters, units, columns)."""
        aligned, shifts = self.space.aligned(votes), self.shifts[:-1, None].cpu().numpy()
        return Scores(aligned.units, shifted(aligned.probabilities, shifts))

    def silence(self, index: int, examples: Sequence[Example]) -> list[list[Scores]]:
        """What stands for the votes of a member that is not run."""
        scores = [self.space.scores(one, _NO_ANSWER) for one in examples]
        return [scores] * self.members[index].num_voters

    def combine(self, votes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(units, columns) from (voters, units, columns), by the model's weights or by these."""
        weights = self.weights.cpu().numpy() if weights is None else weights
        if self._vote == "majority":
            votes = (votes == votes.max(2, keepdims=True)) + 1e-3 * votes
        if self._vote == "product":
            combined = softmax(np.tensordot(weights, np.log(votes + 1e-9), 1), -1)
        else:
            combined = np.tensordot(weights, votes, 1)
        return shifted(combined, self.shifts[-1].cpu().numpy())

    def scores(self, examples: Sequence[Example]) -> list[Scores]:
        """A text without tokens has no units."""
        filled = [one for one in examples if one.tokens]
        if len(filled) > TEXTS_AT_ONCE:
            read_ahead([one for n, one in enumerate(self.members) if self.has_say(n)], filled)
        votes = self.votes(filled, deciding=True)
        found = (Scores(one.units, self.combine(one.probabilities)) for one in votes)
        return [next(found) if e.tokens else self.space.scores(e, _NO_ANSWER) for e in examples]

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """An archive from before weights could be fitted has them in its config."""
        state.setdefault(f"{prefix}weights", self.weights)
        super()._load_from_state_dict(state, prefix, *rest)

    def answers(self, examples: Sequence[Example]) -> list[Answer]:
        return list(map(self.space.answer, self.scores(examples)))

    def forward(  # type: ignore[override]
        self, example: List[Example], **fields: Any
    ) -> Dict[str, Any]:
        scores = self.scores(example)
        answers = list(map(self.space.answer, scores))
        if isinstance(self.task, Tagging):
            spans = (answer.entities or () for answer in answers)
            return {
                "tags": list(
                    map(tags_from_spans, (one.tokens for one in example), spans, strict=True)
                )
            }
        return {
            "label": [answer.label for answer in answers],
            "probs": [one.probabilities.ravel().tolist() for one in scores],
        }


def shifted(probabilities: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    scaled = (probabilities.astype(float) + 1e-12) * np.exp(shifts)
    return scaled / scaled.sum(-1, keepdims=True)
