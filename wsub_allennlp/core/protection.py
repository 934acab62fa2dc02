"""Words that no edit may touch."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import regex

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.negations import ENGLISH_NEGATION, ENGLISH_NUMBER, NEGATION, NUMBER
from wsub_allennlp.core.values import Edit

_LONGEST_REMEMBERED = 32


def _holds(pattern: regex.Pattern[str], words: str) -> bool:
    return pattern.search(words) is not None


_remembered = lru_cache(maxsize=2**13)(_holds)


class Protection:
    """Protects whole `words` in any letter case, and whatever the `patterns` match.

    Numbers (with a short unit or ordinal ending) and negations are protected unless `numbers` or
    `negations` is turned off: those of the commonest languages, unless `english_only`.
    """

    def __init__(
        self,
        words: Iterable[str] = (),
        patterns: Iterable[str] = (),
        numbers: bool = True,
        negations: bool = True,
        english_only: bool = False,
    ) -> None:
        words, patterns = list(words), list(patterns)
        self.settings = {
            "words": words,
            "patterns": patterns,
            "numbers": numbers,
            "negations": negations,
            "english_only": english_only,
        }
        number, negation = (
            (ENGLISH_NUMBER, ENGLISH_NEGATION) if english_only else (NUMBER, NEGATION)
        )
        sources, usual = list(patterns), [number] * numbers + [negation] * negations
        if words:
            sources.append(rf"(?i)(?<!\w)(?:{'|'.join(map(regex.escape, words))})(?!\w)")
        try:
            self._own = [regex.compile(source) for source in sources]
        except regex.error as error:
            raise InputError(f"protected pattern {error.pattern!r}: {error}") from None
        self._patterns = self._own + [regex.compile(one, regex.VERSION1) for one in usual]
        self._any_usual = regex.compile("|".join(usual) or "(?!)", regex.VERSION1)

    @classmethod
    def from_settings(cls, settings: Any, english_only: bool = False) -> Protection:
        """From the `protect` object of a config or a rules file."""

        def fits(name: str, value: Any) -> bool:
            if name in ("words", "patterns"):
                return isinstance(value, list) and all(isinstance(item, str) for item in value)
            return name in ("numbers", "negations", "english_only") and isinstance(value, bool)

        settings = settings or {}
        if not isinstance(settings, dict) or not all(fits(*item) for item in settings.items()):
            raise InputError(
                '"protect" takes lists of strings under "words" and "patterns", '
                'and true or false under "numbers", "negations" and "english_only"'
            )
        settings = {"english_only": english_only} | settings
        return cls(**settings)

    def offsets(self, text: str) -> set[int]:
        """The position of every protected character."""
        return {
            offset
            for pattern in self._patterns
            for match in pattern.finditer(text)
            for offset in range(*match.span())
        }

    def allowed(self, text: str, edits: Iterable[Edit]) -> list[Edit]:
        edits = list(edits)
        if not edits or not self._may_forbid(text, edits):
            return edits
        protected = self.offsets(text)
        return [edit for edit in edits if protected.isdisjoint(range(edit.start, edit.end))]

    def _may_forbid(self, text: str, edits: list[Edit]) -> bool:
        """No number or negation holds a space, so only the words around an edit are searched."""
        start = end = 0
        for edit in edits:
            if edit.start < start or edit.end > end:
                start, end = text.rfind(" ", 0, edit.start) + 1, text.find(" ", edit.end)
                end = len(text) if end < 0 else end
                holds = _remembered if end - start <= _LONGEST_REMEMBERED else _holds
                if holds(self._any_usual, text[start:end]):
                    return True
        return any(pattern.search(text) for pattern in self._own)
