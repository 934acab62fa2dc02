"""Fit an ensemble to every label, and score it on folds that it did not learn from."""

from typing import Optional

import numpy as np
from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.training import Trainer
from transformers import set_seed

from wsub_allennlp.core.cache import replacing
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.folds import assign_folds
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.ensemble import Ensemble
from wsub_allennlp.models.members.base import Lesson
from wsub_allennlp.training.loop import Loop, Metrics
from wsub_allennlp.training.splits import labelled_examples, retokenized

HELD_OUT = "held_out.npy"


@Trainer.register("wsub_cross_validation")
class CrossValidationTrainer(Loop):
    """Learns the training and the development data as one.

    `held_out.npy` has the held-out probabilities of every unit of both, end to end. Each
    development example is learned `development_weight` times.
    """

    model: Ensemble

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        validation_data_loader: Optional[DataLoader] = None,
        folds: int = 5,
        development_weight: int = 1,
        cuda_device: int = -1,
    ) -> None:
        if not isinstance(model, Ensemble):
            raise InputError('the trainer wsub_cross_validation needs a "wsub_ensemble" model')
        super().__init__(model, serialization_dir, 0, None, cuda_device)
        self._scored = labelled_examples(data_loader, model.task, "train_data_path")
        training = len(self._scored)
        if validation_data_loader:
            loader = validation_data_loader
            self._scored += labelled_examples(loader, model.task, "validation_data_path")
        self._examples = retokenized(self._scored)
        self._weights = np.where(np.arange(len(self._scored)) < training, 1, development_weight)
        self._folds = assign_folds(self._examples, folds, self._seed)
        if len(set(self._folds)) < 2:
            raise InputError("Cross-validation needs at least two folds and two distinct texts.")
        self._held_out = [np.zeros(0)] * len(self._examples)

    def _begin(self) -> Metrics:
        return {"f1": -1.0}

    def _learn(self, epoch: int) -> Metrics:
        examples = self._examples
        set_seed(self._seed % 2**32)
        for fold in np.unique(self._folds):
            self._fit(np.flatnonzero(self._folds != fold))
            rows = np.flatnonzero(self._folds == fold)
            found = self.model.probabilities([examples[row] for row in rows])
            for row, probabilities in zip(rows, found, strict=True):
                self._held_out[row] = probabilities
        self._fit(np.arange(len(examples)))
        with replacing(self._folder / HELD_OUT) as draft, draft.open("wb") as file:
            np.save(file, np.concatenate(self._held_out))
        return {}

    def _fit(self, rows: np.ndarray) -> None:
        examples = [self._examples[row] for row in rows.repeat(self._weights[rows])]
        for member in self.model.members:
            member.fit([Lesson(examples)] * member.voices, examples, warm=False)

    def _validate(self) -> Metrics:
        answers = list(map(self.model.scheme.answer, self._examples, self._held_out))
        return score(self.model.task, self._scored, answers)
