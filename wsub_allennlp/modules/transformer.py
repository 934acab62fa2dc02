"""Run a frozen pretrained transformer quickly on texts of mixed length."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from wsub_allennlp.core.cache import file_sha256
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Example
from wsub_allennlp.modules.packed import can_pack, pack

PIECES_PER_BATCH = 2048
_SURROGATE = re.compile("[\ud800-\udfff]")
_MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")


def printable(text: str) -> str:
    """Tokenizers refuse lone surrogates. Swapping them one for one keeps the offsets."""
    return _SURROGATE.sub("\ufffd", text)


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def length_batches(lengths: Sequence[int], size: int = PIECES_PER_BATCH) -> Iterator[list[int]]:
    """Indices grouped by length, so that each padded batch holds about `size` items."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > size:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers warns at length about the layers and heads that are left unloaded on purpose."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def example_batches(examples: Sequence[Example]) -> Iterator[list[int]]:
    """`length_batches` of the examples that have any tokens."""
    filled = [index for index, example in enumerate(examples) if example.tokens]
    for batch in length_batches([len(examples[index].tokens) for index in filled]):
        yield [filled[position] for position in batch]


class FrozenTransformer:
    """A pretrained model that loads on first use. A text's output does not depend on its batch.

    It is not a `torch.nn.Module`, so its weights stay out of checkpoints and archives.
    `split_words` says that texts come as lists of words, and `dtype` overrides `fastest_dtype`.
    """

    def __init__(
        self,
        model_name: str,
        auto_class: Any = transformers.AutoModel,
        split_words: bool = True,
        dtype: torch.dtype | None = None,
    ) -> None:
        self.model_name = model_name
        self._auto_class = auto_class
        self._split_words = split_words
        self._dtype = dtype
        self._device = torch.device("cpu")

    @property
    def device(self) -> torch.device:
        return self._device

    @device.setter
    def device(self, device: torch.device) -> None:
        if device != self._device:
            self._device = device
            self.release()

    @property
    def dtype(self) -> torch.dtype:
        return self._dtype or fastest_dtype(self.device)

    @cached_property
    def config(self) -> Any:
        return self._load(transformers.AutoConfig)

    @cached_property
    def tokenizer(self) -> Any:
        options = {"add_prefix_space": True} if self._split_words else {}
        return self._load(transformers.AutoTokenizer, revision=self._commit, **options)

    @cached_property
    def model(self) -> Any:
        packed = can_pack(self.config)
        # Loading draws random numbers, and when it happens depends on what is cached.
        with torch.random.fork_rng(devices=[]), _quiet():
            model, report = self._load(
                self._auto_class,
                config=self.config,
                revision=self._commit,
                torch_dtype=torch.float32 if packed else self.dtype,
                attn_implementation="eager" if packed else None,
                output_loading_info=True,
            )
        # Encoders often come without the pooler, which their hidden states do not pass through.
        if missing := [key for key in report["missing_keys"] if "pooler." not in key]:
            raise InputError(
                f'"{self.model_name}" has no weights for {missing[0]}, so its output would be '
                f"random. Name a model that was trained as a {type(model).__name__}."
            )
        model.to(self.device).requires_grad_(False)
        if packed:
            pack(model, self.dtype)
        return model.eval()

    @cached_property
    def content(self) -> str:
        """The model's commit on the hub, or a hash of a local folder's files."""
        if not Path(self.model_name).is_dir():
            return f"{self.model_name}@{self._commit}"
        digest = hashlib.sha256()
        for path in sorted(Path(self.model_name).iterdir()):
            if path.suffix in _MODEL_FILES and path.is_file():
                digest.update(path.name.encode() + file_sha256(path))
        return digest.hexdigest()

    @property
    def max_length(self) -> int:
        positions = getattr(self.config, "max_position_embeddings", 512)
        reserved = 2 if "roberta" in self.config.model_type else 0
        return min(self.tokenizer.model_max_length, positions - reserved)

    @property
    def overlap(self) -> int:
        """How many pieces two neighbouring windows share."""
        return self.max_length // 8

    def windows(self, texts: list[str] | list[list[str]]) -> Any:
        """Tokenize into overlapping windows that the model can hold. "[SEP]" is ordinary text."""
        return self.tokenizer(
            [printable(one) if isinstance(one, str) else [*map(printable, one)] for one in texts],
            is_split_into_words=self._split_words,
            truncation=True,
            max_length=self.max_length,
            stride=self.overlap,
            return_overflowing_tokens=True,
            split_special_tokens=True,
        )

    def run(
        self, sequences: Sequence[list[int]], **options: Any
    ) -> Iterator[tuple[list[int], Any]]:
        """Yield the indices of each batch of piece ids, and the model's output for it."""
        # A model that cannot be packed reads one text at a time, or padding would change answers.
        size = PIECES_PER_BATCH if can_pack(self.config) else 0
        for batch in length_batches([len(ids) for ids in sequences], size):
            rows = [torch.tensor(sequences[index]) for index in batch]
            pad = torch.nn.utils.rnn.pad_sequence
            ids = pad(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
            mask = pad([torch.ones_like(row) for row in rows], batch_first=True)
            with torch.no_grad():
                output = self.model(
                    input_ids=ids.to(self.device), attention_mask=mask.to(self.device), **options
                )
            yield batch, output

    def release(self) -> None:
        """Free the weights. They load again if they are needed."""
        self.__dict__.pop("model", None)

    @property
    def _commit(self) -> str | None:
        return self.config._commit_hash

    def _load(self, auto_class: Any, **options: Any) -> Any:
        try:
            return auto_class.from_pretrained(self.model_name, trust_remote_code=False, **options)
        except (OSError, ValueError) as error:
            raise InputError(
                f'Cannot load "{self.model_name}". Name a model on the Hugging Face hub, or a '
                f"folder written by `save_pretrained`. transformers said: {error}"
            ) from error
