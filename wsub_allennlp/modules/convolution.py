"""AllenNLP's CNN, with a backward pass that visits only the words that max pooling kept."""

from typing import Any, Tuple

import torch
from allennlp.modules.seq2vec_encoders import CnnEncoder, Seq2VecEncoder
from torch import Tensor
from torch.nn.functional import embedding_bag


class _Strongest(torch.autograd.Function):
    """Each filter's greatest response to each text. The words get no gradient."""

    @staticmethod
    def forward(context: Any, words: Tensor, mask: Tensor, filters: Tensor) -> Tensor:
        (texts, length, dim), width = words.shape, filters.size(2)
        products = words @ filters.permute(2, 0, 1).reshape(-1, dim).T
        responses, *later = (
            some[:, place : length - width + 1 + place]
            for place, some in enumerate(products.chunk(width, 2))
        )
        responses = sum(later, responses).masked_fill(~mask[:, width - 1 :, None], -torch.inf)
        strongest, starts = responses.max(1)
        rows = starts.T + length * torch.arange(texts, device=words.device)
        context.save_for_backward(words.flatten(0, 1), rows)
        context.width = width
        return strongest

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        words, rows = context.saved_tensors
        weights = gradients[0].T.to(words).contiguous()
        slopes = [
            embedding_bag(rows + place, words, mode="sum", per_sample_weights=weights)
            for place in range(context.width)
        ]
        return None, None, torch.stack(slopes, 2)


@Seq2VecEncoder.register("wsub_cnn")
class SparseCnnEncoder(CnnEncoder):
    """The weights and results of the stock `cnn`. Over frozen vectors it learns faster."""

    def __init__(
        self,
        embedding_dim: int,
        num_filters: int,
        ngram_filter_sizes: Tuple[int, ...] = (2, 3, 4, 5),
    ) -> None:
        super().__init__(embedding_dim, num_filters, ngram_filter_sizes)

    def forward(self, tokens: Tensor, mask: Any) -> Tensor:
        if tokens.requires_grad or mask is None:
            return super().forward(tokens, mask)
        layers: Any = self._convolution_layers
        found = [_Strongest.apply(tokens, mask, one.weight) + one.bias for one in layers]
        return torch.cat(found, 1).relu()
