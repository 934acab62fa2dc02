"""Scores of a service's answers, and how sure a difference between two sets of answers is."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat

import numpy as np
from scipy.sparse import csr_matrix

from wsub_allennlp.core.tags import OUTSIDE
from wsub_allennlp.core.tasks import Tagging, Task
from wsub_allennlp.core.values import Answer, Example

RESAMPLES = 1000

#: For each example, the label of each of its units.
Units = Sequence[Sequence[str]]


def tally(
    task: Task, examples: Sequence[Example], answers: Sequence[Answer], positive: str | None = None
) -> np.ndarray:
    """(examples, groups, 3) counts of units: right, given and gold.

    Tagging has one group for all entity types (micro F1); classification has one for each gold
    label (macro F1). With `positive`, that label is the only group.
    """
    gold = [task.gold(example) for example in examples]
    given = [task.units(*pair) for pair in zip(examples, answers, strict=True)]
    groups = label_groups(task, gold, given) if positive is None else {positive: 0}
    counts = count_units(gold, given, groups)
    return counts.toarray().reshape(len(examples), counts.shape[1] // 3, 3)


def label_groups(task: Task, gold: Units, *given: Units) -> dict[str, int]:
    """The group that each scored label counts in."""
    labels = set(chain.from_iterable(gold))
    if isinstance(task, Tagging):
        return dict.fromkeys(labels.union(*map(chain.from_iterable, given)) - {OUTSIDE}, 0)
    return {label: group for group, label in enumerate(sorted(labels))}


def count_units(gold: Units, given: Units, groups: Mapping[str, int]) -> csr_matrix:
    """A tally as (examples, groups * 3), sparse so that many labels cost no more than few."""
    rows = np.repeat(np.arange(len(gold)), np.fromiter(map(len, gold), int))
    wanted, found = (np.array([*chain.from_iterable(units)], object) for units in (gold, given))
    wanted_in, found_in = (
        np.fromiter(map(groups.get, labels, repeat(-1)), int) for labels in (wanted, found)
    )
    group = np.stack([np.where(wanted == found, wanted_in, -1), found_in, wanted_in])
    column, unit = np.nonzero(group >= 0)
    return csr_matrix(
        (np.ones(len(unit)), (rows[unit], 3 * group[column, unit] + column)),
        shape=(len(gold), 3 * (max(groups.values(), default=0) + 1)),
    )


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
