"""The systems that answer without the service."""

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from wsub_allennlp.core.folds import assign_folds
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.spaces import Scores
from wsub_allennlp.core.stored import Stored
from wsub_allennlp.core.tokens import Offsets
from wsub_allennlp.data.formats.jsonl import write_examples
from wsub_allennlp.runtime.systems import Local
from wsub_allennlp.services.allowance import Demand
from wsub_allennlp.workflow.recipes.base import Fitted, Job, Parts, Recipe, Sizes
from wsub_allennlp.workflow.recipes.evidence import best_paid, lead
from wsub_allennlp.workflow.recipes.training import development_weight, train

LESSONS = "lessons.json"
_VOTES_PER_LABEL = 5
_LEAST_HALVED = 20
# The service has half the say where it equals the local model, and none this many points behind.
_FURTHEST_BEHIND = 15
_LEAST_SAY, _MOST_SAY = 0.15, 0.7


class Lessons(Stored):
    """The teachers' scores on the unlabelled text, before and after the development rows."""

    rounds: list[list[tuple[Sequence[Offsets], list[list[float]]]]]

    def scores(self) -> list[list[Scores]]:
        return [[Scores(units, np.array(rows)) for units, rows in some] for some in self.rounds]


class LocalModel(Recipe):
    name = "local"
    description = "the local model"
    is_paid = False
    is_trained = True

    def fit(self, job: Job, earlier: Mapping[str, Fitted], folder: Path) -> Fitted:
        trainer = train(self.name, job, folder)
        return Fitted(self.outcomes(trainer, trainer.held_out), learning=trainer.learning_curve)

    def load(self, folder: Path, parts: Parts) -> Local:
        return Local(parts.model(folder))

    @staticmethod
    def outcomes(trainer: Any, scores: Sequence[Scores]) -> list[Outcome]:
        return [Outcome(trainer.model.space.answer(one), scores=one) for one in scores]


class Taught(LocalModel):
    """A model of the unlabelled text too. It is scored on development rows before it learns them.

    A small development file of the user's may be the only sample of the text to come, and teachers
    that lacked it would mislead. Half of such a file is learned from the start.
    """

    needs_unlabelled = True

    def _train(
        self, job: Job, folder: Path, extras: Mapping[str, Any], **arguments: Any
    ) -> tuple[Any, Fitted]:
        weight, scored = development_weight(job), np.ones(len(job.dev), bool)
        if weight > 1 and len(job.dev) >= _LEAST_HALVED:
            scored = assign_folds(job.dev, 2, job.arguments["seed"]) == 0
            learned = [*job.train, *[*compress(job.dev, ~scored)] * weight]
            splits = {"train": learned, "dev": [*compress(job.dev, scored)]}
            arguments["paths"] = {split: str(folder / f"{split}.jsonl") for split in splits}
            folder.mkdir(parents=True, exist_ok=True)
            for split, examples in splits.items():
                write_examples(folder / f"{split}.jsonl", examples)
        trainer = train(self.name, job, folder, extras, **arguments)
        outcomes = iter(self.outcomes(trainer, trainer.held_out))
        held_out = [next(outcomes) if one else None for one in scored]
        return trainer, Fitted([*(None for _ in job.train), *held_out])


class TriTraining(Taught):
    """The service votes through the best rewriting, and only if it is good enough to teach.

    If it trails the local model, the student's lessons are those from before its first round.
    """

    name = "tri_training"
    description = "the tri-trained local model"
    builds_on = ("local",)

    def demand(self, sizes: Sizes) -> Demand:
        return Demand(min(sizes.unlabelled, _VOTES_PER_LABEL * (sizes.train + sizes.dev)))

    def fit(self, job: Job, earlier: Mapping[str, Fitted], folder: Path) -> Fitted:
        local = job.parts.model(job.run.system_folder("local"))
        kept = [one for index, one in enumerate(local.members) if local.has_say(index)]
        arguments = {"weights": local.weights.tolist(), "queries": 0}
        extras: dict[str, Any] = {"learned": [one.state_dict() for one in kept]}
        if job.queries and job.run.service and any(job.run.service["label_map"].values()):
            paid = best_paid(job, earlier)
            say = (1 + lead(job, earlier, "local", paid).gain / _FURTHEST_BEHIND) / 2
            if say >= _LEAST_SAY:
                arguments |= {"queries": job.queries, "service_weight": min(say, _MOST_SAY)}
                extras["paid"] = lambda: job.parts.system(paid)
        trainer, fitted = self._train(job, folder, extras, **arguments)
        if trainer.training_held_out:
            own = self.outcomes(trainer, trainer.training_held_out)
            fitted = Fitted([*own, *fitted.held_out[len(own) :]])
        loses = lead(job, {**earlier, self.name: fitted}, "local", self.name).gain < 0
        lessons = trainer.first_lessons if loses else trainer.lessons
        rounds = [[(s.units, s.probabilities.round(4).tolist()) for s in r] for r in lessons]
        Lessons(rounds=rounds).save(folder / LESSONS)
        return fitted
