"""The gain in F1 between two tallies of the same independent texts, and how sure it is."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wsub_allennlp.evaluation.scores import f1, sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

SWAPS = 4000
# The most numbers that one dense block holds.
_BLOCK = 1_000_000


class Paired:
    """`before` and `after` are (texts, groups * 3). Scores and gains are in points."""

    def __init__(self, before: csr_matrix, after: csr_matrix) -> None:
        self._before, self._after = before, after
        self._texts, self._width = before.shape
        self._totals = np.asarray(before.sum(0)), np.asarray(after.sum(0))
        # The mean runs over the labels that these rows have, as in `score`.
        self._present = self._totals[0][0, 2::3] > 0
        self.gain = _tidy(self._gains(0, 0)[0])

    @classmethod
    def of(cls, before: np.ndarray, after: np.ndarray) -> Paired:
        """From two of `tally`'s arrays, whose rows are independent."""
        return cls(*(sparse(one.reshape(len(one), 3 * one.shape[1])) for one in (before, after)))

    @cached_property
    def standard_error(self) -> float:
        """The jackknife's, as if one more text had been fixed and one more broken.

        Without those two, systems that happen to agree on a few texts would seem surely equal.
        """
        if self._texts < 2:
            return float("inf")
        step = max(_BLOCK // self._width, 1)
        blocks = [slice(start, start + step) for start in range(0, self._texts, step)]
        without_one = np.concatenate(
            [self._gains(-self._before[b].toarray(), -self._after[b].toarray()) for b in blocks]
        )
        return float(np.sqrt((self._texts - 1) * without_one.var() + 2 * (100 / self._texts) ** 2))

    @cached_property
    def margin(self) -> float:
        """Half the width of the 95% interval: Student's, or the permutation test's if wider."""
        from scipy.special import stdtrit

        if self._texts < 2:
            return float("inf")
        student = float(stdtrit(self._texts - 1, 0.975)) * self.standard_error
        return max(student, self._gain_by_luck())

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self.gain - self.margin, self.gain + self.margin
        return _tidy(max(low, -100), 6), _tidy(min(high, 100), 6)

    def _gain_by_luck(self) -> float:
        """The gain or loss passed once in 20 if a coin swaps the two answers to each text."""
        change = self._after - self._before
        change = change[change.getnnz(axis=1) > 0].T
        rng = np.random.default_rng(0)
        step = max(_BLOCK // max(change.shape), 1)
        gains = []
        for start in range(0, SWAPS, step):
            coins = rng.integers(2, size=(change.shape[1], min(step, SWAPS - start)), dtype=bool)
            moved = (change @ coins).T
            gains.append(self._gains(moved, -moved))
        return float(np.quantile(np.abs(np.concatenate(gains)), 0.95, method="higher"))

    def _gains(self, to_before: np.ndarray | int, to_after: np.ndarray | int) -> np.ndarray:
        """The gain after adding each row of (samples, groups * 3) to the totals."""
        before, after = self._totals
        return self._points(after + to_after) - self._points(before + to_before)

    def _points(self, totals: np.ndarray) -> np.ndarray:
        if not self._present.any():
            return np.zeros(len(totals))
        return 100 * f1(totals.reshape(len(totals), -1, 3)[:, self._present])


def _tidy(points: float, digits: int = 9) -> float:
    """Rounding error must not break a tie, nor lift an interval above zero."""
    return round(float(points), digits) + 0.0
