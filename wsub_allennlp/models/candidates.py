"""The query-efficient policy: propose tens of edits, score each in context, keep the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Dict, List, Optional

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model
from more_itertools import chunked

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.progress import tracked
from wsub_allennlp.core.shapes import SHAPES
from wsub_allennlp.core.tasks import Tagging
from wsub_allennlp.core.values import Answer, Edit, Example
from wsub_allennlp.data.fields import TASK_LABELS
from wsub_allennlp.models.policy import Policy, ServiceConfig
from wsub_allennlp.modules import arm_statistics as evidence
from wsub_allennlp.modules import edit_scorer as scorer
from wsub_allennlp.modules.cross_fitted import CrossFittedHeads
from wsub_allennlp.modules.encoder import TEXTS_AT_ONCE, Encoder
from wsub_allennlp.modules.proposers.base import Candidate, EncodedText, Proposer
from wsub_allennlp.modules.source import SourceWords
from wsub_allennlp.modules.spelling import shapes

FOLDS = 5


@dataclass(frozen=True)
class CandidateSet:
    """A text's candidates. A labelled text has a `fold`, whose labels must not inform it."""

    example: Example
    fold: Optional[int]
    candidates: list[Candidate]
    descriptions: np.ndarray
    kinds: np.ndarray
    local: Answer

    def rewrite(self, chosen: Sequence[int]) -> Rewrite:
        return Rewrite(self.example.text, (e for i in chosen for e in self.candidates[i].edits))


@Model.register("wsub_candidates")
class CandidatePolicy(Policy):
    """`encoders` are read side by side. With `keep_meaning`, opinionated proposers are left out."""

    def __init__(
        self,
        vocab: Vocabulary,
        task: str,
        service: ServiceConfig,
        encoders: Dict[str, Encoder],
        proposers: List[Lazy[Proposer]],
        keep_meaning: bool = False,
        protect: Optional[Dict[str, Any]] = None,
        serialization_dir: Optional[str] = None,
    ) -> None:
        super().__init__(vocab, task, service, protect, serialization_dir)
        self._tagging = isinstance(self.task, Tagging)
        labels = sorted(vocab.get_token_to_index_vocabulary(TASK_LABELS))
        if not labels:
            raise InputError(f"The training data has no {self.task.gold_field} to learn from.")
        self.encoders = dict(sorted(encoders.items()))
        self.encoder_states = torch.nn.ModuleList(self.encoders.values())
        self.source = SourceWords()
        input_dim = sum(encoder.dim for encoder in encoders.values()) + len(SHAPES) + 1
        self.opinion = CrossFittedHeads(self.task, labels, input_dim, FOLDS)
        built = [proposer.construct(encoders=self.encoders) for proposer in proposers]
        for proposer in built:
            if proposer.task not in (None, task):
                raise InputError(f"The proposer {proposer.kind} serves {proposer.task} only.")
        self.keeps_meaning = keep_meaning
        self.proposers = [one for one in built if one.keeps_meaning or not keep_meaning]
        self.proposer_states = torch.nn.ModuleList(self.proposers)
        self.evidence = evidence.ArmStatistics()
        described = scorer.description_dim(len(self.opinion.labels) + 1)
        self.scorer = scorer.EditScorer(described + evidence.DIM)

    def encode(self, examples: Sequence[Example]) -> list[dict[str, torch.Tensor]]:
        encoded = [encoder(examples) for encoder in tracked([*self.encoders.values()])]
        return [dict(zip(self.encoders, row, strict=True)) for row in zip(*encoded, strict=True)]

    def opinion_inputs(self, example: Example, features: dict[str, torch.Tensor]) -> torch.Tensor:
        """(units, dim): a row for each token, or for the whole text their mean."""
        familiar = torch.tensor([[self.source.familiarity(word)] for word in example.words])
        inputs = torch.cat([*features.values(), shapes(example.words), familiar.half()], 1)
        return inputs if self._tagging else inputs.float().mean(0, keepdim=True).half()

    @torch.no_grad()
    def candidate_sets(
        self, examples: Sequence[Example], folds: Optional[Mapping[str, int]] = None
    ) -> list[CandidateSet]:
        """`folds` gives each labelled text's fold."""
        return [
            self._candidate_set(example, features, folds[example.text] if folds else None)
            for chunk in tracked([*chunked(examples, TEXTS_AT_ONCE)])
            for example, features in zip(chunk, self.encode(chunk), strict=True)
        ]

    def _candidate_set(
        self, example: Example, features: dict[str, torch.Tensor], fold: Optional[int]
    ) -> CandidateSet:
        belief = self.opinion(self.opinion_inputs(example, features), fold)
        protected = self.protection.offsets(example.text)
        entities = None
        if self._tagging:
            skip = [not protected.isdisjoint(range(*token)) for token in example.tokens]
            runs = (self.opinion.runs(belief, threshold, skip) for threshold in (0.5, 0.3, 0.15))
            entities = sorted({run for some in runs for run in some})
        reading = EncodedText(example, features, belief, self.opinion.labels, entities, self.source)

        distinct: dict[tuple[Edit, ...], Candidate] = {}
        for proposer in self.proposers:
            for candidate in proposer.propose(reading):
                if candidate.edits and all(
                    edit.old != edit.new and protected.isdisjoint(range(edit.start, edit.end))
                    for edit in candidate.edits
                ):
                    distinct.setdefault(candidate.edits, candidate)
        candidates = list(distinct.values())
        described = scorer.describe(reading, candidates, self._tagging)
        local = self.opinion.answer(example, belief)
        return CandidateSet(
            example, fold, candidates, described, scorer.kind_ids(candidates), local
        )

    def scorer_inputs(self, candidate_set: CandidateSet) -> np.ndarray:
        return np.hstack(
            [
                candidate_set.descriptions,
                self.evidence.describe(candidate_set.candidates, candidate_set.fold),
            ]
        )

    @torch.no_grad()
    def choose(self, candidate_set: CandidateSet) -> list[int]:
        """The candidates expected to gain, best first, without those that a better one overlaps."""
        inputs, kinds = (
            torch.from_numpy(self.scorer_inputs(candidate_set)),
            torch.from_numpy(candidate_set.kinds),
        )
        scores = self.scorer.eval()(inputs, kinds).tolist() if candidate_set.candidates else []
        chosen: list[int] = []
        taken: set[int] = set()
        for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
            tokens = range(
                candidate_set.candidates[index].first, candidate_set.candidates[index].last
            )
            if scores[index] > 0 and taken.isdisjoint(tokens):
                chosen.append(index)
                taken.update(tokens)
        return chosen

    def _edits(self, examples: Sequence[Example]) -> list[list[Edit]]:
        return [
            list(candidate_set.rewrite(self.choose(candidate_set)).edits)
            for candidate_set in self.candidate_sets(examples)
        ]
