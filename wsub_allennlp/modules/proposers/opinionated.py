"""Edits that carry the policy's own opinion through the service. They do not keep the meaning."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Dict, List, Optional

import numpy as np
import torch
from more_itertools import divide
from scipy.stats import beta

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.tags import OUTSIDE
from wsub_allennlp.core.values import Edit, Example, Span
from wsub_allennlp.modules.proposers.base import Candidate, EncodedText, Proposer, ProposerData

TYPICAL_NAMES = {
    "PER": ["John Smith", "Bill Clinton"],
    "LOC": ["London", "Germany"],
    "ORG": ["Microsoft Corp", "Reuters", "NATO"],
    "MISC": ["Olympics", "World Cup", "German"],
}
POLAR_WORDS = {
    "positive": ["excellent", "wonderful", "great", "perfect"],
    "negative": ["terrible", "awful", "worst", "useless"],
}
_AUDITION_ROUNDS = 4


@Proposer.register("wsub_stand_in")
class StandIn(Proposer):
    """Swaps a likely entity for a name that the service finds, and hides a likely false alarm.

    The names are auditioned. Those of `names`, and those that the service found most often in the
    training texts, take the place of gold entities in up to `audition` queries, chosen by Thompson
    sampling. Each type keeps the `count` that the service most surely returns.
    """

    kind = "stand_in"
    task = "tagging"
    keeps_meaning = False

    def __init__(
        self, names: Optional[Dict[str, List[str]]] = None, count: int = 2, audition: int = 600
    ) -> None:
        super().__init__()
        self._names = TYPICAL_NAMES if names is None else names
        self._count = count
        self._audition = audition

    def fit(self, data: ProposerData) -> None:
        # For each type and name: one more than the times that it was found, and that it was not.
        records = {
            label: {name: [1.0, 1.0] for name in self._applicants(label, data)}
            for label in data.labels[1:]
        }
        stages = [example for example, _ in data.answered if example.entities]
        rng = np.random.default_rng(torch.initial_seed())
        for batch in divide(_AUDITION_ROUNDS, stages[: self._audition]):
            casts = [(one, _cast(one, records, rng)) for one in batch]
            rewrites = [Rewrite(one.text, cast.values()) for one, cast in casts]
            answers = data.ask([rewrite.sent for rewrite in rewrites])
            for (_, cast), rewrite, answer in zip(casts, rewrites, answers, strict=True):
                if (found := rewrite.restore(answer).entities) is not None:
                    for span, edit in cast.items():
                        records[span.label][edit.new][span not in found] += 1
        for label, names in records.items():
            sureness = {name: beta.ppf(0.2, *record) for name, record in names.items()}
            self.learned[label] = sorted(names, key=lambda name: -sureness[name])[: self._count]

    def _applicants(self, label: str, data: ProposerData) -> list[str]:
        found = Counter(
            example.text[span.start : span.end]
            for example, answer in data.answered
            for span in answer.entities or ()
            if span.label == label and span in (example.entities or ())
        )
        names = [*self._names.get(label, ()), *(name for name, _ in found.most_common(3))]
        return names

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        example, belief = reading.example, reading.belief
        for first, last, index in reading.entities or ():
            label, prior = reading.labels[index], belief.truth[first:last, index].mean()
            for name in self.learned[label]:
                yield self.swap(example, first, last, name, name, prior, label)
        alarms = belief.truth[:, 0] * (1 - belief.service[:, 0])
        for index, alarm in enumerate(alarms):
            named = not example.words[index].islower() and example.words[index][0].isalpha()
            if alarm > 0.03 or (named and 0.3 < belief.truth[index, 0] < 0.98):
                yield self.swap(example, index, index + 1, "something", "hide", alarm, OUTSIDE)


def _cast(
    example: Example, records: Mapping[str, Mapping[str, list[float]]], rng: np.random.Generator
) -> dict[Span, Edit]:
    """A name for each gold entity, drawn as often as it is likely to be the surest."""
    cast, free = {}, 0
    for span in example.entities or ():
        names = records.get(span.label)
        if names and span.start >= free:
            name = list(names)[np.argmax(rng.beta(*np.array(list(names.values())).T))]
            cast[span] = Edit(span.start, span.end, example.text[span.start : span.end], name)
            free = span.end
    return cast


@Proposer.register("wsub_polar")
class PolarWords(Proposer):
    """Says the policy's likely label in words whose polarity the service knows.

    It adds them to the text, or swaps one in for a word that marks the label in the target alone.
    The words are those of `words`, and the most telling of the training texts, that the service
    gives the label on their own.
    """

    kind = "polar"
    task = "classification"
    keeps_meaning = False

    def __init__(self, words: Optional[Dict[str, List[str]]] = None) -> None:
        super().__init__()
        self._words = POLAR_WORDS if words is None else words

    def fit(self, data: ProposerData) -> None:
        for label in data.labels:
            telling = _telling_words(data, label)[:12]
            words = list(dict.fromkeys([*self._words.get(label, ()), *telling]))
            answers = dict(zip(words, data.ask(words), strict=True))
            known = [word for word in words if answers[word].label == label]
            known.sort(key=lambda word: -round(answers[word].confidence or 1, 2))
            unknown = [word for word in telling if word not in known[:4]]
            self.learned[label] = {"cues": known[:4], "markers": unknown}

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        example = reading.example
        size, ending = len(example.tokens), example.tokens[-1][1]
        stops = [
            end
            for word, (_, end) in zip(example.words, example.tokens, strict=True)
            if word in ".!?"
        ]
        for label, prior in zip(reading.labels, reading.belief.truth[0].tolist(), strict=False):
            cues, markers = self.learned[label]["cues"], self.learned[label]["markers"]
            if not cues or prior < 0.2:
                continue
            phrase = ", ".join(cues).capitalize() + "."
            places = {"throughout": sorted({0, *stops, ending}), "end": [ending]}
            for variant, offsets in places.items():
                edits = tuple(
                    Edit(at, at, "", f" {phrase}" if at else f"{phrase} ") for at in offsets
                )
                yield Candidate(0, size, edits, self.kind, variant, prior, label)
            for index, word in enumerate(example.words):
                if word in markers:
                    yield self.swap(example, index, index + 1, cues[0], "word", prior, label)


def _telling_words(data: ProposerData, label: str) -> list[str]:
    """Words by their smoothed log odds of being in a text with this label."""
    inside: Counter[str] = Counter()
    outside: Counter[str] = Counter()
    for example in data.examples:
        words = sorted({word.lower() for word in example.words if word.isalpha()})
        (inside if example.label == label else outside).update(words)
    share = sum(example.label == label for example in data.examples) / len(data.examples)

    def odds(word: str) -> float:
        return math.log((inside[word] + 6 * share) / (outside[word] + 6 * (1 - share) + 1e-9))

    return sorted((word for word in inside if inside[word] > 1), key=odds, reverse=True)
