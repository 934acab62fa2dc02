"""Teach one small network with a larger model's scores on unlabelled text."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Optional

from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.training import Trainer
from transformers import set_seed

from wsub_allennlp.archives.opening import open_archive
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.progress import stages
from wsub_allennlp.core.spaces import Scores
from wsub_allennlp.core.values import Example
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.ensemble import Ensemble
from wsub_allennlp.models.members.base import TrainingSet
from wsub_allennlp.models.members.neural import NeuralMember
from wsub_allennlp.models.onnx_export import export_onnx
from wsub_allennlp.runtime.onnx import OnnxScorer
from wsub_allennlp.training.loop import Loop, Metrics, packed, unpacked
from wsub_allennlp.training.splits import Text, labelled_examples, retokenized

_GOING_ON = 0.4  # The share of its schedule that the student takes again, with the final teacher.


@Trainer.register("wsub_distillation")
class DistillationTrainer(Loop):
    """Learns without the development data and is scored on it; then goes on with it.

    It is scored as ONNX, and leaves that form of the final model in its folder.

    # Parameters

    teacher : The archive of a `wsub_ensemble`. If that has learned the development data, the
        development score is optimistic.
    development_weight : How many times each development example is learned.
    lessons : In place of a teacher, its scores on the unlabelled text before and after it learned
        the development data. It is no option of a config.
    """

    model: Ensemble

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        unlabelled: Text,
        validation_data_loader: Optional[DataLoader] = None,
        teacher: Optional[str] = None,
        development_weight: int = 1,
        cuda_device: int = -1,
        lessons: Any = None,
    ) -> None:
        members = model.members if isinstance(model, Ensemble) else ()
        if (
            len(members) != 1
            or not isinstance(members[0], NeuralMember)
            or not members[0].is_fine_tuned
        ):
            raise InputError(
                "wsub_distillation needs the model of training_config/student.libsonnet."
            )
        super().__init__(model, serialization_dir, 0, None, cuda_device)
        self._member, task = members[0], self.model.task
        self._training = retokenized(labelled_examples(data_loader, task, "train_data_path"))
        self._scored = labelled_examples(validation_data_loader, task, "validation_data_path")
        self._development = retokenized(self._scored)
        self._development_weight = development_weight
        self._unlabelled = unlabelled.distinct()
        self._lessons: Sequence[Sequence[Scores]] = lessons or [self._ask(teacher, cuda_device)] * 2
        #: The development data's scores, before it learned any of that.
        self.held_out: list[Scores] = []

    def _ask(self, teacher: Optional[str], cuda_device: int) -> list[Scores]:
        model = teacher and open_archive(Path(teacher), cuda_device).model
        if not isinstance(model, Ensemble) or model.space.columns != self.model.space.columns:
            raise InputError(
                "trainer.teacher must be a wsub_ensemble's archive, with these labels."
            )
        return model.scores(self._unlabelled)

    def _learn(self, epoch: int) -> Metrics:
        set_seed(self._seed % 2**32)
        with stages(1, _GOING_ON) as next_stage:
            self._fit(self._training, self._lessons[0], warm=False)
            self.held_out = OnnxScorer(self._folder).scores(self._development)
            next_stage()
            labelled = [*self._training, *self._development * self._development_weight]
            self._fit(labelled, self._lessons[1], warm=True)
        return {"pseudo_labels": len(self._unlabelled)}

    def _fit(self, labelled: list[Example], lesson: Sequence[Scores], warm: bool) -> None:
        """The labels are repeated to make up a fifth of what is learned."""
        pairs = zip(self._unlabelled, map(self.model.space.answer, lesson), strict=True)
        pseudo = [replace(one, label=said.label, entities=said.entities) for one, said in pairs]
        repeats = max(math.ceil(len(pseudo) / 4 / len(labelled)), 1)
        schedule = self._member.schedule.reduced(_GOING_ON if warm else 1)
        self._member.learn(TrainingSet(labelled * repeats, pseudo, lesson), schedule, warm)
        export_onnx(self._member, self._folder)

    def _validate(self) -> Metrics:
        return score(self.model.task, self._scored, [*map(self.model.space.answer, self.held_out)])

    def _state(self) -> dict[str, Any]:
        return {"held_out": packed(self.held_out)}

    def _restore(self, state: dict[str, Any]) -> None:
        self.held_out = unpacked(state["held_out"])
