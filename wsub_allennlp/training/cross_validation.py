"""Fit an ensemble to every label, and score it on folds that it did not learn from."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any, Optional

import numpy as np
import torch
from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.training import Trainer
from transformers import set_seed

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.folds import assign_folds
from wsub_allennlp.core.progress import stages, tracked
from wsub_allennlp.core.spaces import Scores
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.ensemble import Ensemble
from wsub_allennlp.models.members.base import TrainingSet, read_ahead, reading_cost
from wsub_allennlp.training.learning_curve import learning_curve
from wsub_allennlp.training.loop import Loop, Metrics, packed, unpacked
from wsub_allennlp.training.splits import labelled_examples, retokenized
from wsub_allennlp.training.weighing import fitted_weights

_INNER_FOLDS = 6
_CURVE_FOLDS = 2


@Trainer.register("wsub_cross_validation")
class CrossValidationTrainer(Loop):
    """Learns the training and the development data as one.

    `held_out` then has the scores that each example of both got without its fold.

    # Parameters

    fine_tuning_folds : The folds of a member that is fine-tuned, and so slow to fit.
    development_weight : How many times each development example is learned.
    fit_weights : Fits the voters' weights to their held-out scores, and drops a member that adds
        too little. A row's own held-out scores are weighed as the other folds say.
    learning_curve : Also fits the weightiest frozen member to parts of the labels.
    """

    model: Ensemble

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        validation_data_loader: Optional[DataLoader] = None,
        folds: int = 5,
        fine_tuning_folds: int = 3,
        development_weight: int = 1,
        fit_weights: bool = False,
        learning_curve: bool = False,
        cuda_device: int = -1,
    ) -> None:
        if not isinstance(model, Ensemble):
            raise InputError('the trainer wsub_cross_validation needs a "wsub_ensemble" model')
        if fit_weights and not model.is_graded:
            raise InputError("trainer.fit_weights needs a model.vote of mean or product.")
        super().__init__(model, serialization_dir, 0, None, cuda_device)
        self._scored = labelled_examples(data_loader, model.task, "train_data_path")
        training = len(self._scored)
        if validation_data_loader:
            loader = validation_data_loader
            self._scored += labelled_examples(loader, model.task, "validation_data_path")
        self._examples = retokenized(self._scored)
        self._repeats = np.where(np.arange(len(self._scored)) < training, 1, development_weight)
        self._folds, self._tuning_folds = (
            assign_folds(self._examples, count, self._seed) for count in (folds, fine_tuning_folds)
        )
        if min(len(set(self._folds)), len(set(self._tuning_folds))) < 2:
            raise InputError("Cross-validation needs at least two folds and two distinct texts.")
        self._fit_weights = fit_weights and model.voters > 1
        self._prior = model.weights.cpu().numpy().copy()
        # Each voter's held-out scores, which are silent until it has given them.
        silent = (model.silence(index, self._examples) for index in range(len(model.members)))
        self._votes = [list(voter) for voters in silent for voter in voters]
        self.held_out: list[Scores] = []
        self._wants_curve = learning_curve
        self.learning_curve: Sequence[tuple[int, float]] = ()

    def _learn(self, epoch: int) -> Metrics:
        """Fine-tuned members go last, so that one fold can show whether they add anything."""
        set_seed(self._seed % 2**32)
        model, everything = self.model, np.arange(len(self._examples))
        order = sorted(filter(model.has_say, range(len(model.members))), key=self._is_fine_tuned)
        reading = reading_cost(model.members, self._examples)
        learning = [model.members[index].learning_cost(self._examples) for index in order]
        trying = [
            cost * self._folds_of(index).max() for index, cost in zip(order, learning, strict=True)
        ]
        with stages(reading, sum(trying), 0, sum(learning)) as next_stage:
            read_ahead([model.members[index] for index in order], self._examples)
            next_stage()
            tried = np.zeros(model.voters)
            for index in tracked(order, trying):
                tried[model.voters_of(index)] = 1
                tried[model.voters_of(index)] = self._try(index, self._prior * tried)
            self._weigh(self._prior * tried)
            next_stage()
            if self._wants_curve:
                with torch.random.fork_rng(devices=[]):
                    self._draw_curve([index for index in order if not self._is_fine_tuned(index)])
            next_stage()
            for index in tracked(order, learning):
                if model.has_say(index):
                    self._fit(index, everything)
        return {"weights": model.weights.tolist()}

    def _is_fine_tuned(self, index: int) -> bool:
        return self.model.members[index].is_fine_tuned

    def _folds_of(self, index: int) -> np.ndarray:
        return self._tuning_folds if self._is_fine_tuned(index) else self._folds

    def _try(self, index: int, prior: np.ndarray) -> bool:
        """Gather a member's held-out scores, unless those so far show that it is not worth it."""
        folds, voters = self._folds_of(index), self.model.voters_of(index)
        for fold in tracked(np.unique(folds).tolist()):
            rows = np.flatnonzero(folds == fold)
            with stages(10, 1) as next_stage:
                self._fit(index, np.flatnonzero(folds != fold))
                next_stage()
                found = self.model.votes_of(index, [self._examples[row] for row in rows])
            for kept, scores in zip(self._votes[voters], found, strict=True):
                for row, one in zip(rows, scores, strict=True):
                    kept[row] = one
            is_first = self._fit_weights and self._is_fine_tuned(index) and fold == folds.min()
            if is_first and not self._weights(rows, prior)[voters].any():
                return False
        return True

    def _weigh(self, prior: np.ndarray) -> None:
        folds = np.unique(self._folds)
        weights = {
            fold: self._weights(np.flatnonzero(self._folds != fold), prior) for fold in folds
        }
        self.held_out = [
            Scores(votes.units, self.model.combine(votes.probabilities, weights[fold]))
            for votes, fold in zip(
                map(self._aligned, range(len(self._folds))), self._folds, strict=True
            )
        ]
        self.model.weights.copy_(
            torch.from_numpy(self._weights(np.arange(len(self._folds)), prior))
        )

    def _draw_curve(self, frozen: Sequence[int]) -> None:
        model, rows = self.model, np.flatnonzero(self._folds < _CURVE_FOLDS)
        if not frozen or not len(rows):
            return
        index = max(frozen, key=lambda index: model.weights[model.voters_of(index)].sum().item())
        voter = self._votes[model.voters_of(index).start]

        def score_with(share: float) -> float:
            votes = list(voter)
            for fold in np.unique(self._folds[rows]) if share < 1 else ():
                learned, held = (
                    np.flatnonzero(some) for some in (self._folds != fold, self._folds == fold)
                )
                learned = np.random.default_rng(self._seed).permutation(learned)
                self._fit(index, learned[: math.ceil(share * len(learned))])
                found = model.votes_of(index, [self._examples[row] for row in held])[0]
                for row, one in zip(held, found, strict=True):
                    votes[row] = one
            return self._score([votes[row] for row in rows], rows)

        everything = np.arange(len(self._scored))
        whole = self._score(self.held_out, everything)
        self.learning_curve = learning_curve(score_with, len(everything), whole)

    def _score(self, scores: Sequence[Scores], rows: np.ndarray) -> float:
        answers = list(map(self.model.space.answer, scores))
        found = score(self.model.task, [self._scored[row] for row in rows], answers)
        return found.get("span_f1", found["f1"])

    def _aligned(self, row: int) -> Scores:
        return self.model.space.aligned([voter[row] for voter in self._votes])

    def _weights(self, rows: np.ndarray, prior: np.ndarray) -> np.ndarray:
        if not self._fit_weights:
            return prior
        rows = rows.repeat(self._repeats[rows])
        examples = [self._examples[row] for row in rows]
        return fitted_weights(self.model, [*map(self._aligned, rows)], examples, prior)

    def _fit(self, index: int, rows: np.ndarray) -> None:
        """A member that picks its epoch gets a part of these rows for that, and learns the rest."""
        member = self.model.members[index]
        examples = [self._examples[row] for row in rows.repeat(self._repeats[rows])]
        aside = np.zeros(len(examples), bool)
        if member.needs_development:
            aside = assign_folds(examples, _INNER_FOLDS, self._seed) == _INNER_FOLDS - 1
        training_sets = [TrainingSet(list(compress(examples, ~aside)))] * member.num_voters
        member.fit(training_sets, list(compress(examples, aside)), warm=False)

    def _validate(self) -> Metrics:
        answers = list(map(self.model.space.answer, self.held_out))
        return score(self.model.task, self._scored, answers)

    def _state(self) -> dict[str, Any]:
        return {"held_out": packed(self.held_out), "learning_curve": self.learning_curve}

    def _restore(self, state: dict[str, Any]) -> None:
        self.held_out = unpacked(state.get("held_out", ()))
        self.learning_curve = state.get("learning_curve", ())
