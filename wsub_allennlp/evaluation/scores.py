"""Scores of answers: F1 over classes, whole entities, or the tokens of entities."""

from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from wsub_allennlp.core.extras import require_statistics
from wsub_allennlp.core.tasks import Item, Tagging, Task
from wsub_allennlp.core.values import Answer, Example

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

#: For each example, what it has or is given.
Items = Sequence[Set[Item]]


def sparse(content: Any, shape: tuple[int, int] | None = None) -> csr_matrix:
    """A plain install reads reports without SciPy, which is a third of its size."""
    require_statistics()
    from scipy.sparse import csr_matrix

    return csr_matrix(content, shape)


def tally(
    task: Task,
    examples: Sequence[Example],
    answers: Sequence[Answer],
    positive: str | None = None,
    spans: bool = False,
) -> np.ndarray:
    """(examples, groups, 3) counts of tokens, classes or whole `spans`: right, given and gold.

    Tagging has one group for all entity types (micro F1); classification has one for each gold
    label (macro F1). With `positive`, that label is the only group.
    """
    items = task.items if spans else task.unit_items
    gold, given = (list(map(items, examples, some, strict=True)) for some in (examples, answers))
    groups = label_groups(task, gold, given) if positive is None else {positive: 0}
    counts = count_items(gold, given, groups)
    return counts.toarray().reshape(len(examples), counts.shape[1] // 3, 3)


def label_groups(task: Task, gold: Items, *given: Items) -> dict[str, int]:
    """The group that each scored label counts in."""
    if isinstance(task, Tagging):
        return {label: 0 for some in (gold, *given) for row in some for _, label in row}
    labels = sorted({label for row in gold for _, label in row})
    return {label: group for group, label in enumerate(labels)}


def count_items(gold: Items, given: Items, groups: Mapping[str, int]) -> csr_matrix:
    """A tally as (examples, groups * 3), sparse so that many labels cost no more than few."""
    cells = [
        (row, 3 * groups[label] + column)
        for row, (wanted, found) in enumerate(zip(gold, given, strict=True))
        for column, items in enumerate((wanted & found, found, wanted))
        for _, label in items
        if label in groups
    ]
    return sparse(
        (np.ones(len(cells)), tuple(np.array(cells, int).reshape(-1, 2).T)),
        shape=(len(gold), 3 * (max(groups.values(), default=0) + 1)),
    )


def f1(counts: np.ndarray) -> np.ndarray:
    """F1 from (..., groups, 3) counts, averaged over the groups."""
    return (2 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)).mean(-1)


def score(
    task: Task, examples: Sequence[Example], answers: Sequence[Answer], positive: str | None = None
) -> dict[str, float]:
    """`f1` (token F1 or macro F1), and `span_f1` or `accuracy`, from 0 to 1.

    With `positive`, `f1` is that label's, and its `precision` and `recall` stand beside it.
    """
    counts = tally(task, examples, answers, positive).sum(0)
    scores = {"f1": float(f1(counts))}
    if positive is not None:
        right, given, gold = counts[0].tolist()
        scores |= {"precision": right / max(given, 1), "recall": right / max(gold, 1)}
    if isinstance(task, Tagging):
        scores["span_f1"] = float(f1(tally(task, examples, answers, spans=True).sum(0)))
    else:
        scores["accuracy"] = sum(map(task.is_right, examples, answers, strict=True)) / max(
            len(examples), 1
        )
    return scores
