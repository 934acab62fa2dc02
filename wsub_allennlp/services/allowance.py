"""How a budget is shared between the final test and those that learn. All count texts."""

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wsub_allennlp.core.values import Example
from wsub_allennlp.services.client import Client


class Demand(NamedTuple):
    """The queries that a system could use, and the `least` that are any use to it.

    One that `rewrites_test` gets its least and its own test, or nothing. Such demands are admitted
    by `rank`, and only `after` another if that is named. The reference gets half the budget first.
    """

    wanted: int = 0
    least: int = 0
    rewrites_test: bool = False
    rank: int = 0
    after: str | None = None
    is_reference: bool = False


class Shares(NamedTuple):
    """`test` texts are sent raw, and rewritten by each system in `given` that rewrites them."""

    test: int
    given: dict[str, int]


def share(budget: int | None, test: int, demands: Mapping[str, Demand]) -> Shares:
    """The test comes first, then the reference, then whichever rewriting can be paid for."""
    if budget is None:
        return Shares(test, {name: demand.wanted for name, demand in demands.items()})
    test = min(test, budget)
    left, given = budget - test, dict[str, int]()
    for name, demand in sorted(demands.items(), key=lambda item: item[1].rank):
        least = max(demand.least, left // 2) if demand.is_reference else demand.least
        entry = min(least, demand.wanted)
        if not demand.rewrites_test:
            given[name] = min(entry, left)
            left -= given[name]
        elif entry + test <= left and demand.after in (None, *given):
            given[name] = entry
            left -= entry + test
    # Equal parts of the rest. What a modest system does not want goes to the others.
    waiting = sorted(given, key=lambda name: demands[name].wanted - given[name])
    for done, name in enumerate(waiting):
        more = min(demands[name].wanted - given[name], left // (len(waiting) - done))
        given[name] += more
        left -= more
    return Shares(test, given)


class Allowance:
    """A learner's share of a client: `total` is the most that its `queries` may reach.

    That counts cached texts too, so a rerun makes the same plan, and replays from the cache however
    much has been spent. The client's own budget stays the hard limit, and keeps what the
    `reserved` texts cost.
    """

    def __init__(self, client: Client, total: int, reserved: Sequence[str]) -> None:
        self.client = client
        self._total, self._reserved = total, list(reserved)
        self._refused = False

    @classmethod
    def of_run(
        cls, client: Client, typical: Sequence[str], test: Sequence[Example], cap: int | None
    ) -> Allowance:
        """For a learner that has the whole budget. The test keeps its share, up to half of it."""
        reserved = like_rewrites([example.text for example in test], 2)  # Raw and rewritten.
        if (budget := client.capacity(typical)) is not None:
            reserved = reserved[: budget // 2]
        shares = share(budget, len(reserved), {"": Demand(sys.maxsize if cap is None else cap)})
        return cls(client, shares.given[""], reserved)

    def left(self, kept: int) -> int:
        """The queries that learning may use, beside so many others."""
        return max(self._total - self.client.queries - kept, 0)

    def hold(self, texts: Sequence[str]) -> None:
        """Have the client keep enough for these texts too."""
        self._refused = self.exhausted
        self.client.hold_back([*self._reserved, *texts])

    @property
    def exhausted(self) -> bool:
        return self._refused or self.client.exhausted


def like_rewrites(texts: Sequence[str], times: int) -> list[str]:
    """Texts that cost about what rewrites of these would, and that no cache holds."""
    return [f"{text} (rewrite {number})" for text in texts for number in range(times)]
