"""The systems that answer without the service."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.schemes import Scheme
from wsub_allennlp.core.values import Answer, Example, labels_in
from wsub_allennlp.data.jsonl import read_jsonl
from wsub_allennlp.services import Client
from wsub_allennlp.workflow.archives import evaluate_config, train_on, trainers_service
from wsub_allennlp.workflow.systems.base import Fitted, Job, Skipped, System
from wsub_allennlp.workflow.trust import open_archive

_MOST_WEIGHT = 4


class Archived(System):
    """An ensemble from `training_config/local.libsonnet`."""

    asks_service = False

    def predict(self, texts: Sequence[str], client: Client | None) -> list[Outcome]:
        return list(map(Outcome, self.model.answers([Example.from_text(one) for one in texts])))

    @cached_property
    def model(self) -> Any:
        return open_archive(self.folder / "model.tar.gz", self.cuda_device).model

    def _train(self, recipe: str, job: Job, **trainer: Any) -> dict[str, Any]:
        config = evaluate_config(f"(import 'local.libsonnet').{recipe}('{self.run.task.name}')")
        config["trainer"] |= trainer
        return train_on(self.run, job, config, self.folder)


class Local(Archived):
    """A small head on frozen encoders, fitted to every labelled row."""

    name = "local"

    def fit(self, job: Job) -> Fitted:
        even = min(math.ceil(len(job.train) / len(job.dev)), _MOST_WEIGHT)
        self._train("supervised", job, development_weight=even if job.dev_given else 1)
        scheme, examples, probabilities = self.held_out(job)
        return Fitted([*map(Outcome, map(scheme.answer, examples, probabilities))])

    def held_out(self, job: Job) -> tuple[Scheme, list[Example], list[np.ndarray]]:
        """The labelled rows in our tokens, and what cross-validation gave each."""
        task = self.run.task
        examples = [Example.from_text(e.text, e.label, e.entities) for e in (*job.train, *job.dev)]
        ends = np.cumsum([len(task.gold(example)) for example in examples])
        probabilities = np.split(np.load(self.folder / "held_out.npy"), ends[:-1])
        return Scheme(task, labels_in(examples)), examples, probabilities


class TriTraining(Archived):
    """Local models that teach each other on the unlabelled text, where the service votes too."""

    name = "tri_training"

    def fit(self, job: Job) -> Fitted:
        if not job.unlabelled:
            raise Skipped("it needs unlabelled text (--unlabelled)")
        path = str(self.run.data_path("unlabelled"))
        options: dict[str, Any] = {"unlabelled": {"reader": {"type": "wsub_jsonl"}, "path": path}}
        mapped = job.service and any(job.service["label_map"].values())
        if voting := bool(mapped and job.allowance):
            service = trainers_service(job)
            options["voter"] = {
                "service": service,
                "max_texts": job.allowance,
                "ledger": job.ledger,
            }
        self._train("tri_training", job, **options)
        rows = read_jsonl(self.folder / "development.jsonl")
        return Fitted(
            [*(None for _ in job.train), *(Outcome(Answer(r.label, r.entities)) for r in rows)],
            asked=(self.folder / "asked.bin").read_bytes() if voting else b"",
            tuned=True,
        )
