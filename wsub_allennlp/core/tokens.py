"""The one tokenizer for raw text."""

from collections.abc import Iterable
from functools import lru_cache

import regex

Offsets = tuple[int, int]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_RUN = rf"[\w--[{_UNSPACED}]]+"
_POSSESSIVE = r"['\u2019][sS]\b"
_TOKEN = regex.compile(
    rf"""
      (?:https?://|www\.) \S* [\w/]                     # web address
    | (?:\p{{L}}\.){{2,}} (?!\w)                        # U.S.
    | {_POSSESSIVE}
    | [\#@]? {_RUN}
      (?: (?: [-.&@] | (?<=\d)[,:/](?=\d) | (?!{_POSSESSIVE})['\u2019] ) {_RUN} )*
    | \.{{2,}} | -{{2,}}
    | (?=\S) \X                                         # any other grapheme
    """,
    regex.VERBOSE | regex.VERSION1,
)
# Only a token that holds one of these can go on past a space.
_JOINS_NEXT = regex.compile(r"\p{Grapheme_Cluster_Break=Prepend}")
_LONGEST_REMEMBERED = 32


def tokenize(text: str) -> tuple[Offsets, ...]:
    """Split off punctuation and possessives; keep addresses, tags, numbers and compounds whole."""
    return tuple(match.span() for match in _TOKEN.finditer(text))


def token_words(text: str) -> list[str]:
    """The same tokens as strings, several times faster, since plain words need no pattern."""
    if not text.isascii() and _JOINS_NEXT.search(text):
        return _TOKEN.findall(text)
    words = []
    for piece in text.split(" "):
        if piece.isalnum() and piece.isascii():
            words.append(piece)
        else:
            words += _short(piece) if len(piece) <= _LONGEST_REMEMBERED else _TOKEN.findall(piece)
    return words


_short = lru_cache(maxsize=2**14)(_TOKEN.findall)


def text_key(text: str) -> str:
    """Equal for repeats of a text, whatever their case and spacing."""
    return " ".join(text.lower().split())


def join(words: Iterable[str]) -> tuple[str, tuple[Offsets, ...]]:
    """The text that a file's tokens stand for, with one space between them, and their offsets."""
    words = list(words)
    offsets, start = [], 0
    for word in words:
        offsets.append((start, start + len(word)))
        start += len(word) + 1
    return " ".join(words), tuple(offsets)
