"""Cue words, which say what kind of thing a name is: the "Marg" of "Ambedkar Marg"."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import List

from more_itertools import interleave_longest, unique_everseen

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.values import Edit, Example, Span
from wsub_allennlp.modules.proposers.base import Candidate, EncodedText, Proposer, ProposerData
from wsub_allennlp.modules.proposers.rankers import LETTERS, Ranker, occurrences
from wsub_allennlp.modules.proposers.surface import title

_LEAST_NAMES = 3
_MOST_CUES, _MOST_OPTIONS, _TRIES = 6, 6, 3
_COMMON_WORDS, _ORDINARY_WORDS = 6000, 15000
_QUERIES_PER_TEXT, _LEAST_QUERIES = 0.25, 24

#: A lower-cased word, its slot by an entity, and that entity's label.
Cue = tuple[str, str, str]


@dataclass(frozen=True)
class _Mention:
    """A labelled entity on tokens `first:last`, with a cue at `index`."""

    example: Example
    span: Span
    first: int
    last: int
    index: int
    is_found: bool


@Proposer.register("wsub_cues")
class Cues(Proposer):
    """Translates a word that goes with many names, most of which the service misses.

    The replacements are auditioned on those names: first the cues with which the service finds
    that kind of entity, then common words from the `rankers`. The first `count` that work are
    offered, wherever the word has the same slot by a likely entity.
    """

    kind = "cues"
    task = "tagging"
    is_rough = True

    def __init__(self, rankers: List[Ranker], count: int = 2) -> None:
        super().__init__()
        self._rankers, self._count = rankers, count

    def check(self, has_source_text: bool) -> None:
        for ranker in self._rankers:
            ranker.check(has_source_text)

    def fit(self, data: ProposerData) -> None:
        cues = _cues(data)
        found = {cue: sum(one.is_found for one in some) for cue, some in cues.items()}
        known = sorted((c for c in cues if found[c] > len(cues[c]) / 2), key=lambda c: -found[c])
        ordinary = data.ordinary_words(_ORDINARY_WORDS)
        missed = [cue for cue in cues if cue not in known and cue[0] not in ordinary]
        missed = sorted(missed, key=lambda cue: found[cue] - len(cues[cue]))[:_MOST_CUES]
        guesses = self._guesses([word for word, _, _ in missed], data)
        room = max(_QUERIES_PER_TEXT * len(data.answered), _LEAST_QUERIES)
        for cue in missed:
            word, slot, label = cue
            trials = [one for one in cues[cue] if not one.is_found][:_TRIES]
            options = [other for other, *place in known if place == [slot, label]][:_TRIES]
            options = [*unique_everseen([*options, *guesses[word]])][:_MOST_OPTIONS]
            working: list[str] = []
            # The word itself goes first: if capitals alone mend its names, it is not at fault.
            for option in (word, *options):
                if room < len(trials) or len(working) == self._count or word in working:
                    break
                works, spent = _audition(trials, option, data)
                working, room = working + [option] * works, room - spent
            if working and word not in working:
                self.learned.setdefault(word, []).append((slot, label, working))

    def _guesses(self, words: Sequence[str], data: ProposerData) -> dict[str, list[str]]:
        """The rankers' best, in turns. A word that is usually capitalised may be a name."""
        common = [w for w in data.source.counts if w.islower() and w.isalpha() and w not in words]
        known = {word: data.source.counts[word] for word in common[:_COMMON_WORDS]}
        if not words or not known:
            return {word: [] for word in words}
        places = occurrences(data)
        found = {word: places[word] for word in words}
        best = [
            one.logits(found, known, data).topk(min(_MOST_OPTIONS, len(known))).indices.tolist()
            for one in self._rankers
        ]
        return {
            word: [common[column] for column in interleave_longest(*(one[row] for one in best))]
            for row, word in enumerate(found)
        }

    def propose(self, reading: EncodedText) -> Iterator[Candidate]:
        example = reading.example
        for first, last, label in reading.entities or ():
            sure = 1 - reading.belief.truth[first:last, 0].mean() / 2
            for slot, index in _slots(example, first, last).items():
                for *place, options in self.learned.get(example.words[index].lower(), ()):
                    if place == [slot, reading.labels[label]]:
                        start, end = min(first, index), max(last, index + 1)
                        for rank, option in enumerate(options):
                            edits = _edits(example, first, last, index, option)
                            prior = float(sure) - rank / 20
                            yield Candidate(start, end, edits, self.kind, f"rank {rank}", prior)


def _slots(example: Example, first: int, last: int) -> dict[str, int]:
    """A cue is the first or last word of a longer name, or a capitalised word beside a name."""
    words, beside = example.words, {"before": first - 1, "after": last}
    slots = {slot: n for slot, n in beside.items() if 0 <= n < len(words) and words[n].istitle()}
    slots |= {"first": first, "last": last - 1} if last - first > 1 else {}
    return {slot: index for slot, index in slots.items() if LETTERS.fullmatch(words[index])}


def _edits(example: Example, first: int, last: int, index: int, new: str) -> tuple[Edit, ...]:
    """A name in lower case gets its capitals too, as neither edit helps alone."""
    words = {n: example.words[n] for n in range(first, last)}
    words = {n: title(w) for n, w in words.items()} if "".join(words.values()).islower() else {}
    words[index] = new.upper() if example.words[index].isupper() else title(new)
    edits = (example.edit(n, n + 1, word) for n, word in sorted(words.items()))
    return tuple(edit for edit in edits if edit.old != edit.new)


def _cues(data: ProposerData) -> dict[Cue, list[_Mention]]:
    """One mention of each name. A word that is ever a whole name is no cue, as a surname is not."""
    mentions: dict[Cue, dict[str, _Mention]] = defaultdict(dict)
    for example, answer in data.answered:
        for span in example.entities or () if answer.error is None else ():
            tokens = enumerate(example.tokens)
            if inside := [n for n, (a, b) in tokens if span.start <= a and b <= span.end]:
                first, last = inside[0], inside[-1] + 1
                mention = _Mention(example, span, first, last, 0, span in (answer.entities or ()))
                for slot, index in _slots(example, first, last).items():
                    cue = example.words[index].lower(), slot, span.label
                    name = example.text[span.start : span.end].lower()
                    mentions[cue][name] = replace(mention, index=index)
    names = {e.text[s.start : s.end].lower() for e in data.examples for s in e.entities or ()}
    places = occurrences(data)

    def neighbours(word: str, slot: str) -> int:
        """The unlabelled text shows how many names a word goes with."""
        side = 1 if slot in ("before", "first") else -1
        return len({ws[n + side].lower() for ws, n in places[word] if 0 <= n + side < len(ws)})

    return {
        cue: [*some.values()]
        for cue, some in mentions.items()
        if len(some) > 1 and cue[0] not in names and neighbours(*cue[:2]) >= _LEAST_NAMES
    }


def _audition(trials: Sequence[_Mention], new: str, data: ProposerData) -> tuple[bool, int]:
    """Whether the service finds two of the names with this cue, and the queries that this took."""
    found = spent = 0
    for left, one in zip(range(len(trials), 0, -1), trials, strict=True):
        if found == 2 or found + left < 2:
            break
        rewrite = Rewrite(
            one.example.text, _edits(one.example, one.first, one.last, one.index, new)
        )
        (answer,) = data.ask([rewrite.sent])
        found += one.span in (rewrite.restore(answer).entities or ())
        spent += bool(rewrite.edits)
    return found == 2, spent
