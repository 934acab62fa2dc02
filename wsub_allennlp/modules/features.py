"""One vector per word from a frozen transformer, computed once for each text."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import List, Optional

import lmdb
import torch
from allennlp.common import FromParams

from wsub_allennlp.core.cache import cache_folder
from wsub_allennlp.modules.transformer import FrozenTransformer

Words = Sequence[str]

TEXTS_AT_ONCE = 256

_REMEMBERING = ContextVar("remembering", default=False)
_SHARED: ContextVar[Optional[dict[tuple, torch.Tensor]]] = ContextVar("shared", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Send all features through the cache meanwhile. Training does; prediction does not."""
    token = _REMEMBERING.set(True)
    try:
        yield
    finally:
        _REMEMBERING.reset(token)


@contextmanager
def sharing() -> Iterator[None]:
    """Hold features in memory meanwhile, so that models on the same encoder run it once."""
    token = _SHARED.set({})
    try:
        yield
    finally:
        _SHARED.reset(token)


class WordFeatures(FromParams):
    """Hidden states, averaged over `layers` and over each word's pieces.

    Layers above the highest one asked for are never run; with no `layers`, the last is used. Texts
    longer than the model's limit are read in overlapping windows.
    """

    def __init__(self, model_name: str, layers: Optional[List[int]] = None) -> None:
        self.transformer = FrozenTransformer(model_name)
        config = self.transformer.config
        depth = config.num_hidden_layers
        self.layers = [min(layer, depth) for layer in layers or [depth]]
        config.num_hidden_layers = max(self.layers)
        self.dim = config.hidden_size

    def __call__(self, sentences: Sequence[Words]) -> list[torch.Tensor]:
        """A float16 (words, dim) tensor for each sentence.

        While `remembering`, vectors are read from and written to the memory-mapped feature cache.
        """
        if not _REMEMBERING.get():
            return self._shared(sentences)
        # The map size is address space, not disk. Closing the store frees the pages that were read.
        folder = str(cache_folder("features"))
        with lmdb.open(folder, 2**38, mode=0o600, metasync=False) as store:
            return self._through(store, sentences)

    def _shared(self, sentences: Sequence[Words]) -> list[torch.Tensor]:
        if (held := _SHARED.get()) is None:
            return self._encode(sentences)
        name = f"{self.transformer.model_name} {self.layers}"
        keys = [(name, tuple(words)) for words in sentences]
        missing = [key for key in dict.fromkeys(keys) if key not in held]
        held.update(zip(missing, self._encode([key[-1] for key in missing]), strict=True))
        return [held[key] for key in keys]

    def _through(self, store: lmdb.Environment, sentences: Sequence[Words]) -> list[torch.Tensor]:
        keys = [self._key(words) for words in sentences]
        with store.begin(buffers=True) as reader:
            missing = {k: w for k, w in zip(keys, sentences, strict=True) if reader.get(k) is None}
        pending = sorted(missing, key=lambda key: len(missing[key]))
        for start in range(0, len(pending), TEXTS_AT_ONCE):
            chunk = pending[start : start + TEXTS_AT_ONCE]
            encoded = self._encode([missing[key] for key in chunk])
            with store.begin(write=True) as writer:
                for key, vectors in zip(chunk, encoded, strict=True):
                    writer.put(key, vectors.numpy().tobytes())
        with store.begin(buffers=True) as reader:
            return [self._from_bytes(reader.get(key)) for key in keys]

    def _from_bytes(self, data: memoryview | None) -> torch.Tensor:
        if not data:
            return torch.zeros(0, self.dim, dtype=torch.float16)
        return torch.frombuffer(bytearray(data), dtype=torch.float16).view(-1, self.dim)

    def _key(self, words: Words) -> bytes:
        parts = [self.transformer.content, str(self.transformer.dtype), self.layers, words]
        return hashlib.sha256(json.dumps(parts).encode()).digest()

    def _encode(self, sentences: Sequence[Words]) -> list[torch.Tensor]:
        vectors = [torch.zeros(len(words), self.dim) for words in sentences]
        pieces = [torch.zeros(len(words), 1) for words in sentences]
        filled = [index for index, words in enumerate(sentences) if words]
        if filled:
            windows = self.transformer.windows([list(sentences[index]) for index in filled])
            owners = [filled[index] for index in windows["overflow_to_sample_mapping"]]
            outputs = self.transformer.run(windows["input_ids"], output_hidden_states=True)
            for batch, output in outputs:
                states = (
                    torch.stack([output.hidden_states[n].float() for n in self.layers])
                    .mean(0)
                    .cpu()
                )
                for row, window in zip(states, batch, strict=True):
                    words = torch.tensor([-1 if w is None else w for w in windows.word_ids(window)])
                    real = words >= 0
                    vectors[owners[window]].index_add_(0, words[real], row[: len(words)][real])
                    pieces[owners[window]].index_add_(
                        0, words[real], torch.ones(len(words), 1)[real]
                    )
        return [(v / n.clamp(min=1)).half() for v, n in zip(vectors, pieces, strict=True)]
