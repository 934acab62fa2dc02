"""Fixes, applied on import, for AllenNLP 2.10.1 under current torch and transformers."""

import tarfile
from collections.abc import Callable
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

import torch
from allennlp.common import cached_transformers
from allennlp.models import archival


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

# At gzip's default level, archiving a fine-tuned transformer takes two minutes to save 4% more.
vars(archival)["tarfile"] = SimpleNamespace(open=partial(tarfile.open, compresslevel=1))
