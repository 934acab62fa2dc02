"""Folds for cross-validation."""

from collections.abc import Sequence

import numpy as np

from wsub_allennlp.core.tokens import text_key
from wsub_allennlp.core.values import Example


def assign_folds(examples: Sequence[Example], folds: int, seed: int) -> np.ndarray:
    """Each example's fold. Each class is spread evenly, and copies of a text stay together."""
    keys = [text_key(example.text) for example in examples]
    labels = {key: example.label or "" for key, example in zip(keys, examples, strict=True)}
    distinct = list(labels)
    np.random.default_rng(seed).shuffle(distinct)
    places = {key: place for place, key in enumerate(sorted(distinct, key=labels.__getitem__))}
    return np.array([places[key] % folds for key in keys])
