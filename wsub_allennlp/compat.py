"""Fixes, applied on import, for AllenNLP 2.10.1 under current torch and transformers."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from allennlp.common import cached_transformers


def _without(keyword: str, function: Callable[..., Any]) -> Any:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        kwargs.pop(keyword, None)
        return function(*args, **kwargs)

    return call


# `PretrainedTransformerTokenizer` passes a keyword that transformers now refuses.
cached_transformers.get_tokenizer = _without(
    "add_special_tokens", cached_transformers.get_tokenizer
)

# The `reduce_on_plateau` scheduler passes one that torch has dropped.
_plateau: Any = torch.optim.lr_scheduler.ReduceLROnPlateau
_plateau.__init__ = _without("verbose", _plateau.__init__)
