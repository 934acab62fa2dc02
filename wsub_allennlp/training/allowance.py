"""How a run shares its queries between learning, development passes and the test."""

import sys
from collections.abc import Sequence
from typing import Optional

from wsub_allennlp.core.values import Example
from wsub_allennlp.services import Client


class Allowance:
    """Plans from the whole budget and from `queries`, which counts cached texts too.

    So a rerun makes the same plan, and replays from the cache however much has been spent. The
    client's own budget stays the hard limit. The test keeps its share, up to half the budget.
    """

    def __init__(
        self,
        client: Client,
        development: Sequence[Example],
        test: Sequence[Example],
        cap: Optional[int],
    ) -> None:
        self._client = client
        self._development = [example.text for example in development]
        self._test = like_rewrites([example.text for example in test], 2)  # Raw and rewritten.
        self._total = sys.maxsize if cap is None else cap
        if (capacity := client.capacity(like_rewrites(self._development, 1))) is not None:
            self._test = self._test[: capacity // 2]
            self._total = min(self._total, capacity - len(self._test))
        self._refused = False

    def left(self, passes: int) -> int:
        """The queries that learning may use, beside so many passes over the development data."""
        return max(self._total - self._client.queries - passes * len(self._development), 0)

    def hold(self, passes: int) -> None:
        """Have the client keep enough for the test and so many development passes."""
        self._refused = self.exhausted
        self._client.hold_back(self._test + like_rewrites(self._development, passes))

    @property
    def exhausted(self) -> bool:
        return self._refused or self._client.exhausted


def like_rewrites(texts: Sequence[str], times: int) -> list[str]:
    """Texts that cost about what rewrites of these would, and that no cache holds."""
    return [f"{text} (rewrite {number})" for text in texts for number in range(times)]
