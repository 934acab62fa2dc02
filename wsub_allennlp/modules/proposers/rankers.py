"""Ways to rank the source vocabulary as replacements for a word, for the lexicon and for cues."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import regex
import torch
import transformers
from allennlp.common import Registrable
from more_itertools import chunked
from torch.nn.functional import normalize

from wsub_allennlp.compat import with_special_tokens
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tokens import Words, printable
from wsub_allennlp.core.values import Example
from wsub_allennlp.modules.encoder import FrozenEncoder
from wsub_allennlp.modules.masked_words import scoring_only
from wsub_allennlp.modules.proposers.base import ProposerData
from wsub_allennlp.modules.transformer import FrozenTransformer
from wsub_allennlp.modules.vectors import whole_words

LETTERS = regex.compile(r"[\p{L}\p{M}]+")
# A lower-cased word, and each sentence and position where it occurs.
Occurrences = Mapping[str, Sequence[tuple[Words, int]]]


def occurrences(data: ProposerData) -> Occurrences:
    """Of every word of letters, in the labelled and unlabelled text."""
    places = defaultdict(list)
    for example in (*data.examples, *data.unlabelled):
        for index, word in enumerate(words := example.words):
            if LETTERS.fullmatch(word):
                places[word.lower()].append((words, index))
    return places


class Ranker(Registrable):
    def check(self, has_source_text: bool) -> None:
        """As `Proposer.check`."""

    def logits(
        self, found: Occurrences, known: Mapping[str, int], data: ProposerData
    ) -> torch.Tensor:
        """(found, known). `known` has lower-cased source words and their counts."""
        raise NotImplementedError

    def translations(
        self, words: Sequence[str], known: Sequence[str], data: ProposerData
    ) -> dict[str, str]:
        """For some of these words as they are written, a known one that surely means the same."""
        return {}


@Ranker.register("wsub_source_context")
class SourceContext(Ranker):
    """Samples words that the source text's bigrams expect between the word's neighbours."""

    def check(self, has_source_text: bool) -> None:
        if not has_source_text:
            raise InputError("wsub_source_context needs the trainer's `source` text.")

    def logits(
        self, found: Occurrences, known: Mapping[str, int], data: ProposerData
    ) -> torch.Tensor:
        columns = {word: column for column, word in enumerate(known)}
        beside: dict[tuple[int, str], Counter[int]] = defaultdict(Counter)  # (side, neighbour)
        for example in data.source_text:
            for left, right in pairwise(["", *map(str.lower, example.words), ""]):
                if right in columns:
                    beside[-1, left][columns[right]] += 1
                if left in columns:
                    beside[1, right][columns[left]] += 1
        unigram = torch.tensor(list(known.values())) / sum(known.values())
        # With Witten-Bell smoothing, P(word | neighbour) / P(word) is proportional to these lifts.
        lifts = {}
        for context, seen in beside.items():
            ids = torch.tensor(list(seen))
            lifts[context] = (
                ids,
                (torch.tensor(list(seen.values())) / (len(seen) * unigram[ids])).log1p(),
            )

        scores = unigram.log().repeat(len(found), 1)
        for row, places in zip(scores, found.values(), strict=True):
            contexts = Counter(
                (side, words[index + side].lower() if 0 <= index + side < len(words) else "")
                for words, index in places[:200]
                for side in (-1, 1)
            )
            for context, times in contexts.items():
                if context in lifts:
                    ids, lift = lifts[context]
                    row[ids] += times**0.5 * lift
        # The top of logits with Gumbel noise is a sample without replacement.
        return scores - torch.empty_like(scores).exponential_().log()


@Ranker.register("wsub_masked_lm")
class MaskedLanguageModel(Ranker):
    """Words that a masked language model expects in the word's place."""

    _REACH = 6  # Words of context on each side.

    def __init__(self, model_name: str = "distilbert/distilbert-base-uncased") -> None:
        self._model_name = model_name

    def check(self, has_source_text: bool) -> None:
        model = FrozenTransformer(self._model_name, transformers.AutoModelForMaskedLM)
        model.fetch()
        if model.tokenizer.mask_token is None:
            raise InputError(f"{self._model_name} is not a masked language model.")

    def logits(
        self, found: Occurrences, known: Mapping[str, int], data: ProposerData
    ) -> torch.Tensor:
        model = FrozenTransformer(self._model_name, transformers.AutoModelForMaskedLM)
        model.to(data.device)
        pieces, mask = whole_words(model), model.tokenizer.mask_token_id
        absent = torch.tensor([word not in pieces for word in known])

        masked = [
            (row, self._masked(model, words, index))
            for row, places in enumerate(found.values())
            for words, index in places[: max(3, min(len(places) // 10, 12))]
        ]
        scores = torch.zeros(len(found), len(known))
        with scoring_only(model.model, [pieces.get(word, 0) for word in known]):
            for chunk in chunked(masked, 128):
                for batch, result in model.run([sequence for _, sequence in chunk]):
                    for logits, index in zip(result.logits, batch, strict=True):
                        row, sequence = chunk[index]
                        scores[row] += logits[sequence.index(mask)].float().cpu()
        # Contexts are not independent evidence, so their sum is damped.
        return (scores / 2).masked_fill(absent, -1e9)

    def _masked(self, model: FrozenTransformer, words: Words, index: int) -> list[int]:
        sides = words[max(index - self._REACH, 0) : index], words[index + 1 :][: self._REACH]
        left, right = model.tokenizer(
            [printable(" ".join(side)) for side in sides],
            add_special_tokens=False,
            split_special_tokens=True,
        )["input_ids"]
        limit = model.max_length // 2 - 2
        middle = [*left[-limit:], model.tokenizer.mask_token_id, *right[:limit]]
        return with_special_tokens(model.tokenizer, middle)


@Ranker.register("wsub_multilingual")
class MultilingualNeighbours(Ranker):
    """The nearest words under a multilingual sentence encoder."""

    _SAME, _LEAST_LETTERS = 0.9, 4

    def __init__(
        self, model_name: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    ) -> None:
        self._model_name = model_name

    def check(self, has_source_text: bool) -> None:
        FrozenTransformer(self._model_name).fetch()

    def logits(
        self, found: Occurrences, known: Mapping[str, int], data: ProposerData
    ) -> torch.Tensor:
        return 25 * self._similarities([*found], [*known], data)

    def translations(
        self, words: Sequence[str], known: Sequence[str], data: ProposerData
    ) -> dict[str, str]:
        """A word of several pieces, or of few letters, is near to those that are spelled alike."""
        similarities, columns = self._similarities(words, known, data).max(1)
        pieces = FrozenTransformer(self._model_name).tokenizer.tokenize
        return {
            word: known[column]
            for word, near, column in zip(words, similarities, columns.tolist(), strict=True)
            if near >= self._SAME
            and len(pieces(word)) == 1
            and len(known[column]) >= self._LEAST_LETTERS
        }

    def _similarities(
        self, words: Sequence[str], known: Sequence[str], data: ProposerData
    ) -> torch.Tensor:
        encoder = FrozenEncoder(self._model_name).to(data.device)
        encoder.cached = True
        vectors = torch.cat(encoder([Example.from_words([w]) for w in (*words, *known)])).float()
        vectors = normalize(vectors - vectors.mean(0))
        return vectors[: len(words)] @ vectors[len(words) :].T
