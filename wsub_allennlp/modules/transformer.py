"""Run a frozen pretrained transformer quickly on texts of mixed length."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
import transformers
from transformers.utils import CONFIG_NAME, cached_file

from wsub_allennlp.core.batches import PIECES_PER_BATCH, length_batches
from wsub_allennlp.core.cache import file_sha256
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tokens import printable
from wsub_allennlp.core.values import Example
from wsub_allennlp.modules.packed import can_pack, hidden_states, pack

_MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")
# Two of these models' positions are not for pieces.
_COUNTING_FROM_PADDING = ("roberta", "camembert", "mpnet", "longformer", "data2vec", "xmod", "luke")
_MODELS: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_SHARING = threading.Lock()


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """For training, in the `fastest_dtype`."""
    return torch.autocast(device.type, torch.bfloat16, fastest_dtype(device) != torch.float32)


@contextmanager
def quietly() -> Iterator[None]:
    """transformers warns at length about the layers and heads that are left unloaded on purpose."""
    verbosity = transformers.logging.get_verbosity()
    bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if bars:
            transformers.logging.enable_progress_bar()


def example_batches(examples: Sequence[Example]) -> Iterator[list[int]]:
    """`length_batches` of the examples that have any tokens."""
    filled = [index for index, example in enumerate(examples) if example.tokens]
    for batch in length_batches([len(examples[index].tokens) for index in filled]):
        yield [filled[position] for position in batch]


class FrozenTransformer(torch.nn.Module):
    """A pretrained model that loads on first use. A text's output does not depend on its batch.

    Checkpoints and archives hold its revision, and not its weights. Only the lowest `depth` layers
    are loaded. `split_words` says that texts come as lists of words, and `dtype` overrides
    `fastest_dtype`.
    """

    _anchor: torch.Tensor

    def __init__(
        self,
        model_name: str,
        auto_class: Any = transformers.AutoModel,
        split_words: bool = True,
        dtype: torch.dtype | None = None,
        revision: str | None = None,
        depth: int | None = None,
    ) -> None:
        super().__init__()
        self.model_name = model_name
        self._auto_class = auto_class
        self._split_words = split_words
        self._dtype = dtype
        self._asked_revision = revision
        self._depth = depth
        self._held: list[Any] = []  # In a list, the weights are no submodule.
        self.register_buffer("_anchor", torch.zeros(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    @property
    def dtype(self) -> torch.dtype:
        return self._dtype or fastest_dtype(self.device)

    @cached_property
    def revision(self) -> str:
        """The model's commit on the hub, or a hash of a local folder's files."""
        if not self._is_local:
            with self._loading():
                config = cached_file(self.model_name, CONFIG_NAME, revision=self._asked_revision)
            return Path(config or "").parent.name
        digest = hashlib.sha256()
        for path in sorted(Path(self.model_name).iterdir()):
            if path.suffix in _MODEL_FILES and path.is_file():
                digest.update(path.name.encode() + file_sha256(path))
        return digest.hexdigest()

    @property
    def content(self) -> str:
        """What its output depends on, for the keys of caches."""
        return self.revision if self._is_local else f"{self.model_name}@{self.revision}"

    @cached_property
    def config(self) -> Any:
        config = self.load(transformers.AutoConfig)
        if self._depth is not None and can_pack(config):
            config.num_hidden_layers = min(config.num_hidden_layers, self._depth)
        return config

    @cached_property
    def tokenizer(self) -> Any:
        options = {"add_prefix_space": True} if self._split_words else {}
        return self.load(transformers.AutoTokenizer, **options)

    @property
    def model(self) -> Any:
        """Those that load the same layers of one model share them."""
        key = self.content, self._auto_class, self.config.num_hidden_layers, self.dtype, self.device
        with _SHARING:
            self._held = [_MODELS.get(key) or _MODELS.setdefault(key, self._load_model())]
        return self._held[0]

    def _load_model(self) -> Any:
        packed = can_pack(self.config)
        # Loading draws random numbers, and when it happens depends on what is cached.
        with torch.random.fork_rng(devices=[]):
            model, report = self.load(
                self._auto_class,
                config=self.config,
                dtype=torch.float32 if packed else self.dtype,
                attn_implementation="eager" if packed else None,
                output_loading_info=True,
            )
        # Encoders often come without the pooler, which their hidden states do not pass through.
        if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
            raise InputError(
                f'"{self.model_name}" has no weights for {missing[0]}, so its output would be '
                f"random. Name a model that was trained as a {type(model).__name__}."
            )
        model.to(self.device).requires_grad_(False)
        if packed:
            pack(model, self.dtype)
        return model.eval()

    @property
    def max_length(self) -> int:
        positions = getattr(self.config, "max_position_embeddings", 0)
        reserved = 2 * any(name in self.config.model_type for name in _COUNTING_FROM_PADDING)
        return min(self.tokenizer.model_max_length, positions - reserved if positions > 0 else 512)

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

    def run(self, sequences: Sequence[list[int]]) -> Iterator[tuple[list[int], Any]]:
        """Yield the indices of each batch of piece ids, and the model's output for it."""
        for batch, ids, mask in self._batches(sequences):
            with torch.no_grad():
                output = self.model(input_ids=ids, attention_mask=mask)
            yield batch, output

    def states(
        self, sequences: Sequence[list[int]], layers: Sequence[int]
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """Yield each sequence's index, and the (pieces, dim) mean of these layers, on the CPU."""
        for batch, ids, mask in self._batches(sequences):
            with torch.no_grad():
                if can_pack(self.config):
                    found = hidden_states(self.model, ids, mask.bool(), layers)
                else:
                    every = self.model(input_ids=ids, output_hidden_states=True).hidden_states
                    found = [every[layer][0].float() for layer in layers]
            lengths = [len(sequences[index]) for index in batch]
            yield from zip(batch, torch.stack(found).mean(0).cpu().split(lengths), strict=True)

    def fetch(self) -> None:
        """Download whatever is missing, and raise `InputError` now if the model cannot run."""
        windows = self.windows([["a"]] if self._split_words else ["a"])
        with self._loading():
            next(self.run(windows["input_ids"]))
        self.release()

    def release(self) -> None:
        """Free the weights. They load again if they are needed."""
        self._held = []

    def load(self, auto_class: Any, **options: Any) -> Any:
        """Any part of this very revision of the model."""
        revision = None if self._is_local else self.revision
        with self._loading():
            return auto_class.from_pretrained(
                self.model_name, revision=revision, trust_remote_code=False, **options
            )

    def get_extra_state(self) -> str:
        return self.revision

    def set_extra_state(self, revision: str) -> None:
        if revision == self.revision:
            return
        if self._is_local:
            raise InputError(
                f'the files in "{self.model_name}" have changed since this model learned to read '
                "their output. Put the earlier ones back, or fit again"
            )
        for name in ("config", "tokenizer"):
            vars(self).pop(name, None)
        self.revision = revision

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """An archive from before revisions were pinned takes the present one."""
        state.setdefault(f"{prefix}_extra_state", self.revision)
        super()._load_from_state_dict(state, prefix, *rest)

    @cached_property
    def _is_local(self) -> bool:
        return Path(self.model_name).is_dir()

    def _batches(
        self, sequences: Sequence[list[int]]
    ) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        # A model that cannot be packed reads one text at a time, or padding would change answers.
        size = PIECES_PER_BATCH if can_pack(self.config) else 0
        for batch in length_batches([len(ids) for ids in sequences], size):
            rows = [torch.tensor(sequences[index]) for index in batch]
            pad = torch.nn.utils.rnn.pad_sequence
            ids = pad(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
            mask = pad([torch.ones_like(row) for row in rows], batch_first=True)
            yield batch, ids.to(self.device), mask.to(self.device)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            with quietly():
                yield
        except (OSError, ValueError) as error:
            raise InputError(
                f'Cannot load "{self.model_name}". Name a model on the Hugging Face hub, or a '
                f"folder written by `save_pretrained`. transformers said: {error}"
            ) from error
