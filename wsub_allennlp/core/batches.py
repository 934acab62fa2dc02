"""Batches that hold a bounded number of pieces."""

from collections.abc import Iterator, Sequence

from more_itertools import constrained_batches

PIECES_PER_BATCH = 2048


def length_batches(lengths: Sequence[int], size: int = PIECES_PER_BATCH) -> Iterator[list[int]]:
    """Indices grouped by length, so that each padded batch holds about `size` items."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > size:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def packed_batches(lengths: Sequence[int]) -> list[list[int]]:
    """Indices in order, grouped for texts that lie end to end. A longer text is a batch alone."""
    rows = range(len(lengths))
    batches = constrained_batches(rows, PIECES_PER_BATCH, None, lengths.__getitem__, strict=False)
    return [list(batch) for batch in batches]
