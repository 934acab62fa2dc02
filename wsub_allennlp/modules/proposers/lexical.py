"""Source words for the target's unfamiliar common words: translations, slang and shorthand.

Each proposer ranks the source words for a target word once, from all of its occurrences, so
prediction is a look-up. Names are left alone, since another name would not keep the meaning.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import torch
import transformers
from more_itertools import chunked
from torch.nn.functional import normalize

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.modules.features import WordFeatures, Words
from wsub_allennlp.modules.proposers.base import Candidate, Material, Proposer, Reading
from wsub_allennlp.modules.proposers.surface import title
from wsub_allennlp.modules.transformer import FrozenTransformer
from wsub_allennlp.modules.vectors import whole_words

Occurrences = Mapping[str, Sequence[tuple[Words, int]]]


class Lexicon(Proposer):
    """Offers `count` source words for each of the `size` commonest unfamiliar words."""

    def __init__(self, count: int = 2, size: int = 500) -> None:
        super().__init__()
        self._count = count
        self._size = size

    def _scores(self, found: Occurrences, known: list[str], material: Material) -> torch.Tensor:
        """(found, known) logits."""
        raise NotImplementedError

    def fit(self, material: Material) -> None:
        found = _unfamiliar(material, self._size)
        known = [w for w in material.source.counts if w.isalpha() and w.islower() and w not in found]
        known = known[:5000]
        if not found or not known:
            return
        best = self._scores(found, known, material).softmax(1).topk(min(self._count, len(known)))
        self.learned = {
            word: [(known[column], p) for p, column in zip(priors, columns, strict=True) if p > 0]
            for word, priors, columns in zip(found, *(part.tolist() for part in best), strict=True)
        }

    def propose(self, reading: Reading) -> Iterator[Candidate]:
        for index, word in enumerate(reading.example.words):
            for rank, (new, prior) in enumerate(self.learned.get(word.lower(), ())):
                cased = new if word.islower() else title(new) if word.istitle() else new.upper()
                yield self.swap(reading.example, index, index + 1, cased, f"rank {rank}", prior)


def _unfamiliar(material: Material, size: int) -> Occurrences:
    """Repeated words, mostly in lower case, that are far rarer in the source than in the target."""
    places: dict[str, list[tuple[Words, int]]] = defaultdict(list)
    for example in material.examples:
        for index, word in enumerate(example.words):
            if word.isalpha():
                places[word.lower()].append((example.words, index))
    source: Counter[str] = Counter()
    for word, count in material.source.counts.items():
        source[word.lower()] += count
    # Without source text there are no frequencies, only a list of known words.
    scale = source.total() / max(sum(map(len, places.values())), 1) if material.source_text else 0
    found = [
        word
        for word, at in places.items()
        if len(at) > 1
        and (not source[word] or len(at) * scale > 5 * source[word])
        and 4 * sum(words[index].islower() or words[index].isupper() for words, index in at) > len(at)
    ]
    return {word: places[word] for word in sorted(found, key=lambda w: -len(places[w]))[:size]}


@Proposer.register("wsub_source_context")
class SourceContext(Lexicon):
    """Samples words that the source text's bigrams expect between the word's neighbours."""

    kind = "source_context"

    def _scores(self, found: Occurrences, known: list[str], material: Material) -> torch.Tensor:
        if not material.source_text:
            raise InputError("wsub_source_context needs the trainer's `source` text.")
        columns = {word: column for column, word in enumerate(known)}
        beside: dict[tuple[int, str], Counter[int]] = defaultdict(Counter)  # (side, neighbour)
        for example in material.source_text:
            for left, right in pairwise(["", *map(str.lower, example.words), ""]):
                if right in columns:
                    beside[-1, left][columns[right]] += 1
                if left in columns:
                    beside[1, right][columns[left]] += 1
        counts = torch.tensor([float(material.source.counts[word]) for word in known])
        unigram = counts / counts.sum()

        scores = unigram.log().repeat(len(found), 1)
        for row, places in zip(scores, found.values(), strict=True):
            contexts = Counter(
                (side, words[index + side].lower() if 0 <= index + side < len(words) else "")
                for words, index in places[:200]
                for side in (-1, 1)
            )
            for context, times in contexts.items():
                if seen := beside.get(context):
                    # Witten-Bell smoothing makes P(word | neighbour) / P(word) proportional to this.
                    ids = torch.tensor(list(seen))
                    lift = torch.tensor(list(seen.values())) / (len(seen) * unigram[ids])
                    row[ids] += times**0.5 * lift.log1p()
        # The top of logits with Gumbel noise is a sample without replacement.
        return scores - torch.empty_like(scores).exponential_().log()


@Proposer.register("wsub_masked_lm")
class MaskedLanguageModel(Lexicon):
    """Words that a masked language model expects in the word's place."""

    kind = "masked_lm"

    def __init__(
        self, model_name: str = "google-bert/bert-base-uncased", count: int = 2, size: int = 500
    ) -> None:
        super().__init__(count, size)
        self._model_name = model_name

    def _scores(self, found: Occurrences, known: list[str], material: Material) -> torch.Tensor:
        model = FrozenTransformer(self._model_name, transformers.AutoModelForMaskedLM)
        tokenizer, pieces = model.tokenizer, whole_words(model)
        sequences, owners = [], []
        for owner, places in enumerate(found.values()):
            for words, index in places[:3]:
                before, after = words[max(index - 6, 0) : index], words[index + 1 : index + 7]
                left, right = (
                    tokenizer.encode(" " + " ".join(side), add_special_tokens=False, split_special_tokens=True)
                    for side in (before, after)
                )
                reach = model.max_length // 2 - 2
                middle = [*left[-reach:], tokenizer.mask_token_id, *right[:reach]]
                sequences.append(tokenizer.build_inputs_with_special_tokens(middle))
                owners.append(owner)

        ids = torch.tensor([pieces.get(word, 0) for word in known])
        scores = torch.zeros(len(found), len(known))
        # Logits over the whole vocabulary are large, so few sentences go at a time.
        for rows in chunked(range(len(sequences)), 32):
          for batch, output in model.run([sequences[row] for row in rows]):
            for logits, row in zip(output.logits, (rows[i] for i in batch), strict=True):
                at_mask = logits[sequences[row].index(tokenizer.mask_token_id)]
                scores[owners[row]] += at_mask.float().log_softmax(0)[ids]
        return scores.masked_fill(torch.tensor([word not in pieces for word in known]), -1e9)


@Proposer.register("wsub_multilingual")
class MultilingualNeighbours(Lexicon):
    """The nearest source words under a multilingual sentence encoder."""

    kind = "multilingual"

    def __init__(
        self,
        model_name: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        count: int = 2,
        size: int = 500,
    ) -> None:
        super().__init__(count, size)
        self._model_name = model_name

    def _scores(self, found: Occurrences, known: list[str], material: Material) -> torch.Tensor:
        words = [(word,) for word in [*found, *known]]
        vectors = torch.cat(WordFeatures(self._model_name)(words, remember=True)).float()
        vectors = normalize(vectors - vectors.mean(0))
        # A common word is the likelier translation, and the one that the service knows best.
        common = torch.tensor([float(material.source.counts[word]) for word in known]).log()
        return 20 * vectors[: len(found)] @ vectors[len(found) :].T + 0.5 * common
