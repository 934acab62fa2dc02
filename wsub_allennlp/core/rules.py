"""Context-free substitution rules, and the file that holds them."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from wsub_allennlp.core.cache import write_whole
from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.protection import Protection
from wsub_allennlp.core.tokens import token_words
from wsub_allennlp.core.values import Edit

FORMAT_VERSION = 2  # Version 1 protects English words only.


@dataclass(frozen=True)
class Rule:
    """Replace the whole words `old`, in that letter case, by `new`: other words, or none.

    `support` counts the trials of the rule, of which `fixes` helped and `breaks` hurt.
    """

    old: str
    new: str
    support: int = 0
    fixes: int = 0
    breaks: int = 0
    example: str = ""


class Rules:
    """Applied left to right, the longest match first. A replacement is never matched again."""

    def __init__(self, rules: Iterable[Rule], protection: Protection | None = None) -> None:
        self.rules = list(rules)
        self.protection = protection or Protection()
        self._by_first_word: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for rule in self.rules:
            words = token_words(rule.old)
            if not words:
                raise InputError(f'the rule for {rule.new!r} needs some words under "old"')
            rivals = self._by_first_word[words[0]]
            if any(words == other and rule.new != new for other, new in rivals):
                raise InputError(f"two rules replace {rule.old!r} differently. Delete one")
            rivals.append((words, rule.new))
            rivals.sort(key=lambda entry: -len(entry[0]))

    def rewrite(self, text: str) -> Rewrite:
        return Rewrite(text, self.protection.allowed(text, self.matches(text)))

    def matches(self, text: str) -> list[Edit]:
        """The rules' edits, before protection."""
        words, by_first_word = token_words(text), self._by_first_word
        edits, free, end = [], 0, 0
        for index in [index for index, word in enumerate(words) if word in by_first_word]:
            if index < free:
                continue
            for old, new in by_first_word[words[index]]:
                if words[index : index + len(old)] == old:
                    start = _end_of(words[free : index + 1], text, end) - len(old[0])
                    free, end = index + len(old), _end_of(old, text, start)
                    if text[start:end] != new:
                        edits.append(Edit(start, end, text[start:end], new))
                    break
        return edits

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {
            "version": FORMAT_VERSION,
            "protect": self.protection.settings,
            "rules": [asdict(rule) for rule in self.rules],
        }
        write_whole(Path(path), json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Rules:
        try:
            content = json.loads(Path(path).read_bytes())
            if not isinstance(content, dict) or not isinstance(content.get("rules"), list):
                raise InputError('expected an object with "version" and a list of "rules"')
            if (version := content.get("version")) not in (1, FORMAT_VERSION):
                raise InputError(f"this release reads versions 1 and 2, not {version}")
            rules = [_parse(number, entry) for number, entry in enumerate(content["rules"], 1)]
            return cls(rules, Protection.from_settings(content.get("protect"), version == 1))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{path}: {error}.") from None


def _end_of(words: list[str], text: str, position: int) -> int:
    """Where the last of these tokens ends, given that they are the next from `position`."""
    for word in words:
        position = text.index(word, position) + len(word)
    return position


def _parse(number: int, entry: Any) -> Rule:
    if not isinstance(entry, dict) or not all(
        isinstance(entry.get(k), str) for k in ("old", "new")
    ):
        raise InputError(f'rule {number} needs strings under "old" and "new"')
    if unknown := entry.keys() - Rule.__dataclass_fields__.keys():
        raise InputError(f"rule {number} has the unknown key {min(unknown)!r}")
    return Rule(**entry)
