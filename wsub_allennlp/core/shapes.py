"""How a word is written, and where it lies among a tokenizer's pieces."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from wsub_allennlp.core.tokens import Offsets

SHAPES = ("number", "lower", "title", "upper", "mixed", "other")
_IDENTITY = 16
SURFACE_DIM = len(SHAPES) + _IDENTITY + 2


@lru_cache(maxsize=2**16)
def shape(word: str) -> str:
    """A word's letter case, or what it is made of if it has no case."""
    if any(map(str.isdigit, word)):
        return "number"
    if word.islower():
        return "lower"
    if word.istitle():
        return "title"
    if word.isupper():
        return "upper"
    return "mixed" if word.lower() != word else "other"


def hashed_signs(feature: str, dim: int) -> np.ndarray:
    digest = hashlib.shake_128(feature.encode(errors="replace")).digest(dim // 8)
    return np.unpackbits(np.frombuffer(digest, np.uint8)).astype(np.int8) * 2 - 1


@lru_cache(maxsize=2**15)
def _surface(word: str, before: bool, after: bool) -> bytes:
    flags = [*(shape(word) == name for name in SHAPES), before, after]
    return bytes(flags) + hashed_signs(word.lower(), _IDENTITY).tobytes()


def surfaces(text: str, units: Sequence[Offsets]) -> np.ndarray:
    """(units, SURFACE_DIM): each one's shape, whether spaces flank it, and a hash of its letters.

    The hash tells apart the units of one piece, which an encoder gives the same vector.
    """
    padded = f" {text} "
    rows = (_surface(text[a:b], padded[a].isspace(), padded[b + 1].isspace()) for a, b in units)
    return np.frombuffer(bytearray().join(rows), np.int8).reshape(-1, SURFACE_DIM)


def piece_shapes(text: str, pieces: np.ndarray) -> np.ndarray:
    """The index in `SHAPES` of each piece as it was typed, which an uncased tokenizer loses."""
    return np.array([SHAPES.index(shape(text[a:b])) for a, b in pieces.tolist()], np.int64)


def overlaps(pieces: np.ndarray, units: Sequence[Offsets]) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each piece and unit that share a character. The units are in order."""
    starts, ends = np.array(units, int).reshape(-1, 2).T
    return ranges(ends.searchsorted(pieces[:, 0], "right"), starts.searchsorted(pieces[:, 1]))


def ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number from a start to before its end, beside the index of that range."""
    counts = np.maximum(ends - starts, 0)
    rows = np.repeat(np.arange(len(starts)), counts)
    return rows, np.arange(len(rows)) - (counts.cumsum() - counts - starts)[rows]
