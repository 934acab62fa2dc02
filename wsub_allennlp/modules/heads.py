"""Small networks over frozen features, and the one way that they are fitted."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from wsub_allennlp.core.progress import tracked
from wsub_allennlp.modules.transformer import mixed_precision


class Head(torch.nn.Module):
    """One hidden layer over standardised inputs."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, input_dim: int, hidden_dim: int, output_dim: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(input_dim))
        self.register_buffer("scale", torch.ones(input_dim))
        self.hidden = torch.nn.Linear(input_dim, hidden_dim)
        self.output = torch.nn.Linear(hidden_dim, output_dim)
        self._dropout = dropout

    def restart(self, inputs: torch.Tensor) -> None:
        """Forget the weights, and standardise like these inputs."""
        sample = inputs[:: len(inputs) // 20000 + 1].float()
        self.mean.copy_(sample.mean(0))
        self.scale.copy_(1 / sample.std(0, correction=0).clamp(min=0.1))
        self.hidden.reset_parameters()
        self.output.reset_parameters()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = (inputs.to(self.mean) - self.mean) * self.scale
        if not self.training:
            return self.output(torch.nn.functional.gelu(self.hidden(inputs)))
        # Random numbers would cost more than the layer, so groups of rows share a dropout mask.
        masks = torch.nn.functional.dropout(inputs.new_ones(16, inputs.size(1)), self._dropout)
        inputs = inputs * masks[torch.arange(len(inputs)) % 16]
        with mixed_precision(inputs.device):
            hidden = self.hidden(inputs)
        return self.output(torch.nn.functional.gelu(hidden.float()))


def minimise(
    module: torch.nn.Module,
    loss: Callable[[torch.Tensor], torch.Tensor],
    rows: torch.Tensor,
    epochs: float,
    batch_size: int,
    learning_rate: float,
    weight_decay: float = 0.1,
    max_steps: int = 1500,
    tuned: Sequence[torch.nn.Parameter] = (),
    tuning_rate: float = 0.0,
    split: Callable[[torch.Tensor], Iterable[torch.Tensor]] = lambda batch: [batch],
) -> None:
    """Minimise `loss` over shuffled batches of `rows`, with AdamW and a one-cycle schedule.

    `tuned` are an encoder's weights, which learn at their own rate, with clipped gradients.
    `loss` is a mean over rows, so `split` may cut a batch into parts that take less memory.
    """
    batches = min(max(len(rows) // batch_size, 16), len(rows))
    steps = min(max(round(epochs * batches), 20), max_steps)
    groups: list[dict[str, Any]] = [
        {"params": module.parameters()},
        {"params": tuned, "weight_decay": 0.01},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)
    rates = [learning_rate, tuning_rate]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, steps, pct_start=0.1)
    module.train()
    with torch.enable_grad():
        for step in tracked(range(steps)):
            if step % batches == 0:
                order = rows[torch.randperm(len(rows))].tensor_split(batches)
            optimizer.zero_grad()
            for part in split(batch := order[step % batches]):
                (loss(part) * (len(part) / len(batch))).backward()
            if tuned:
                torch.nn.utils.clip_grad_norm_(tuned, 1.0, foreach=True)
            optimizer.step()
            schedule.step()
    optimizer.zero_grad()
    module.eval()
