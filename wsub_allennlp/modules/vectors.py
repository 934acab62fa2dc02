"""Pretrained word vectors for the tagger: a GloVe file, or a transformer's input embeddings."""

import hashlib
from collections.abc import Sequence
from typing import Any, Optional

import torch
from allennlp.data import Vocabulary
from allennlp.modules.token_embedders import Embedding, TokenEmbedder

from wsub_allennlp.core.cache import cache_folder, replacing
from wsub_allennlp.data.locations import resolve
from wsub_allennlp.modules.transformer import FrozenTransformer

TRANSFORMER_DIM = 200
_SPREAD = 0.5


def principal_components(vectors: torch.Tensor, dim: int) -> torch.Tensor:
    """The rows, centred, on their `dim` strongest directions; zeros fill any that are missing."""
    centred = vectors.float() - vectors.float().mean(0)
    _, directions = torch.linalg.eigh(centred.T @ centred)
    reduced = centred @ directions.flip(1)[:, :dim]
    return torch.nn.functional.pad(reduced, (0, dim - reduced.size(1)))


def whole_words(transformer: FrozenTransformer) -> dict[str, int]:
    """The words that are a single piece to the transformer, with their ids."""
    tokenizer = transformer.tokenizer
    words = [text.strip() for text in tokenizer.batch_decode([[i] for i in range(len(tokenizer))])]
    pieces = tokenizer([[w] for w in words], is_split_into_words=True, add_special_tokens=False)
    special = set(tokenizer.all_special_ids)
    return {
        word: index
        for index, (word, ids) in enumerate(zip(words, pieces["input_ids"], strict=True))
        if word and ids == [index] and index not in special
    }


def _like_glove(embeddings: torch.Tensor) -> torch.Tensor:
    table = principal_components(embeddings, TRANSFORMER_DIM)
    return _SPREAD * table / table.std()


def from_pieces(model_name: str, words: Sequence[str]) -> torch.Tensor:
    """A vector for every word, as a large file has: its pieces' sum, at the length of one."""
    transformer = FrozenTransformer(model_name)
    table = _like_glove(transformer.model.get_input_embeddings().weight)
    split = [[word] for word in words]
    pieces = transformer.tokenizer(split, is_split_into_words=True, add_special_tokens=False)
    return torch.stack([table[ids].sum(0) / max(len(ids), 1) ** 0.5 for ids in pieces["input_ids"]])


def vectors_file(name: str) -> str:
    """The path of a data file in GloVe's format; `hf:MODEL` is exported to one on first use."""
    if not name.startswith("hf:"):
        return str(resolve(name))
    path = cache_folder("vectors") / f"{hashlib.sha256(name.encode()).hexdigest()}.txt"
    if not path.exists():
        transformer = FrozenTransformer(name.removeprefix("hf:"))
        words = whole_words(transformer)
        table = transformer.model.get_input_embeddings().weight[list(words.values())]
        with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
            for word, row in zip(words, _like_glove(table).tolist(), strict=True):
                print(word, *(f"{value:.4f}" for value in row), file=file)
    return str(path)


@TokenEmbedder.register("wsub_embedding")
class WordEmbedding(Embedding):
    """An embedding that starts from `pretrained_file`, and learns a vector for unknown words.

    In training, each word is hidden as unknown with probability `word_dropout`.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int,
        pretrained_file: Optional[str] = None,
        word_dropout: float = 0.0,
    ) -> None:
        path: Any = pretrained_file and vectors_file(pretrained_file)
        super().__init__(embedding_dim=embedding_dim, pretrained_file=path, vocab=vocab)
        self._word_dropout = word_dropout
        self._unknown = vocab.get_token_index(vocab._oov_token)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        if self.training:
            hidden = torch.rand(tokens.shape, device=tokens.device) < self._word_dropout
            tokens = tokens.masked_fill(hidden, self._unknown)
        return super().forward(tokens)


@TokenEmbedder.register("wsub_restricted_embedding")
class RestrictedEmbedding(Embedding):
    """Frozen vectors for every word, from `hf:MODEL`, so that training meets no unknown one.

    After training, only the `known_words` commonest keep theirs.
    """

    def __init__(
        self, vocab: Vocabulary, known_words: int, pretrained_file: Optional[str] = None
    ) -> None:
        words = [*vocab.get_token_to_index_vocabulary()]
        weight: Any = pretrained_file and from_pieces(pretrained_file.removeprefix("hf:"), words)
        super().__init__(TRANSFORMER_DIM, len(words), weight=weight, trainable=False)
        # The vocabulary lists words by frequency, after the unknown one.
        self._unknown = vocab.get_token_index(vocab._oov_token)
        self._last = self._unknown + known_words

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        if not self.training:
            tokens = tokens.masked_fill(tokens > self._last, self._unknown)
        return super().forward(tokens)
