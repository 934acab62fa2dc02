"""Scores of a service's answers, and how sure a difference between two sets of answers is."""

from collections.abc import Sequence

import numpy as np

from wsub_allennlp.core.tags import OUTSIDE
from wsub_allennlp.core.tasks import Tagging, Task
from wsub_allennlp.core.values import Answer, Example

RESAMPLES = 1000


def tally(
    task: Task, examples: Sequence[Example], answers: Sequence[Answer], positive: str | None = None
) -> np.ndarray:
    """(examples, groups, 3) counts of units: right, given and gold.

    Tagging has one group for all entity types (micro F1); classification has one for each gold
    label (macro F1). With `positive`, that label is the only group.
    """
    units = [
        (row, gold, given)
        for row, (example, answer) in enumerate(zip(examples, answers, strict=True))
        for gold, given in zip(task.gold(example), task.units(example, answer), strict=True)
    ]
    if positive is not None:
        groups = {positive: 0}
    elif isinstance(task, Tagging):
        groups = {label: 0 for _, *pair in units for label in pair if label != OUTSIDE}
    else:
        groups = {label: i for i, label in enumerate(sorted({gold for _, gold, _ in units}))}
    counts = np.zeros((len(examples), max(groups.values(), default=0) + 1, 3))
    for row, gold, given in units:
        if given in groups:
            counts[row, groups[given], 1] += 1
        if gold in groups:
            counts[row, groups[gold], 0] += gold == given
            counts[row, groups[gold], 2] += 1
    return counts


def f1(counts: np.ndarray) -> np.ndarray:
    """F1 from (..., groups, 3) counts, averaged over the groups."""
    return (2 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)).mean(-1)


def span_f1(examples: Sequence[Example], answers: Sequence[Answer]) -> float:
    """F1 over entities whose offsets and type are exactly right."""
    counts = np.zeros((1, 3))
    for example, answer in zip(examples, answers, strict=True):
        gold, given = set(example.entities or ()), set(answer.entities or ())
        counts += len(gold & given), len(given), len(gold)
    return float(f1(counts))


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
        scores["span_f1"] = span_f1(examples, answers)
    else:
        scores["accuracy"] = sum(map(task.is_right, examples, answers)) / max(len(examples), 1)
    return scores


def resampled_gains(before: np.ndarray, after: np.ndarray, seed: int = 0) -> np.ndarray:
    """The gain in F1 from one tally to another, in each paired bootstrap sample of the rows."""
    rng = np.random.default_rng(seed)
    gains = np.zeros(RESAMPLES)
    for index in range(RESAMPLES if len(before) else 0):
        rows = rng.integers(len(before), size=len(before))
        gains[index] = f1(after[rows].sum(0)) - f1(before[rows].sum(0))
    return gains
