"""Summaries of several seeds, and an exact test between two classifiers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import stats


def t_interval(values: Sequence[float]) -> tuple[float, float]:
    """The mean, and half the width of its 95% Student interval: infinite for a single value."""
    if len(values) == 0:
        raise ValueError("an interval needs at least one value")
    mean = float(np.mean(values))
    if len(values) == 1:
        return mean, float("inf")
    return mean, float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def majority(votes: Sequence[Sequence[str]]) -> list[str]:
    """Each row's commonest label, given one list for each voter. The earlier voter wins a tie."""
    return [Counter(row).most_common(1)[0][0] for row in zip(*votes, strict=True)]


def mcnemar(gold: Sequence[str], first: Sequence[str], second: Sequence[str]) -> float:
    """The exact two-sided p-value that the two are right equally often."""
    first_wins = [
        one == label
        for label, one, other in zip(gold, first, second, strict=True)
        if (one == label) != (other == label)
    ]
    return float(stats.binomtest(sum(first_wins), len(first_wins)).pvalue) if first_wins else 1.0
