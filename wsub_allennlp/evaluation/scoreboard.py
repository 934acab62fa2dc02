"""Several systems' answers to the same labelled rows, set beside a reference's."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from scipy.sparse import csr_matrix

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.tags import OUTSIDE
from wsub_allennlp.core.tasks import Tagging, Task
from wsub_allennlp.core.tokens import text_key
from wsub_allennlp.core.values import Example
from wsub_allennlp.evaluation.paired import Paired
from wsub_allennlp.evaluation.scores import count_units, f1, label_groups

_NOT_GIVEN = ""


class Scoreboard:
    """Rows that the reference did not answer are left out for all. Scores are from 0 to 100.

    An outcome of `None` says that the system does not cover the row. On a row that it fails, a
    system keeps the reference's mistakes and gets nothing right, so failing is never a gain.
    """

    def __init__(
        self,
        task: Task,
        examples: Sequence[Example],
        outcomes: Mapping[str, Sequence[Outcome | None]],
        reference: str,
    ) -> None:
        for name, some in outcomes.items():
            if len(some) != len(examples):
                raise ValueError(f"{name} has {len(some)} outcomes for {len(examples)} rows")
        self.task, self.reference = task, reference
        kept = list(map(_is_answered, outcomes[reference]))
        self.examples = list(compress(examples, kept))
        self.outcomes = {name: list(compress(some, kept)) for name, some in outcomes.items()}
        self.covered = {
            name: np.array([one is not None for one in some], bool)
            for name, some in self.outcomes.items()
        }
        self._gold = [task.gold(example) for example in self.examples]
        self._given: dict[str, list[list[str]]] = {}
        for name in dict.fromkeys([reference, *outcomes]):
            self._given[name] = [self._units(*row) for row in enumerate(self.outcomes[name])]
        groups = label_groups(task, self._gold, *self._given.values())
        self._counts = {
            name: count_units(self._gold, given, groups) for name, given in self._given.items()
        }
        self._labels = sorted(groups.keys() - {_NOT_GIVEN})
        texts = [text_key(example.text) for example in self.examples]
        numbers: dict[str, int] = {}
        #: A number for each row, which the rows of a repeated text share.
        self.clusters = np.array([numbers.setdefault(text, len(numbers)) for text in texts], int)

    def score(self, name: str) -> float:
        """The main score, on the rows that the system covers."""
        totals = _totals(self._counts[name][self.covered[name]])
        present = totals[totals[:, 2] > 0]
        return 100 * float(f1(present)) if len(present) else 0.0

    def compare(self, before: str, after: str) -> Paired:
        """On the rows that both cover, with the rows of a repeated text as one."""
        rows = np.flatnonzero(self.covered[before] & self.covered[after])
        texts, cluster = np.unique(self.clusters[rows], return_inverse=True)
        merge = csr_matrix(
            (np.ones(len(rows)), (cluster, rows)), shape=(len(texts), len(self.examples))
        )
        return Paired(merge @ self._counts[before], merge @ self._counts[after])

    def answered(self, name: str) -> np.ndarray:
        return np.array(list(map(_is_answered, self.outcomes[name])), bool)

    def right(self, name: str) -> np.ndarray:
        """Whether each row is wholly right."""
        same = [gold == given for gold, given in zip(self._gold, self._given[name], strict=True)]
        return np.array(same, bool) & self.answered(name)

    def changes(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Whether the system fixed each row, and whether it broke it."""
        before, after = self.right(self.reference), self.right(name)
        return after & ~before, before & ~after

    def by_label(self, name: str) -> dict[str, np.ndarray]:
        """Each label's counts of units: right, given and gold."""
        groups = {label: group for group, label in enumerate(self._labels)}
        totals = _totals(count_units(self._gold, self._given[name], groups))
        return {label: totals[group] for label, group in groups.items()}

    def _units(self, row: int, outcome: Outcome | None) -> list[str]:
        if outcome is None:
            return self._gold[row]
        if outcome.answer.error is None:
            return self.task.units(self.examples[row], outcome.answer)
        nothing = OUTSIDE if isinstance(self.task, Tagging) else _NOT_GIVEN
        pairs = zip(self._gold[row], self._given[self.reference][row], strict=True)
        return [nothing if given == gold else given for gold, given in pairs]


def _is_answered(outcome: Outcome | None) -> bool:
    return outcome is not None and outcome.answer.error is None


def _totals(counts: csr_matrix) -> np.ndarray:
    return np.asarray(counts.sum(0)).reshape(-1, 3)
