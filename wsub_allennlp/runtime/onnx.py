"""A small network in ONNX Runtime, which reads one text at a time."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.shapes import overlaps, piece_shapes
from wsub_allennlp.core.spaces import Classes, Scores, Spans
from wsub_allennlp.core.stored import Stored
from wsub_allennlp.core.tokens import printable
from wsub_allennlp.core.values import Example
from wsub_allennlp.runtime.reading import Atoms, Whole

MODEL, TOKENIZER, LABELS = "model.onnx", "tokenizer.json", "labels.json"
_SLOWER_FUSED = ["SkipLayerNormFusion"]  # On a processor it takes five times as long as its parts.


class Interface(Stored):
    """The labels, and how a text is cut into windows after its `lead`."""

    version: Literal[1] = 1
    task: Literal["tagging", "classification"]
    labels: list[str]
    lead: str
    max_length: int
    overlap: int
    dim: int


class OnnxScorer:
    """Its integers are scaled to each input, so a batch would change a text's answer.

    Texts are shared out among `OMP_NUM_THREADS` threads, or one for each core.
    """

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._interface = given = Interface.load(folder / LABELS)
        is_tagger = given.task == "tagging"
        self._reader = Atoms(Spans(given.labels)) if is_tagger else Whole(Classes(given.labels))
        self.space = self._reader.space
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            # From bytes, a model can name no other file to read.
            self._session = onnxruntime.InferenceSession(
                (folder / MODEL).read_bytes(), options, disabled_optimizers=_SLOWER_FUSED
            )
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        except Exception as error:  # Neither library has a narrower class.
            raise InputError(
                f"The model in {folder} is damaged. Export it again: {error}"
            ) from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(given.max_length, stride=given.overlap)
        self._tokenizer.encode_special_tokens = True
        threads = os.environ.get("OMP_NUM_THREADS", "")
        self._pool = ThreadPoolExecutor(
            int(threads) if threads.isdecimal() and int(threads) else os.cpu_count()
        )

    def scores(self, examples: Sequence[Example]) -> list[Scores]:
        return self._reader.scores(examples, lambda parts: [*self._pool.map(self._logits, parts)])

    def _logits(self, part: Example) -> np.ndarray:
        """Each unit's vector is the mean of its pieces', which is summed window by window."""
        lead, units = self._interface.lead, len(part.tokens)
        first = self._tokenizer.encode(printable(lead + part.text))
        windows = [first, *first.overflowing]
        offsets = [
            (np.array(one.offsets, int).reshape(-1, 2) - len(lead)).clip(0) for one in windows
        ]
        touching = [overlaps(one, part.tokens) for one in offsets]
        counts = sum(np.bincount(tokens, minlength=units) for _, tokens in touching)
        inputs = {
            "surfaces": self._reader.inputs(part).astype(np.float32),
            "earlier": np.zeros((units, self._interface.dim), np.float32),
        }
        for window, places, (pieces, tokens) in zip(windows, offsets, touching, strict=True):
            pooling = np.zeros((units, len(places)), np.float32)
            pooling[tokens, pieces] = 1 / np.asarray(counts)[tokens]
            own = {"ids": np.array(window.ids), "shapes": piece_shapes(part.text, places)}
            logits, inputs["earlier"] = self._session.run(None, inputs | own | {"pooling": pooling})
        return logits
