"""What a policy knows of the words that the service is used to."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch

_MOST_WORDS = 50000


class SourceWords(torch.nn.Module):
    """Counts of the source domain's words, commonest first. They are saved with the weights."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: dict[str, int] = {}

    def fit(self, words: Iterable[str]) -> None:
        self.counts = dict(Counter(words).most_common(_MOST_WORDS))

    def __contains__(self, word: str) -> bool:
        return word in self.counts

    def familiarity(self, word: str) -> float:
        """0 for an unknown word, rising to 1 for a common one."""
        return min(math.log1p(self.counts.get(word, 0)) / 3, 1.0)

    def get_extra_state(self) -> Any:
        return self.counts

    def set_extra_state(self, state: Any) -> None:
        self.counts = state
