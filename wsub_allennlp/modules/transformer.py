"""Run a frozen pretrained transformer quickly on texts of mixed length."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
import transformers

PIECES_PER_BATCH = 2048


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


class FrozenTransformer:
    """A pretrained model that loads on first use.

    It is not a `torch.nn.Module`, so its weights stay out of checkpoints and archives.
    """

    def __init__(self, model_name: str, auto_class: Any = transformers.AutoModel) -> None:
        self.model_name = model_name
        self.device = torch.device("cpu")
        self._auto_class = auto_class

    @cached_property
    def config(self) -> Any:
        return transformers.AutoConfig.from_pretrained(self.model_name, trust_remote_code=False)

    @cached_property
    def tokenizer(self) -> Any:
        return transformers.AutoTokenizer.from_pretrained(
            self.model_name, add_prefix_space=True, trust_remote_code=False
        )

    @cached_property
    def model(self) -> Any:
        # Loading draws random numbers, and when it happens depends on what is cached.
        with torch.random.fork_rng(devices=[]):
            model = self._auto_class.from_pretrained(
                self.model_name,
                config=self.config,
                torch_dtype=fastest_dtype(self.device),
                trust_remote_code=False,
            )
        return model.to(self.device).eval().requires_grad_(False)

    @property
    def max_length(self) -> int:
        return min(self.tokenizer.model_max_length, self.config.max_position_embeddings)

    def run(
        self, sequences: Sequence[list[int]], **options: Any
    ) -> Iterator[tuple[list[int], Any]]:
        """Yield the indices of each batch of piece ids, and the model's output for it."""
        for batch in length_batches([len(ids) for ids in sequences]):
            rows = [torch.tensor(sequences[index]) for index in batch]
            pad = torch.nn.utils.rnn.pad_sequence
            ids = pad(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id)
            mask = pad([torch.ones_like(row) for row in rows], batch_first=True)
            with torch.no_grad():
                output = self.model(
                    input_ids=ids.to(self.device), attention_mask=mask.to(self.device), **options
                )
            yield batch, output

    def release(self) -> None:
        """Free the weights. They load again if they are needed."""
        self.__dict__.pop("model", None)
