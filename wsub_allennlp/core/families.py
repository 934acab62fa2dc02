"""Families: rows that are not independent of each other, and so must never be parted."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Protocol

import regex
from more_itertools import chunked
from rapidfuzz.distance import LCSseq
from rensa import RMinHash

from wsub_allennlp.core.tokens import WORD, printable, text_key

# Near repeats share, in order, so many words and so much of the longer text.
_LEAST_SHARED, _LEAST_SHARE = 6, 0.7
# Texts are compared if a band of their MinHashes agrees, with the first few that have that band.
_BANDS, _BAND_SIZE, _COMPARED = 32, 3, 4
_NUMBER, _NAME = "<number>", "<name>"
_FILLED_IN = regex.compile(r"(?:https?://|www\.)\S+|(?<![\w.+-])[\w.+-]*@[\w.-]+")


class Grouped(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def group(self) -> str | None: ...


def families(rows: Sequence[Grouped]) -> list[int]:
    """For each row, the index of its family's first row. Near repeats and groups are families.

    A stock phrase can chain most documents together. Then each group is a family by itself.
    """
    repeats = list(enumerate(near_repeats([row.text for row in rows])))
    groups = list(_equal(row.group for row in rows))
    joined = _components(len(rows), repeats + groups)
    if not groups or 2 * max(Counter(joined).values()) <= len(rows):
        return joined
    return _components(len(rows), groups + [p for p in repeats if rows[p[0]].group is None])


def near_repeats(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first that differs from it only as form letters do.

    Adding texts at the end can join families, but never parts one.
    """
    outlines = list(map(outline, texts))
    links = [*_equal(map(text_key, texts)), *_equal(outlines)]
    repeated = {row for row, _ in links}
    distinct = {
        row: words
        for row, words in enumerate(outlines)
        if row not in repeated and len(words) >= _LEAST_SHARED
    }
    return _components(len(texts), links + list(_similar(distinct)))


def outline(text: str) -> tuple[str, ...]:
    """A text's words without their case, its numbers or its names, if two words are left."""
    words = WORD.findall(_FILLED_IN.sub("0", text))
    # In a heading or a shout, capitals do not mark names.
    named = 3 * sum(map(str.islower, words)) >= len(words)

    def masked(index: int, word: str) -> str:
        if any(map(str.isdigit, word)):
            return _NUMBER
        is_name = named and index and len(word) > 1 and word[0].isupper()
        return _NAME if is_name else word.lower()

    kept = tuple(word for word, _ in groupby(map(masked, range(len(words)), words, strict=True)))
    return kept if sum(word not in (_NUMBER, _NAME) for word in kept) > 1 else (text_key(text),)


def _similar(outlines: dict[int, tuple[str, ...]]) -> Iterator[tuple[int, int]]:
    buckets: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for row, words in outlines.items():
        sketch = RMinHash(num_perm=_BANDS * _BAND_SIZE, seed=0)
        sketch.update([printable(f"{a} {b}") for a, b in pairwise(("", *words, ""))])
        earlier = set()
        for number, band in enumerate(chunked(sketch.digest(), _BAND_SIZE)):
            bucket = buckets[number, *band]
            earlier.update(bucket)
            if len(bucket) < _COMPARED:
                bucket.append(row)
        for other in earlier:
            longer = max(len(words), len(outlines[other]))
            shared = LCSseq.similarity(words, outlines[other])
            if shared >= max(_LEAST_SHARED, _LEAST_SHARE * longer):
                yield row, other


def _equal(keys: Iterable[Hashable | None]) -> Iterator[tuple[int, int]]:
    """Each row whose key an earlier row has, with the first such row."""
    first: dict[Hashable, int] = {}
    for row, key in enumerate(keys):
        if key is not None and first.setdefault(key, row) != row:
            yield row, first[key]


def _components(size: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each row, the first that the links join it to."""
    firsts = list(range(size))

    def first(row: int) -> int:
        while firsts[row] != row:
            firsts[row] = row = firsts[firsts[row]]
        return row

    for link in links:
        earlier, later = sorted(map(first, link))
        firsts[later] = earlier
    return list(map(first, range(size)))
