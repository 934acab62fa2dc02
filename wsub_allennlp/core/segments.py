"""The probabilities of whole entities, from three logits for each atom and type.

An entity scores its first atom's `start`, its last atom's `end`, and each atom's `inside`. A text's
entities never overlap, and every set of them is weighed (a semi-Markov CRF). No width is too great.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wsub_allennlp.core.batches import length_batches
from wsub_allennlp.core.shapes import ranges

#: The logit of padding.
NEVER = -1e4
_LEAST_KEPT = 0.005

#: Each possible entity's first and last atom, and the probability of each of its types.
Entities = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Lattice:
    """Log-weights of the ways to reach an atom from the left (`[0]`) and from the right (`[1]`)."""

    logits: np.ndarray  # (texts, atoms, 3, types): start, end, inside
    closed: np.ndarray  # (2, texts, atoms, 1): with no entity open, before the atom
    opened: np.ndarray  # (2, texts, atoms, types): with the atom inside an entity
    total: np.ndarray  # (texts, 1, 1)

    @classmethod
    def of(cls, logits: np.ndarray) -> Lattice:
        """Reading backwards swaps starts and ends, so both directions run as one batch."""
        logits = logits.astype(float)
        both = np.stack([logits, logits[:, ::-1, [1, 0, 2]]]).transpose(2, 3, 0, 1, 4)
        closed = np.zeros((len(both) + 1, 2, len(logits), 1))
        opened = np.full((len(both) + 1, *both.shape[2:]), NEVER)
        for at, (start, end, inside) in enumerate(both):
            opened[at + 1] = np.logaddexp(closed[at] + start, opened[at]) + inside
            ended = np.logaddexp.reduce(opened[at + 1] + end, -1, keepdims=True)
            closed[at + 1] = np.logaddexp(closed[at], ended)

        def facing(steps: np.ndarray) -> np.ndarray:
            return np.stack([steps[:, 0], steps[::-1, 1]]).swapaxes(1, 2)

        return cls(logits, facing(closed[:-1]), facing(opened[1:]), closed[-1, 0, :, None])

    def marginals(self) -> np.ndarray:
        """The probability of each logit's event, which is also the gradient of `total`."""
        start, end, inside = self.logits.transpose(2, 0, 1, 3)
        (before, after), (left, right) = self.closed, self.opened
        logs = [before + start + right, left + end + after, left + right - inside]
        return np.exp(np.stack(logs, 2) - self.total[..., None])

    def entities(self) -> list[Entities]:
        """Each text's. The atoms are numbered end to end, so a text must end in padding."""
        texts, atoms, _, types = self.logits.shape
        start, end, inside = self.logits.transpose(2, 0, 1, 3)
        possible = self.marginals().sum(3).reshape(-1, 3) > _LEAST_KEPT
        # An entity cannot hold an atom that is in none.
        stretch = np.cumsum(~possible[:, 2])
        starts, ends = np.flatnonzero(possible[:, 0]), np.flatnonzero(possible[:, 1])
        reach = stretch[ends].searchsorted(stretch[starts], "right")
        rows, columns = ranges(ends.searchsorted(starts), reach)
        first, last, sums = starts[rows], ends[columns], inside.cumsum(1)
        entering = (self.closed[0] + start + inside - sums).reshape(-1, types)
        leaving = (sums + end + self.closed[1] - self.total).reshape(-1, types)
        probabilities = np.exp(entering[first] + leaving[last])
        kept = probabilities.sum(1) > _LEAST_KEPT
        places, probabilities = np.stack([first, last], 1)[kept] % atoms, probabilities[kept]
        bounds = first[kept].searchsorted(np.arange(texts + 1) * atoms).tolist()
        return [(places[a:b], probabilities[a:b]) for a, b in pairwise(bounds)]


def entity_probabilities(texts: Sequence[np.ndarray]) -> list[Entities]:
    """From each text's (atoms, 3, types) logits. Padding changes no bit of a text's result."""
    found: dict[int, Entities] = {}
    for batch in length_batches([len(one) for one in texts]):
        # The longest is last, and it too ends in padding, which parts it from the next text.
        padded = np.full((len(batch), len(texts[batch[-1]]) + 1, *texts[0].shape[1:]), NEVER)
        for own, row in zip(padded, batch, strict=True):
            own[: len(texts[row])] = texts[row]
        found |= dict(zip(batch, Lattice.of(padded).entities(), strict=True))
    return [found[row] for row in range(len(texts))]
