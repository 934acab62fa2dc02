"""Edits to how a word is written."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any, Dict, List, Union

import numpy as np
import regex
import torch

from wsub_allennlp.core.rules import Rule, Rules
from wsub_allennlp.core.shapes import shape
from wsub_allennlp.modules.proposers.base import Candidate, EncodedText, Proposer, ProposerData
from wsub_allennlp.modules.source import SourceWords
from wsub_allennlp.modules.spelling import spelling_vectors

_LONGEST_TAG, _LONGEST_ACRONYM = 40, 4
_WORD_BREAK = regex.compile(r"_+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})")


def title(word: str) -> str:
    """Unlike `str.title`, this leaves "don't" with one capital."""
    return "-".join(part.capitalize() for part in word.split("-"))


@Proposer.register("wsub_recase")
class Recase(Proposer):
    """Capitalises a likely name, whole and word by word, and lower-cases a likely common word.

    If it is `wary`, it expects nothing of changing a name's own capitals, and takes a capital away
    only from a word that is very likely common.
    """

    kind = "recase"

    def __init__(self, wary: bool = False) -> None:
        super().__init__()
        self._doubt = 2 if wary else 1

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        example, words = reading.example, reading.example.words
        if reading.entities is None:
            yield self.respell(example, 0, [word.lower() for word in words], "all lower", 0.5)
            return
        named, doubt = 1 - reading.belief.truth[:, 0], self._doubt
        is_plain = [w.islower() or (w.isupper() and len(w) > _LONGEST_ACRONYM) for w in words]
        worth_title = named / np.where(is_plain, 1, doubt)
        for first, last, _ in reading.entities:
            titled = [title(word) for word in words[first:last]]
            yield self.respell(example, first, titled, "title", worth_title[first:last].mean())
        for index, word in enumerate(words):
            if named[index] > 0.05:
                yield self.respell(example, index, [title(word)], "title", worth_title[index])
                if len(word) <= _LONGEST_ACRONYM:
                    yield self.respell(
                        example, index, [word.upper()], "upper", named[index] / doubt
                    )
            if named[index] < 0.8:
                common = max(1 - doubt * named[index], 0) / (doubt if word == "I" else 1)
                yield self.respell(example, index, [word.lower()], "lower", common)


@Proposer.register("wsub_split")
class SplitTags(Proposer):
    """Strips `#` and `@`, and splits `#NewYork` or `new_york` into words.

    With `guess`, `#newyork` is split too, and a likely name is expected to gain from its capitals.
    """

    kind = "split"

    def __init__(self, guess: bool = False) -> None:
        super().__init__()
        self._guess = guess

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        for index, word in enumerate(reading.example.words):
            if word.startswith(("#", "@")) or "_" in word:
                parts = _WORD_BREAK.sub(" ", word.lstrip("#@")).split()
                if not parts or word.startswith("http"):
                    continue
                named = common = 0.5
                if self._guess:
                    parts = [one for part in parts for one in _words_in(part, reading.source)]
                    named = 0 if reading.entities is None else 1 - reading.belief.truth[index, 0]
                    common = 1 - named if word[0] == "#" else 0
                plain, titled = " ".join(parts), " ".join(map(title, parts))
                yield self.swap(reading.example, index, index + 1, titled, "title", named)
                yield self.swap(reading.example, index, index + 1, plain, "plain", common)


def _words_in(letters: str, source: SourceWords) -> list[str]:
    """The fewest known words, up to four, that spell these letters."""
    found: dict[int, list[str]] = {0: []}
    for start, end in combinations(range(min(len(letters), _LONGEST_TAG) + 1), 2):
        word = letters[start:end]
        is_word = len(word) > 2 and (word in source or title(word) in source)
        if is_word and start in found and len(found[start]) + 1 < len(found.get(end, range(5))):
            found[end] = [*found[start], word]
    return found.get(len(letters), [letters])


@Proposer.register("wsub_spelling")
class NearSpelling(Proposer):
    """For a word that the source text lacks, the source word spelled most like it.

    With `spare_names`, a word that may be a name is left alone, as another would not mean the same.
    """

    kind = "spelling"
    is_rough = True

    def __init__(
        self, size: int = 10000, similarity: float = 0.55, spare_names: bool = False
    ) -> None:
        super().__init__()
        self._spare_names = spare_names
        self._size = size
        self._similarity = similarity

    def fit(self, data: ProposerData) -> None:
        words = list(data.source.counts)[: self._size]
        self.set_extra_state({"words": [word for word in words if word.isalpha()]})

    def set_extra_state(self, state: Any) -> None:
        super().set_extra_state(state)
        self.__dict__.pop("_vectors", None)

    @cached_property
    def _vectors(self) -> torch.Tensor:
        return spelling_vectors(self.learned["words"])

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        words = reading.example.words
        unknown = [
            index
            for index, word in enumerate(words)
            if len(word) > 3 and word.isalpha() and word not in reading.source
        ]
        if self._spare_names:
            common = reading.belief.truth[:, 0] > 0.98
            unknown = [
                n for n in unknown if words[n].islower() and (reading.entities is None or common[n])
            ]
        if not unknown or not self.learned["words"]:
            return
        best = (spelling_vectors([words[index] for index in unknown]) @ self._vectors.T).max(1)
        for index, cosine, row in zip(unknown, *(part.tolist() for part in best), strict=True):
            if cosine >= self._similarity:
                new = self.learned["words"][row]
                yield self.swap(reading.example, index, index + 1, new, shape(new), cosine)


@Proposer.register("wsub_glossary")
class Glossary(Proposer):
    """The user's own suggestions: a word or phrase, and its replacement or a list of them."""

    kind = "glossary"

    def __init__(self, entries: Dict[str, Union[str, List[str]]]) -> None:
        super().__init__()
        options = {old: [new] if isinstance(new, str) else new for old, new in entries.items()}
        self._rules = [
            Rules(Rule(old, new[rank]) for old, new in options.items() if rank < len(new))
            for rank in range(max(map(len, options.values()), default=0))
        ]

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        example = reading.example
        for rules in self._rules:
            for edit in rules.matches(example.text):
                touched = [
                    index
                    for index, (start, end) in enumerate(example.tokens)
                    if start < edit.end and edit.start < end
                ]
                variant = f"{edit.old}>{edit.new}"
                yield Candidate(touched[0], touched[-1] + 1, (edit,), self.kind, variant, 1.0)
