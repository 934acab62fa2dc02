"""Letter case as the source domain would write it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Dict, Optional

import regex
import torch
from scipy.special import expit, logit

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.shapes import shape
from wsub_allennlp.modules.encoder import Encoder
from wsub_allennlp.modules.heads import Head, minimise
from wsub_allennlp.modules.masked_words import MaskedWords
from wsub_allennlp.modules.proposers.base import Candidate, EncodedText, Proposer, ProposerData
from wsub_allennlp.modules.proposers.surface import title

_CASES = {"lower": 0, "title": 1, "mixed": 1, "upper": 2}
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}'\u2019.-]*")
_VOWEL = regex.compile("[aeiouy]")
_LONGEST_ACRONYM = 3
_RAREST = 1 / 150_000  # The weight of a form that the vocabulary lacks.
# Log odds of a capital: for a word that the vocabulary lacks, and for how it was written.
_UNKNOWN, _WRITTEN = 0.5, 2.0
# The say of the local model, which is surer than it should be that a word is no name.
_NAMED, _DOUBT = 0.7, 0.5
# A language model is asked about log odds within these bounds, and has this much of the say.
_UNSURE, _CONTEXT = 4.0, 0.6


@Proposer.register("wsub_truecase")
class Truecase(Proposer):
    """Predicts each word's case from the policy's `encoder` of that name, which must ignore case.

    It learns from up to `max_words` of source text, without its all-capital sentences. Without
    any, it weighs how the cased vocabulary spells a word against the chance that it is a name, and
    asks the cased masked language model `model_name` about the words that this leaves in doubt.
    """

    kind = "truecase"

    def __init__(
        self,
        encoders: Dict[str, Encoder],
        encoder: str = "uncased",
        max_words: int = 100000,
        model_name: Optional[str] = None,
    ) -> None:
        super().__init__()
        if encoder not in encoders:
            raise InputError(f"wsub_truecase needs {encoder!r} among the model's encoders.")
        self._encoder = encoder
        self._max_words = max_words
        self.head = Head(encoders[encoder].dim + 2, 256, 3, dropout=0.2)
        self.context = MaskedWords(model_name) if model_name else None

    def check(self, has_source_text: bool) -> None:
        if self.context and not has_source_text:
            self.context.transformer.fetch()

    def fit(self, data: ProposerData) -> None:
        usable = [*{e.words: e for e in data.source_text if not e.text.isupper()}.values()]
        if not any(shape(word) in _CASES for one in usable for word in one.words):
            self.learned = {"spellings": _spellings(data.source.counts)}
            return
        step = max(sum(len(one.tokens) for one in usable) / self._max_words, 1)
        sentences = [usable[int(i * step)] for i in range(int(len(usable) / step))]
        features = data.encoders[self._encoder](sentences)
        inputs = torch.cat([_with_position(vectors) for vectors in features])
        del features
        cases = torch.tensor([_CASES.get(shape(w), -1) for one in sentences for w in one.words])

        def loss(batch: torch.Tensor) -> torch.Tensor:
            logits = self.head(inputs[batch])
            return torch.nn.functional.cross_entropy(logits, cases[batch].to(logits.device))

        self.head.restart(inputs)
        minimise(self.head, loss, (cases >= 0).nonzero().squeeze(1), 6, 512, learning_rate=2e-3)
        # The commonest way to write each word with a capital, such as McCarthy.
        forms = [word for word in data.source.counts if shape(word) in ("title", "mixed")]
        usual = {word.lower(): word for word in reversed(forms)}
        self.learned = {"forms": {low: form for low, form in usual.items() if form != title(low)}}

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        if not self.learned:
            return
        words = reading.example.words
        recased, sure = (self._predicted if "forms" in self.learned else self._looked_up)(reading)
        for changed, group in groupby(range(len(words)), lambda i: recased[i] != words[i]):
            if changed:
                run = list(group)
                first, last = run[0], run[-1] + 1
                prior = sum(sure[first:last]) / len(run)
                variant = shape(recased[first])
                yield self.respell(reading.example, first, recased[first:last], variant, prior)

    def _predicted(self, reading: EncodedText) -> tuple[list[str], list[float]]:
        logits = self.head.eval()(_with_position(reading.features[self._encoder]))
        sure, cases = (part.tolist() for part in logits.softmax(1).max(1))
        return [
            _in_case(word, case, self.learned["forms"]) if shape(word) in _CASES else word
            for word, case in zip(reading.example.words, cases, strict=True)
        ], sure

    def _looked_up(self, reading: EncodedText) -> tuple[list[str], list[float]]:
        """A capital that the writer chose is evidence too, unless most words have one."""
        words = reading.example.words
        cased = [shape(word) for word in words if shape(word) in _CASES]
        careless = cased.count("lower") in (len(cased), 0) or cased.count("lower") < len(cased) / 4
        named = _NAMED * logit((1 - reading.belief.truth[:, 0]).clip(1e-3, 1 - 1e-3))
        opening = next((n for n, word in enumerate(words) if word[0].isalnum()), 0)
        forms, usual, evidence = {}, {}, {}
        for index, word in enumerate(words):
            if shape(word) in _CASES and _WORD.fullmatch(word):
                form, usual[index] = self._spelling(word.lower())
                is_shouted = word.isupper() and len(word) > _LONGEST_ACRONYM + 1
                capital = form if word.islower() or is_shouted else word
                forms[index] = capital, word.capitalize() if index == opening else word.lower()
                written = 0 if careless else -_WRITTEN if word.islower() else _WRITTEN
                evidence[index] = named[index] + written
        odds = {n: usual[n] + evidence[n] + _NAMED * _DOUBT for n in forms}

        def recased() -> list[str]:
            return [forms[n][int(odds[n] <= 0)] if n in forms else w for n, w in enumerate(words)]

        if self.context:
            doubtful = {n: forms[n] for n in forms if abs(odds[n]) < _UNSURE and n != opening}
            for n, (upper, lower) in self.context(recased(), doubtful).items():
                odds[n] = _CONTEXT * (upper - lower) + (1 - _CONTEXT) * usual[n] + evidence[n]
        return recased(), [float(expit(abs(odds.get(n, 0)))) for n in range(len(words))]

    def _spelling(self, word: str) -> tuple[str, float]:
        if known := self.learned["spellings"].get(word):
            return known
        if "-" in word.strip("-"):
            (first, odds), *rest = map(self._spelling, word.split("-"))
            return "-".join([first, *(f if o > 0 else f.lower() for f, o in rest)]), odds
        is_acronym = "." in word[:-1] or (len(word) <= _LONGEST_ACRONYM and not _VOWEL.search(word))
        return word.upper() if is_acronym else title(word), _UNKNOWN


def _spellings(vocabulary: Iterable[str]) -> dict[str, tuple[str, float]]:
    """Each word's usual form with a capital, and its log odds. Common words come first."""
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for rank, word in enumerate(vocabulary):
        weights[word.lower()][word] = 1 / (rank + 100)
    found = {}
    for word, forms in weights.items():
        lower = forms.pop(word, _RAREST)
        form = next(iter(forms), title(word))
        found[word] = form, math.log(forms.get(form, _RAREST) / lower)
    return found


def _in_case(word: str, case: int, forms: Mapping[str, str]) -> str:
    return (word.lower(), forms.get(word.lower()) or title(word), word.upper())[case]


def _with_position(vectors: torch.Tensor) -> torch.Tensor:
    """Mark the first two words, which a sentence or a quotation capitalises."""
    return torch.cat([vectors, torch.eye(len(vectors), 2, dtype=vectors.dtype)], 1)
