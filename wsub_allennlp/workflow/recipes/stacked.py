"""A local model that asks the service when it is unsure, and weighs the two answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from wsub_allennlp.core.folds import assign_folds
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.spaces import Classes, Spans
from wsub_allennlp.core.tasks import Tagging, Task
from wsub_allennlp.core.values import Example, labels_in
from wsub_allennlp.evaluation.scores import f1, tally
from wsub_allennlp.runtime.calibration import CALIBRATION, Calibration
from wsub_allennlp.runtime.stacking import Gate, Stacker, sureness
from wsub_allennlp.runtime.systems import Local, Stacked
from wsub_allennlp.workflow.recipes.base import RECIPES, Fitted, Job, Parts, Recipe, Skipped
from wsub_allennlp.workflow.recipes.evidence import best_of, best_paid
from wsub_allennlp.workflow.run import Run

_WEIGHTS = "weights.json"
_FOLDS = 5
_LEAST_ROWS = 20
# The shares of texts that it may ask about, and the points that it may lose to asking about all.
_SHARES = (0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)
_MOST_LOST = 0.4
_NEVER = -1.0


class Stacking(Recipe):
    """It learns from answers that fitting already has, so it costs no query."""

    name = "stacked"
    description = "the service combined with the local model"
    builds_on = ("service", "local")
    exported = (_WEIGHTS,)

    def fit(self, job: Job, earlier: Mapping[str, Fitted], folder: Path) -> Fitted:
        space = (Spans if isinstance(job.task, Tagging) else Classes)(labels_in(job.labelled))
        names, rows = self._rows(job, earlier)
        calibration = Calibration.load(job.run.system_folder(names[0]) / CALIBRATION)
        examples, own, theirs = map(list, zip(*rows.values(), strict=True))
        folds, triples = assign_folds(examples, _FOLDS, job.arguments["seed"]), [*rows.values()]
        both = list(theirs)
        for fold in np.unique(folds):
            stacker = Stacker.fit(space, [triples[row] for row in np.flatnonzero(folds != fold)])
            for row in np.flatnonzero(folds == fold):
                both[row] = stacker.combine(space, own[row], theirs[row])

        asking = Asking(job.task, examples, own, both, calibration)
        answered = dict(zip(rows, asking.held_out(folds), strict=True))
        held_out = [*map(answered.get, range(len(job.labelled)))]
        gate = Gate(calibration=calibration, ask_below=asking.threshold(folds >= 0))
        fitted = {"gate": gate, "local": names[0], "paid": names[1]}
        Stacker.fit(space, triples).model_copy(update=fitted).save(folder / _WEIGHTS)
        if names == ("local", "service"):  # It covers every row, as the service does.
            held_out = [a or b for a, b in zip(held_out, earlier["service"].held_out, strict=True)]
        tuned = any(earlier[name].tuned for name in names)
        return Fitted(held_out, tuned, calls=asking.curve(), wanted_more=False)

    def _rows(
        self, job: Job, earlier: Mapping[str, Fitted]
    ) -> tuple[tuple[str, str], dict[int, tuple[Example, Outcome, Outcome]]]:
        """The two systems that it stands on, and the labelled rows that both have answered."""
        paid = best_paid(job, earlier)
        free = [name for name in ("local", "tri_training") if name in earlier]
        # The student is there to be exported, which it cannot be with a policy that needs torch.
        free += ["student"] * ("student" in earlier and RECIPES[paid].exported is not None)
        for names in ((best_of(job, earlier, free), paid), ("local", "service")):
            triples = zip(job.labelled, *(earlier[name].held_out for name in names), strict=True)
            rows = {
                row: (example, own, theirs)
                for row, (example, own, theirs) in enumerate(triples)
                if own and theirs and own.answer.error is None and theirs.answer.error is None
            }
            if len(rows) >= _LEAST_ROWS:
                return names, rows
        raise Skipped(f"the service answered under {_LEAST_ROWS} labelled rows")

    def stands_on(self, run: Run) -> tuple[str, ...]:
        stacker = Stacker.load(run.system_folder(self.name) / _WEIGHTS)
        return stacker.local, stacker.paid

    def asks_service(self, run: Run) -> bool:
        gate = Stacker.load(run.system_folder(self.name) / _WEIGHTS).gate
        return gate is None or gate.ask_below != _NEVER

    def load(self, folder: Path, parts: Parts) -> Stacked:
        local, paid = map(parts.system, self.stands_on(parts.run))
        assert isinstance(local, Local)
        return Stacked(local, paid, Stacker.load(folder / _WEIGHTS))


class Asking:
    """The held-out score when only the least sure texts are asked about."""

    def __init__(
        self,
        task: Task,
        examples: Sequence[Example],
        own: Sequence[Outcome],
        both: Sequence[Outcome],
        calibration: Calibration,
    ) -> None:
        self._own, self._both = own, both
        pairs = zip(examples, own, strict=True)
        self.sure = np.array([sureness(calibration, e.text, o) for e, o in pairs])
        self._counts = [
            tally(task, examples, [one.answer for one in some], spans=True) for some in (both, own)
        ]

    def _score(self, rows: np.ndarray, threshold: float) -> float:
        counts = np.where((self.sure <= threshold)[:, None, None], *self._counts)
        return 100 * float(f1(counts[rows].sum(0)))

    def _thresholds(self, rows: np.ndarray) -> list[float]:
        return [*np.quantile(self.sure[rows], _SHARES[:-1]).tolist(), 1.0]

    def threshold(self, rows: np.ndarray) -> float:
        """Few rows can hide a gain, so it gives up asking only where every share did harm."""
        scores = {one: self._score(rows, one) for one in self._thresholds(rows)}
        if max(scores.values()) < self._score(rows, _NEVER):
            return _NEVER
        return next(one for one, score in scores.items() if score >= scores[1.0] - _MOST_LOST)

    def held_out(self, folds: np.ndarray) -> list[Outcome]:
        """Each fold asks as the others would have it, unless the fitted system never will."""
        if self.threshold(folds >= 0) == _NEVER:
            return [*self._own]
        limits = {fold: self.threshold(folds != fold) for fold in np.unique(folds)}
        asked = self.sure <= [limits[fold] for fold in folds]
        return [(self._both if asks else self._own)[row] for row, asks in enumerate(asked)]

    def curve(self) -> list[tuple[float, float]]:
        rows = self.sure >= 0
        points = (
            (100 * float((self.sure <= one).mean()), self._score(rows, one))
            for one in (_NEVER, *self._thresholds(rows))
        )
        return list(dict.fromkeys(points))
