"""How a budget is shared between the final test and the systems. Everything counts texts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from wsub_allennlp.workflow.recasing import KINDS
from wsub_allennlp.workflow.systems.rewriting import RECASING_TRIAL
from wsub_allennlp.workflow.systems.substitution import MOST_SEARCHED, QUERIES_PER_TEXT

#: The systems that send rewrites of the test texts, in the order in which a budget admits them.
REWRITING = ("substitution", "rules", "recase")

_MAPPING_ROWS = 100
_LEAST_SEARCH = 100
_LEAST_RECASING_TRIAL = 20
_VOTES_PER_LABEL = 3


@dataclass(frozen=True)
class Shares:
    """`test` texts are sent raw and for each of `REWRITING` in `given`, unlike a dropped system."""

    test: int
    wanted: dict[str, int]
    given: dict[str, int]


def share(budget: int | None, systems: Collection[str], sizes: Mapping[str, int]) -> Shares:
    """The test comes first, then the raw service, then whichever searches can be paid in full."""
    train, dev, test = sizes["train"], sizes["dev"], sizes["test"]
    wants = {
        "service": train + dev,
        "recase": len(KINDS) * min(RECASING_TRIAL, train // 2) + dev,
        "tri_training": min(sizes["unlabelled"], _VOTES_PER_LABEL * (train + dev)),
        "substitution": QUERIES_PER_TEXT * (min(train, MOST_SEARCHED) + dev) - dev,
    }
    wanted = {name: wants.get(name, 0) for name in systems}
    if budget is None:
        return Shares(test, wanted, dict(wanted))

    test = min(test, budget)
    left = budget - test
    given = {name: 0 for name in systems if name not in REWRITING}
    # The raw service is asked for the two splits in turn, so twice `dev` texts cover that one.
    given["service"] = min(wants["service"], left, max(2 * dev, _MAPPING_ROWS, left // 2))
    left -= given["service"]
    least = {
        "substitution": 2 * dev + _LEAST_SEARCH,
        "rules": 0,
        "recase": dev + len(KINDS) * _LEAST_RECASING_TRIAL,
    }
    for name in filter(wanted.__contains__, REWRITING):
        entry = min(least[name], wanted[name])
        if entry + test <= left and (name != "rules" or "substitution" in given):
            given[name] = entry
            left -= entry + test
    # Equal parts of the rest. What a modest system does not want goes to the others.
    waiting = sorted(given, key=lambda name: wanted[name] - given[name])
    for done, name in enumerate(waiting):
        more = min(wanted[name] - given[name], left // (len(waiting) - done))
        given[name] += more
        left -= more
    return Shares(test, wanted, given)
