"""The path syntax `FILE#START:STOP + FILE`, and the seeded shuffle that it slices."""

import hashlib
import heapq
import logging
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.rows import Row

logger = logging.getLogger(__name__)

DEFAULT_SEED = 13

Bound = int | float | None


@dataclass(frozen=True)
class Selector:
    """A slice whose bounds are counts (`int`) or shares (`float`)."""

    start: Bound = None
    stop: Bound = None

    def take[Item](self, items: Sequence[Item], group: int = 1) -> list[Item]:
        """The slice. Shares are rounded to whole groups of `group` items."""

        def index(bound: Bound) -> int | None:
            if isinstance(bound, float):
                return group * round(bound * len(items) / group)
            if bound is not None and abs(bound) > len(items):
                logger.warning("A selector counts to %d, but has %d texts.", bound, len(items))
            return bound

        return list(items[index(self.start) : index(self.stop)])


@dataclass(frozen=True)
class Part:
    """One of the files that a path names."""

    path: str
    selector: Selector | None = None


def parse_path(path: str | os.PathLike[str]) -> list[Part]:
    """Split a path into its parts. The exact name of an existing file is never split."""
    path = os.fspath(path)
    if os.path.exists(path):  # noqa: PTH110 - `Path.exists` raises on a long joined path
        return [Part(path)]
    return [_parse_part(part.strip()) for part in path.split(" + ")]


def _parse_part(part: str) -> Part:
    match = re.fullmatch(r"(.+)#([^#:/]*):([^#:/]*)", part)
    if match is None:
        return Part(part)
    return Part(match[1], Selector(_parse_bound(match[2], part), _parse_bound(match[3], part)))


def _parse_bound(bound: str, part: str) -> Bound:
    if not bound:
        return None
    if re.fullmatch(r"-?\d+", bound):
        return int(bound)
    if re.fullmatch(r"0?\.\d+|1\.0+", bound):
        return float(bound)
    raise InputError(
        f"{part}: {bound!r} is neither a count nor a share from 0.0 to 1.0. "
        "Write a selector such as #:800, #-200: or #0.8:0.9."
    )


def distinct(rows: Iterable[Row]) -> list[Row]:
    """The first row of each text."""
    first: dict[str, Row] = {}
    for row in rows:
        first.setdefault(row.key, row)
    return list(first.values())


def shuffled(rows: Iterable[Row], seed: int) -> list[Row]:
    """The distinct texts, in an order that depends on the seed but not on the file's order."""

    def position(row: Row) -> bytes:
        return hashlib.sha256(f"{seed} {row.key}".encode(errors="surrogatepass")).digest()

    return sorted(distinct(rows), key=position)


def sampled[Item](items: Iterable[tuple[str, Item]], size: int, seed: int) -> list[Item]:
    """Of the items with distinct keys, those with the highest seeded hashes, in flat memory."""
    heap: list[bytes] = []
    kept: dict[bytes, Item] = {}
    for key, item in items:
        rank = hashlib.sha256(f"{seed} {key}".encode(errors="surrogatepass")).digest()
        if rank not in kept:
            kept[rank] = item
            heapq.heappush(heap, rank)
            if len(heap) > size:
                del kept[heapq.heappop(heap)]
    return [kept[rank] for rank in sorted(heap)]
