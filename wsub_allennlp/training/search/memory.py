"""Everything that the search has learned from its queries."""

from dataclasses import astuple
from typing import Any

import numpy as np

from wsub_allennlp.core.values import Answer
from wsub_allennlp.models.candidates import CandidatePolicy, CandidateSet
from wsub_allennlp.modules.arm_statistics import word_arms
from wsub_allennlp.training.search.bandits import shape_arm
from wsub_allennlp.training.search.trials import Trial, credit

# The candidates of a text that were applied, and the service's answer.
Outcome = tuple[list[int], Answer]


class Memory:
    """Holds each distinct trial, and pools it into the policy's evidence."""

    def __init__(self, policy: CandidatePolicy) -> None:
        self._policy = policy
        self._trials: dict[tuple[Any, ...], Trial] = {}
        self.probed: set[tuple[int, int]] = set()  # (text, candidate)

    @property
    def trials(self) -> list[Trial]:
        return list(self._trials.values())

    def compare(
        self, text: int, candidate_set: CandidateSet, before: Outcome, after: Outcome, weight: float
    ) -> list[float]:
        """The gains of the new trials between two answers. A failed query teaches nothing."""
        if before[1].error is not None or after[1].error is not None:
            return []
        old, new = (
            self._policy.task.credit(candidate_set.example, one[1]) for one in (before, after)
        )
        gains = []
        for found in credit(
            candidate_set.candidates, before[0], after[0], np.subtract(new, old).tolist()
        ):
            if (text, *found) in self._trials:
                continue
            trial = self._trials[text, *found] = Trial(text, *found, weight)
            gains.append(trial.gain)
            if trial.alone is not None:
                one = candidate_set.candidates[trial.alone]
                for arm in (*word_arms(one), shape_arm(one)):
                    self._policy.evidence.add(arm, candidate_set.fold or 0, trial.worth, weight)
        return gains

    def state(self) -> dict[str, Any]:
        return {"trials": list(map(astuple, self._trials.values())), "probed": sorted(self.probed)}

    def restore(self, state: dict[str, Any]) -> None:
        self._trials = {fields[:-1]: Trial(*fields) for fields in state["trials"]}
        self.probed = set(state["probed"])
