"""Batches of texts of like length."""

from collections.abc import Iterator, Sequence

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
