"""The `hf:` service: a Hugging Face token or sequence classifier that runs on this machine."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import regex
import torch
import transformers

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tags import OUTSIDE, spans_from_tags
from wsub_allennlp.core.tokens import Offsets
from wsub_allennlp.core.values import Answer
from wsub_allennlp.modules.transformer import FrozenTransformer
from wsub_allennlp.services.base import TAGGING, Service

# Raise this when a change here alters answers, so that cached ones are not reused.
_VERSION = 1
_PUNCTUATION = regex.compile(r"\p{P}")


class _Window(NamedTuple):
    encoding: Any
    logits: torch.Tensor  # (pieces, labels) for tagging, else (labels,)


class HuggingFaceService(Service):
    """`model_name` is a model on the hub or a local folder. Its weights load on first use.

    `precision` "auto" is bfloat16 where the processor has it, else float32.
    """

    batch_size = 512
    #: Whether a classifier has one logit, for yes against no.
    _is_binary = False

    def __init__(
        self, task: str, model_name: str, precision: Literal["auto", "float32", "bfloat16"] = "auto"
    ) -> None:
        super().__init__(task)
        head = "ForTokenClassification" if task == TAGGING else "ForSequenceClassification"
        self._transformer = FrozenTransformer(
            model_name,
            getattr(transformers, f"AutoModel{head}"),
            split_words=False,
            dtype=None if precision == "auto" else getattr(torch, precision),
        )
        config = self._transformer.config
        # transformers would add a random head to any other model, and it would answer.
        if config.architectures and not any(name.endswith(head) for name in config.architectures):
            raise InputError(
                f'"{model_name}" is a {config.architectures[0]}, which cannot do {task}. '
                f"Name a model whose architecture ends in {head}."
            )
        self._labels = [config.id2label[index] for index in range(config.num_labels)]
        if task == TAGGING:
            self._labels = [_as_tag(label) for label in self._labels]
            return
        if config.problem_type == "regression":
            raise InputError(f'"{model_name}" gives a number, not a class. Name a classifier.')
        self._is_binary = len(self._labels) == 1
        if self._is_binary:
            (name,) = self._labels
            self._labels = ["LABEL_0", "LABEL_1"] if name == "LABEL_0" else [f"not {name}", name]
        self.label_map = {label: label.lower() for label in self._labels}

    def identity(self) -> dict[str, Any]:
        return {
            "type": "hf",
            "model": self._transformer.content,
            "precision": str(self._transformer.dtype).removeprefix("torch."),
            "version": _VERSION + self._is_binary,
        }

    def answer(self, texts: Sequence[str]) -> list[Answer]:
        if not texts:
            return []
        decode = self._entities if self.task == TAGGING else self._label
        return list(map(decode, texts, self._read(texts), strict=True))

    def close(self) -> None:
        self._transformer.release()

    def _read(self, texts: Sequence[str]) -> Iterator[list[_Window]]:
        """Each text's windows, in order."""
        encoded = self._transformer.windows(list(texts))
        logits: dict[int, torch.Tensor] = {}
        for batch, output in self._transformer.run(encoded["input_ids"]):
            logits.update(zip(batch, output.logits.float(), strict=True))
        owners = encoded["overflow_to_sample_mapping"]
        for _, indices in groupby(range(len(owners)), key=owners.__getitem__):
            yield [_Window(encoded[index], logits[index]) for index in indices]

    def _label(self, text: str, windows: list[_Window]) -> Answer:
        """The label of the windows' mean logits, weighted by their lengths."""
        total = sum(len(window.encoding) for window in windows)
        weighted = [window.logits * (len(window.encoding) / total) for window in windows]
        logits = torch.nn.functional.pad(torch.stack(weighted).sum(0), (int(self._is_binary), 0))
        confidence, label = logits.softmax(0).max(0)
        return Answer(label=self._labels[int(label)], confidence=float(confidence))

    def _entities(self, text: str, windows: list[_Window]) -> Answer:
        """Each word takes the tag of its first piece."""
        words: list[Offsets] = []
        tags: list[str] = []
        open_word = None
        for word, (start, end), label in self._pieces(windows):
            piece = text[start:end]
            if not piece.strip():
                continue
            # SentencePiece calls "Lyon," one word, so punctuation also ends one.
            punctuation = _PUNCTUATION.match(piece.lstrip())
            if word == open_word and not punctuation:
                words[-1] = (words[-1][0], end)
            else:
                words.append((end - len(piece.lstrip()), end))
                tags.append(self._labels[label])
            open_word = None if punctuation else word
        return Answer(entities=spans_from_tags(words, tags))

    def _pieces(self, windows: list[_Window]) -> Iterator[tuple[int, Offsets, int]]:
        """Each piece's word, offsets and label, from the window that gives it most context."""
        overlap = self._transformer.overlap
        for index, (encoding, logits) in enumerate(windows):
            labels = logits[: len(encoding)].argmax(-1).tolist()
            rows = zip(encoding.word_ids, encoding.offsets, labels, strict=True)
            pieces = [row for row in rows if row[0] is not None]
            first = overlap // 2 if index else 0
            shared = overlap - overlap // 2 if index < len(windows) - 1 else 0
            yield from pieces[first : len(pieces) - shared]


def _as_tag(label: str) -> str:
    """Some models give bare types, such as "PER"."""
    return label if label == OUTSIDE or label[1:2] == "-" else f"I-{label}"
