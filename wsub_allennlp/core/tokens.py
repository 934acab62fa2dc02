"""The one tokenizer for raw text."""

from collections.abc import Iterable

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


def tokenize(text: str) -> tuple[Offsets, ...]:
    """Split off punctuation and possessives; keep addresses, tags, numbers and compounds whole."""
    return tuple(match.span() for match in _TOKEN.finditer(text))


def join(words: Iterable[str]) -> tuple[str, tuple[Offsets, ...]]:
    """The text that a file's tokens stand for, with one space between them, and their offsets."""
    words = list(words)
    offsets, start = [], 0
    for word in words:
        offsets.append((start, start + len(word)))
        start += len(word) + 1
    return " ".join(words), tuple(offsets)
