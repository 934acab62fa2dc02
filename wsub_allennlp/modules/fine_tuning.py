"""An encoder whose upper layers learn, on top of lower ones that are frozen and cached."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Optional, Self

import torch
import transformers
from more_itertools import last
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from wsub_allennlp.core.batches import length_batches, packed_batches
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.shapes import SHAPES
from wsub_allennlp.core.values import Example
from wsub_allennlp.modules.encoder import Encoder
from wsub_allennlp.modules.packed import PackedLayers, can_tune, layer_parts
from wsub_allennlp.modules.pieces import PieceEncoder, Pieces
from wsub_allennlp.modules.transformer import FrozenTransformer, mixed_precision


class _Change(nn.Module):
    """What training adds to a pretrained matrix: a product of two thin ones, or a whole one."""

    def __init__(self, inputs: int, outputs: int, rank: int | None) -> None:
        super().__init__()
        self.down = nn.Linear(inputs, rank, bias=False) if rank else None
        self.up = nn.Parameter(torch.zeros(outputs, rank or inputs))

    def restart(self) -> None:
        nn.init.zeros_(self.up)
        if self.down:
            self.down.reset_parameters()

    def merged(self, pretrained: Any) -> SimpleNamespace:
        change = self.up @ self.down.weight if self.down else self.up
        return SimpleNamespace(weight=pretrained.weight + change, bias=pretrained.bias)

    def forward(self, pretrained: Any, inputs: Tensor) -> Tensor:
        if self.down:
            return pretrained(inputs) + functional.linear(self.down(inputs), self.up)
        return functional.linear(inputs, pretrained.weight + self.up, pretrained.bias)


class _TunedLayer(nn.Module):
    _MATRICES = (0, 1, 2, 3, 5, 6)  # Their places among a layer's parts. The others are norms.

    def __init__(self, config: Any, rank: int | None) -> None:
        super().__init__()
        dim, self._heads = config.hidden_size, config.num_attention_heads
        wide = getattr(config, "intermediate_size", None) or config.hidden_dim
        sizes = [*[(dim, dim)] * 4, (dim, wide), (wide, dim)]
        self.changes: Any = nn.ModuleList(_Change(*size, rank) for size in sizes)

    def merged(self, parts: tuple[Any, ...]) -> tuple[Any, ...]:
        changes = dict(zip(self._MATRICES, self.changes, strict=True))
        return tuple(changes[n].merged(one) if n in changes else one for n, one in enumerate(parts))

    def forward(self, parts: tuple[Any, ...], states: Tensor, lengths: Sequence[int]) -> Tensor:
        """`states` is (pieces, dim), the texts end to end, so that no work goes to padding."""

        def times(matrix: int, inputs: Tensor) -> Tensor:
            return self.changes[matrix](parts[self._MATRICES[matrix]], inputs)

        projected = torch.stack([times(n, states) for n in range(3)]).unflatten(
            2, (self._heads, -1)
        )
        attended = [
            functional.scaled_dot_product_attention(*text[:, None])[0]
            for text in projected.transpose(1, 2).split(list(lengths), 2)
        ]
        states = parts[4](states + times(3, torch.cat(attended, 1).transpose(0, 1).flatten(1)))
        return parts[7](states + times(5, functional.gelu(times(4, states))))


@Encoder.register("wsub_fine_tuned")
class FineTunedEncoder(Encoder):
    """Archives hold only what training adds. The model must be of BERT's or RoBERTa's kind.

    # Parameters

    frozen_layers : The layers below those that learn. Their output is computed once, and cached.
    num_layers : The layers that learn. Any above them are never run.
    rank : That of each matrix's change (LoRA). Without one, every weight may change.
    """

    def __init__(
        self,
        model_name: str,
        frozen_layers: int,
        num_layers: int = 3,
        rank: Optional[int] = 16,
        revision: Optional[str] = None,
        prefix: str = "",
    ) -> None:
        super().__init__()
        self.transformer = FrozenTransformer(
            model_name, revision=revision, depth=frozen_layers + num_layers
        )
        config = self.transformer.config
        if not can_tune(config):
            raise InputError(f'"{model_name}" cannot be fine-tuned. Name a BERT or a RoBERTa.')
        frozen_layers = min(frozen_layers, config.num_hidden_layers - 1)
        self.lower = PieceEncoder(model_name, [frozen_layers], revision, prefix)
        self.dim = config.hidden_size
        # An uncased model sees the letter case through these.
        self.shapes = nn.Parameter(torch.zeros(len(SHAPES), self.dim))
        tuned = range(frozen_layers, config.num_hidden_layers)
        self.layers: Any = nn.ModuleList(_TunedLayer(config, rank) for _ in tuned)
        weights = 12 * len(tuned) * self.dim**2
        self.reading_cost = self.lower.reading_cost + weights
        self.learning_cost = (3 if rank else 4) * weights

    def forward(self, examples: Sequence[Example]) -> list[Tensor]:
        vectors = self.vectors(self.read(examples)).cpu()
        return list(vectors.split([len(one.tokens) for one in examples]))

    def read(self, examples: Sequence[Example]) -> list[Pieces]:
        return self.lower.pieces(examples)

    def vectors(self, read: Sequence[Pieces]) -> Tensor:
        if self.training:
            return torch.cat(self._pooled(read))
        found: dict[int, Tensor] = {}
        for batch in length_batches([len(one.states) for one in read]):
            with torch.no_grad():
                found |= dict(zip(batch, self._pooled([read[row] for row in batch]), strict=True))
        return torch.cat([found[row] for row in range(len(read))])

    def restart(self) -> None:
        nn.init.zeros_(self.shapes)
        for change in self.modules():
            if isinstance(change, _Change):
                change.restart()
        vars(self).pop("_packed", None)

    def train(self, mode: bool = True) -> Self:
        if mode or self.training:
            vars(self).pop("_packed", None)
        return super().train(mode)

    def merged(self) -> list[tuple[Any, ...]]:
        """The parts of the layers that learn, as they now are."""
        return [layer.merged(parts) for layer, parts in zip(self.layers, self._parts, strict=True)]

    def _pooled(self, read: Sequence[Pieces]) -> list[Tensor]:
        shapes = functional.one_hot(torch.cat([one.shapes for one in read]), len(SHAPES))
        states = torch.cat([one.states for one in read]).to(self.shapes)
        states = states + shapes.to(states) @ self.shapes
        lengths = [length for one in read for length in one.windows]
        if not self.training:
            states = last(self._packed.states(states, lengths))
        elif len(batches := packed_batches(lengths)) == 1:
            states = self._tuned(states, lengths)
        else:
            # A long text's activations could fill the memory, so its gradient computes them again.
            groups = [[lengths[row] for row in batch] for batch in batches]
            pairs = zip(states.split([*map(sum, groups)]), groups, strict=True)
            states = torch.cat(
                [checkpoint(self._tuned, *one, use_reentrant=False) for one in pairs]
            )
        texts = states.split([len(one.states) for one in read])
        return [one.pooled(own) for one, own in zip(read, texts, strict=True)]

    def _tuned(self, states: Tensor, lengths: Sequence[int]) -> Tensor:
        with mixed_precision(states.device):
            for layer, parts in zip(self.layers, self._parts, strict=True):
                states = layer(parts, states, lengths)
        return states

    @cached_property
    def _parts(self) -> list[tuple[Any, ...]]:
        with torch.random.fork_rng(devices=[]):
            model = self.transformer.load(
                transformers.AutoModel, config=self.transformer.config, dtype=torch.float32
            )
        layers = layer_parts(model.requires_grad_(False))[-len(self.layers) :]
        return [tuple(deepcopy(one).to(self.shapes.device) for one in parts) for parts in layers]

    @cached_property
    def _packed(self) -> PackedLayers:
        heads = self.transformer.config.num_attention_heads
        return PackedLayers(self.merged(), heads, self.transformer.dtype)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        vars(self).pop("_packed", None)
        super()._load_from_state_dict(*arguments)

    def _apply(self, *arguments: Any, **options: Any) -> Self:
        """What was loaded for one device is loaded again for another."""
        device = self.shapes.device
        super()._apply(*arguments, **options)
        for name in ("_parts", "_packed") if self.shapes.device != device else ():
            vars(self).pop(name, None)
        return self
