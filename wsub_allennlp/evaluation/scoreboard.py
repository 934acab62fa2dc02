"""Several systems' answers to the same labelled rows, set beside a reference's."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wsub_allennlp.core.families import near_repeats
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.passages import cut, cut_outcome
from wsub_allennlp.core.tasks import Item, Tagging, Task
from wsub_allennlp.core.tokens import text_key
from wsub_allennlp.core.values import Example
from wsub_allennlp.evaluation.paired import Paired
from wsub_allennlp.evaluation.scores import Items, count_items, f1, label_groups, sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

#: With fewer independent families than this, no gain at all can be proven.
LEAST_FAMILIES = 6


class Scoreboard:
    """Scores from 0 to 100: macro F1, or span F1; with `by_tokens`, token F1 in its place.

    Rows that the reference did not answer are left out for all, and documents count as their
    passages. An outcome of `None` says that the system does not cover the row. On a row that it
    fails, a system keeps the reference's mistakes and gets nothing right, so failing never gains.

    A choice must be made even on few families, so while `choosing`, their texts count singly.
    """

    def __init__(
        self,
        task: Task,
        examples: Sequence[Example],
        outcomes: Mapping[str, Sequence[Outcome | None]],
        reference: str,
        by_tokens: bool = False,
        choosing: bool = False,
    ) -> None:
        self.task, self.reference, self._choosing = task, reference, choosing
        self.examples: list[Example] = []
        self.outcomes: dict[str, list[Outcome | None]] = {name: [] for name in outcomes}
        #: The rows that the reference did not answer.
        self.left_out = 0
        for example, *row in zip(examples, *outcomes.values(), strict=True):
            self._add(example, dict(zip(outcomes, row, strict=True)))
        self.covered = {
            name: np.array([one is not None for one in some], bool)
            for name, some in self.outcomes.items()
        }
        self._items = task.unit_items if by_tokens else task.items
        self.gold = [self._items(example, example) for example in self.examples]
        self.given: dict[str, list[set[Item]]] = {}
        for name in dict.fromkeys([reference, *outcomes]):
            self.given[name] = [self._given(*row) for row in enumerate(self.outcomes[name])]
        self._groups = label_groups(task, self.gold, *self.given.values())
        self._counts = {name: self._count(given) for name, given in self.given.items()}
        keys = [example.group or text_key(example.text) for example in self.examples]
        self._families = _numbered(keys)[1]
        self.families = len(set(keys))

    @cached_property
    def clusters(self) -> np.ndarray:
        """A number for each row, shared by those that count as one piece of evidence.

        These are the families. If they are too few to prove anything, their passages take their
        place, and an interval then speaks of these very documents.
        """
        if self.families < LEAST_FAMILIES:
            passages = near_repeats([example.text for example in self.examples])
            if len(set(passages)) > self.families:
                return np.array(passages)
        return self._families

    def score(self, name: str) -> float:
        """On the rows that the system covers."""
        return _points(self._totals(name))

    def precision_and_recall(self, name: str) -> tuple[float, float]:
        right, given, gold = self._totals(name).T
        shares = (right / np.maximum(given, 1), right / np.maximum(gold, 1))
        precision, recall = (100 * float(one.mean()) if len(one) else 0.0 for one in shares)
        return precision, recall

    def score_among(self, name: str, counts: Callable[[Example, Item], bool]) -> float:
        """The score on only the items that `counts` accepts."""
        gold, given = (
            [
                {item for item in row if counts(one, item)}
                for one, row in zip(self.examples, some, strict=True)
            ]
            for some in (self.gold, self.given[name])
        )
        return _points(_present(count_items(gold, given, self._groups)))

    def compare(self, before: str, after: str) -> Paired:
        """On the rows that both cover."""
        rows = self.covered[before] & self.covered[after]
        return self._paired(self._counts[before], self._counts[after], rows)

    @cached_property
    def constant(self) -> str | None:
        """The best answer that ignores the text: the commonest class, or (`None`) no entities."""
        classes = Counter(one.label for one in self.examples if one.label is not None)
        return min(classes, key=lambda label: (-classes[label], label), default=None)

    def over_constant(self, name: str) -> Paired:
        answer = set() if self.constant is None else {(None, self.constant)}
        constant = self._count([answer] * len(self.examples))
        return self._paired(constant, self._counts[name], self.covered[name])

    def over_chance(self, name: str) -> Paired:
        """The gain over giving the system's own answers at random, which macro F1 rewards too."""
        if isinstance(self.task, Tagging):
            return self.over_constant(name)
        counts, rows = self._counts[name], self.covered[name]
        shares = np.asarray(counts[rows][:, 1::3].sum(0)) / max(rows.sum(), 1)
        gold = counts[:, 2::3].toarray()
        expected = np.stack([gold * shares, np.broadcast_to(shares, gold.shape), gold], 2)
        return self._paired(sparse(expected.reshape(counts.shape)), counts, rows)

    def answered(self, name: str) -> np.ndarray:
        return np.array(list(map(_is_answered, self.outcomes[name])), bool)

    def right(self, name: str) -> np.ndarray:
        """Whether each row is wholly right."""
        same = [gold == given for gold, given in zip(self.gold, self.given[name], strict=True)]
        return np.array(same, bool) & self.answered(name)

    def changes(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Whether the system fixed each row, and whether it broke it."""
        before, after = self.right(self.reference), self.right(name)
        return after & ~before, before & ~after

    def by_label(self, name: str) -> dict[str, np.ndarray]:
        """Each label's counts: right, given and gold."""
        groups = {label: group for group, label in enumerate(sorted(self._groups))}
        totals = np.asarray(count_items(self.gold, self.given[name], groups).sum(0)).reshape(-1, 3)
        return {label: totals[group] for label, group in groups.items()}

    def _add(self, example: Example, row: Mapping[str, Outcome | None]) -> None:
        if not _is_answered(row[self.reference]):
            self.left_out += 1
            return
        for start, passage in cut(example):
            self.examples.append(passage)
            for name, one in row.items():
                whole = one is None or passage is example
                self.outcomes[name].append(one if whole else cut_outcome(one, start, passage))  # type: ignore[arg-type]

    def _given(self, row: int, outcome: Outcome | None) -> set[Item]:
        if outcome is None:
            return self.gold[row]
        if outcome.answer.error is None:
            return self._items(self.examples[row], outcome.answer)
        return self.given[self.reference][row] - self.gold[row]

    def _count(self, given: Items) -> csr_matrix:
        return count_items(self.gold, given, self._groups)

    def _totals(self, name: str) -> np.ndarray:
        return _present(self._counts[name][self.covered[name]])

    def _paired(self, before: csr_matrix, after: csr_matrix, covered: np.ndarray) -> Paired:
        rows = np.flatnonzero(covered)
        clusters, cluster = np.unique(self.clusters[rows], return_inverse=True)
        if self._choosing and len(clusters) < LEAST_FAMILIES:
            clusters, cluster = _numbered([text_key(self.examples[row].text) for row in rows])
        merge = sparse((np.ones(len(rows)), (cluster, rows)), (len(clusters), len(covered)))
        return Paired(merge @ before, merge @ after)


def _numbered(keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(np.array(keys, object), return_inverse=True)


def _is_answered(outcome: Outcome | None) -> bool:
    return outcome is not None and outcome.answer.error is None


def _present(counts: csr_matrix) -> np.ndarray:
    """(groups, 3) totals of the groups that these rows have."""
    totals = np.asarray(counts.sum(0)).reshape(-1, 3)
    return totals[totals[:, 2] > 0]


def _points(totals: np.ndarray) -> float:
    return 100 * float(f1(totals)) if len(totals) else 0.0
