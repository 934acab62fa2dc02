"""Words that no edit may touch."""

from collections.abc import Iterable
from typing import Any

import regex

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Edit

_NUMBER = r"(?<!\w)\d+(?:[.,:/-]\d+)*(?:\p{L}{1,3})?(?!\w)"
_NEGATION = (
    r"(?i:\b(?:no|not|nor|neither|never|none|nothing|nobody|nowhere|without|cannot"
    r"|\w*n['\u2019]t|(?:do|does|did|is|are|was|were|has|have|had|could|would|should|ca|wo|ai)nt)\b)"
)


class Protection:
    """Protects whole `words` in any letter case, and whatever the `patterns` match.

    Numbers (with a short unit or ordinal ending) and English negations are protected unless
    `numbers` or `negations` is turned off.
    """

    def __init__(
        self,
        words: Iterable[str] = (),
        patterns: Iterable[str] = (),
        numbers: bool = True,
        negations: bool = True,
    ) -> None:
        words, patterns = list(words), list(patterns)
        self.settings = {
            "words": words,
            "patterns": patterns,
            "numbers": numbers,
            "negations": negations,
        }
        sources, usual = list(patterns), [_NUMBER] * numbers + [_NEGATION] * negations
        if words:
            sources.append(rf"(?i)(?<!\w)(?:{'|'.join(map(regex.escape, words))})(?!\w)")
        try:
            self._own = [regex.compile(source) for source in sources]
        except regex.error as error:
            raise InputError(f"protected pattern {error.pattern!r}: {error}") from None
        self._patterns = self._own + [regex.compile(source) for source in usual]
        self._any_usual = regex.compile("|".join(usual) or "(?!)")

    @classmethod
    def from_settings(cls, settings: Any) -> "Protection":
        """From the `protect` object of a config or a rules file."""

        def fits(name: str, value: Any) -> bool:
            if name in ("words", "patterns"):
                return isinstance(value, list) and all(isinstance(item, str) for item in value)
            return name in ("numbers", "negations") and isinstance(value, bool)

        settings = settings or {}
        if not isinstance(settings, dict) or not all(fits(*item) for item in settings.items()):
            raise InputError(
                '"protect" takes lists of strings under "words" and "patterns", '
                'and true or false under "numbers" and "negations"'
            )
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
                if self._any_usual.search(text[start:end]):
                    return True
        return any(pattern.search(text) for pattern in self._own)
