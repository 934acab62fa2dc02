"""Source words for the target's unfamiliar words: translations, slang and shorthand."""

from collections import Counter
from collections.abc import Iterator
from typing import List

import torch

from wsub_allennlp.modules.proposers.base import Candidate, EncodedText, Proposer, ProposerData
from wsub_allennlp.modules.proposers.rankers import LETTERS, Occurrences, Ranker, occurrences
from wsub_allennlp.modules.proposers.surface import title

_KNOWN_WORDS = 6000
_VERY_COMMON = 1e-3  # As a share of all words.
_DOUBT = 0.02  # The chance that a ranker is clueless about a word, so that none has a veto.


@Proposer.register("wsub_lexicon")
class Lexicon(Proposer):
    """Offers `count` source words for each of the `size` commonest unfamiliar words.

    The `rankers` judge a word once, from all of its occurrences, and their probabilities are
    multiplied. Prediction is a look-up. A word that is always capitalised may be a name, and
    another name would not keep the meaning. It is offered only common words, and those that every
    ranker has among its first twenty.

    With `wary`, a word that is mostly capitalised gets only a sure translation ("Alemania" gets
    "Germany"). Any other is left alone where it may be a whole name, or if the encoders know it,
    unless it is very common in the target ("de").
    """

    kind = "lexicon"
    is_rough = True

    def __init__(
        self, rankers: List[Ranker], count: int = 2, size: int = 1000, wary: bool = False
    ) -> None:
        super().__init__()
        self._wary = wary
        self._rankers = rankers
        self._count = count
        self._size = size

    def check(self, has_source_text: bool) -> None:
        for ranker in self._rankers:
            ranker.check(has_source_text)

    def fit(self, data: ProposerData) -> None:
        counts: Counter[str] = Counter()
        for word, count in data.source.counts.items():
            counts[word.lower()] += count
        found = _unfamiliar(data, counts, self._size)
        if self._wary:
            ordinary = data.ordinary_words()
            many = _VERY_COMMON * sum(len(one.tokens) for one in (*data.examples, *data.unlabelled))
            found = {w: at for w, at in found.items() if w not in ordinary or len(at) > many}
        usable = [
            (word, n)
            for word, n in counts.most_common()
            if LETTERS.fullmatch(word) and word not in found
        ]
        known = dict(usable[:_KNOWN_WORDS])
        if not found or not known or not self._rankers:
            return
        ranked = torch.stack([one.logits(found, known, data).softmax(1) for one in self._rankers])
        joint = (ranked + _DOUBT / len(known)).log().sum(0).softmax(1)
        words = list(known)
        # (found, known): which replacements cannot be one name for another.
        allowed = (ranked >= ranked.topk(min(20, len(known))).values[..., -1:]).all(0)
        allowed &= len(ranked) > 1
        allowed |= torch.tensor([word in data.source for word in words])
        allowed |= torch.tensor([[any(s[i] == word for s, i in at)] for word, at in found.items()])
        priors, columns = (joint * allowed).topk(min(self._count, len(known)))
        self.learned = {
            word: [(words[column], prior) for prior, column in zip(*best, strict=True) if prior]
            for word, *best in zip(found, priors.tolist(), columns.tolist(), strict=True)
        }
        if self._wary:
            self._translate_names(found, words, data)

    def _translate_names(self, found: Occurrences, known: list[str], data: ProposerData) -> None:
        """These are kept under their capitalised form."""
        names = [
            word
            for word, at in found.items()
            if sum(words[n] != word for words, n in at if n) > sum(n > 0 for _, n in at) / 2
        ]
        liked = {name: dict(self.learned.pop(name)) for name in names}
        for ranker in self._rankers if names else ():
            sure = ranker.translations([*names, *map(title, names)], known, data)
            for name in names:
                # In lower case an unknown word is near to many, so the others must agree.
                agreed = sure.get(name) if sure.get(name) in liked[name] else None
                if new := sure.get(title(name), agreed):
                    self.learned[title(name)] = [(new, 1.0)]

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        names = {first for first, last, _ in reading.entities or () if last == first + 1}
        for index, word in enumerate(reading.example.words):
            options = () if self._wary and index in names else self.learned.get(word.lower(), ())
            if title(word) != word.lower():
                options = self.learned.get(title(word), options)
            for rank, (new, prior) in enumerate(options):
                cased = (
                    new if word == word.lower() else title(new) if word.istitle() else new.upper()
                )
                yield self.swap(reading.example, index, index + 1, cased, f"rank {rank}", prior)


def _unfamiliar(data: ProposerData, source: Counter[str], size: int) -> Occurrences:
    """Repeated words that are far rarer in the source than in the target."""
    places = occurrences(data)
    # Without source text there are no frequencies, only a list of known words.
    scale = source.total() / max(sum(map(len, places.values())), 1) if data.source_text else 0
    found = [
        word
        for word, at in places.items()
        if len(at) > 1 and (not source[word] or len(at) * scale > 5 * source[word])
    ]
    return {word: places[word] for word in sorted(found, key=lambda w: -len(places[w]))[:size]}
