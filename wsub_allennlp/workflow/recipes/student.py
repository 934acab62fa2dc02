"""The small model that ships."""

from collections.abc import Mapping
from pathlib import Path

from wsub_allennlp.runtime.onnx import LABELS, MODEL, TOKENIZER, OnnxScorer
from wsub_allennlp.runtime.systems import Local
from wsub_allennlp.workflow.recipes.base import Fitted, Job, Parts, Skipped
from wsub_allennlp.workflow.recipes.local import LESSONS, Lessons, Taught


class Student(Taught):
    """Tri-training is its teacher: that holds the local model, and the service if it helps."""

    name = "student"
    description = "the small student"
    is_distilled = True
    builds_on = ("tri_training",)
    exported = (MODEL, TOKENIZER, LABELS)

    def fit(self, job: Job, earlier: Mapping[str, Fitted], folder: Path) -> Fitted:
        if (named := job.arguments["named"]) and not named["can_tune"]:
            raise Skipped("its --encoder must be a BERT or a RoBERTa")
        lessons = Lessons.load(job.run.system_folder("tri_training") / LESSONS)
        return self._train(job, folder, {"lessons": lessons.scores()})[1]

    def load(self, folder: Path, parts: Parts) -> Local:
        return Local(OnnxScorer(folder))
