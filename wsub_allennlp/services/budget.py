"""A hard limit in queries and in money, written down before each call."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from wsub_allennlp.core.cache import cache_folder
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.services.database import Database
from wsub_allennlp.services.errors import OptionError
from wsub_allennlp.services.options import ClientOptions

# Money is counted in whole billionths of a dollar, so that sums are exact.
_NANOS = 10**9
_TABLES = ("ledgers (name TEXT PRIMARY KEY, queries INTEGER NOT NULL, nanos INTEGER NOT NULL)",)
_TYPICAL_SHORT_TEXT = "A short text."


class Spending(NamedTuple):
    queries: int = 0
    nanos: int = 0

    @property
    def usd(self) -> float:
        return self.nanos / _NANOS


class Budget:
    """Clients with the same `ledger` share their spending, across processes and restarts."""

    def __init__(
        self, options: ClientOptions, units: Callable[[str], int], ledger: str | None
    ) -> None:
        if options.max_usd is not None and options.price is None:
            raise OptionError(
                "max_usd needs a price beside it: the dollars per billing unit.",
                "--max-usd needs --price beside it: the dollars per billing unit.",
            )
        self._units = units
        self._max_queries = options.max_queries
        self._max_nanos = None if options.max_usd is None else int(_nanos(options.max_usd))
        self._price = _nanos(options.price or 0)
        self._held = Spending()
        self._final: Spending | None = None
        self._name = ledger or ""
        self._database = Database(None, _TABLES) if ledger is None else _ledgers()
        self.exhausted = False

    @property
    def spent(self) -> Spending:
        if self._final is not None:
            return self._final
        rows = self._database.run("SELECT queries, nanos FROM ledgers WHERE name = ?", [self._name])
        return Spending(*rows[0]) if rows else Spending()

    @property
    def remaining(self) -> int | None:
        queries, nanos = self._left()
        if nanos is not None:
            affordable = nanos // self._cost(_TYPICAL_SHORT_TEXT)
            return affordable if queries is None else min(queries, affordable)
        return queries

    def capacity(self, texts: Sequence[str]) -> int | None:
        limits = [self._max_queries]
        if self._max_nanos is not None:
            texts = texts or [_TYPICAL_SHORT_TEXT]
            limits.append(self._max_nanos * len(texts) // sum(map(self._cost, texts)))
        return min((limit for limit in limits if limit is not None), default=None)

    def hold_back(self, texts: int | Sequence[str]) -> None:
        if isinstance(texts, int):
            if texts < 0:
                raise ValueError("Cannot hold back a negative number of queries.")
            self._held = Spending(texts, texts * self._cost(_TYPICAL_SHORT_TEXT))
        else:
            self._held = Spending(len(texts), sum(map(self._cost, texts)))
        self.exhausted = False

    def reserve(self, texts: Sequence[str]) -> Spending:
        """Pay for as many of the texts as the budget covers, from the first on."""
        totals = [0, *accumulate(map(self._cost, texts))]
        with self._database.transaction():
            queries, nanos = self._left()
            count = len(texts) if queries is None else min(queries, len(texts))
            if nanos is not None:
                count = min(count, bisect_right(totals, nanos) - 1)
            self._add(count, totals[count])
        if count < len(texts):
            self.exhausted = True
        return Spending(count, totals[count])

    def refund(self, reserved: Spending) -> None:
        """Undo the reservation for a call that was never sent."""
        self._add(-reserved.queries, -reserved.nanos)

    def settle(self, reserved: Spending, units: int) -> None:
        """Replace the reserved cost by that of the units really billed."""
        self._add(0, math.ceil(units * self._price) - reserved.nanos)

    def close(self) -> None:
        self._final = self.spent
        self._database.close()

    def _cost(self, text: str) -> int:
        return math.ceil(self._units(text) * self._price) if self._price else 0

    def _left(self) -> tuple[int | None, int | None]:
        spent = self.spent
        return (
            _room(self._max_queries, spent.queries + self._held.queries),
            _room(self._max_nanos, spent.nanos + self._held.nanos),
        )

    def _add(self, queries: int, nanos: int) -> None:
        self._database.run(
            "INSERT INTO ledgers VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE "
            "SET queries = queries + excluded.queries, nanos = nanos + excluded.nanos",
            [self._name, queries, nanos],
        )


def list_budgets() -> dict[str, Spending]:
    """What each ledger has spent."""
    with closing(_ledgers()) as database:
        rows = database.run("SELECT * FROM ledgers ORDER BY name")
    return {name: Spending(queries, nanos) for name, queries, nanos in rows}


def reset_budget(ledger: str) -> None:
    """Forget what a ledger has spent, so that its whole budget can be spent again."""
    with closing(_ledgers()) as database, database.transaction() as connection:
        if not connection.execute("DELETE FROM ledgers WHERE name = ?", [ledger]).rowcount:
            raise InputError(f"There is no budget named {ledger!r}.")


def _ledgers() -> Database:
    return Database(cache_folder("budgets") / "ledgers.sqlite", _TABLES)


def _nanos(usd: float) -> Fraction:
    return Fraction(str(usd)) * _NANOS


def _room(limit: int | None, used: int) -> int | None:
    return None if limit is None else max(0, limit - used)
