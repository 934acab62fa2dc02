"""What each named budget has spent, kept where clearing a cache does not reach.

A ledger counts in a tally with an id of its own, and learns others from its record. Of two copies
of one tally the larger holds, so spending that arrives by several roads is counted once.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from wsub_allennlp.core.cache import cache_root, state_folder
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.services.database import Database
from wsub_allennlp.services.record import Record, Tallies, record_beside

#: Money is counted in whole billionths of a dollar, so that sums are exact.
NANOS = 10**9
_FORMATS = [
    [
        "CREATE TABLE ledgers (name TEXT PRIMARY KEY, record TEXT, account TEXT NOT NULL)",
        "CREATE TABLE carried (name TEXT PRIMARY KEY, queries INTEGER, nanos INTEGER)",
    ]
]
# Releases up to 0.2 kept this table in the cache folder.
_CACHED_FORMATS = [["CREATE TABLE ledgers (name TEXT PRIMARY KEY, queries INTEGER, nanos INTEGER)"]]
_NOTHING = (0, 0, 0)


class Spending(NamedTuple):
    """`failed` is how many of the queries were lost to a service that was failing."""

    queries: int = 0
    nanos: int = 0
    failed: int = 0

    @property
    def usd(self) -> float:
        return self.nanos / NANOS


@dataclass
class Account:
    """One ledger's tallies, and where each stood at the last reset. No record can say that."""

    own: str = field(default_factory=lambda: uuid4().hex)
    tallies: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    forgiven: dict[str, tuple[int, int, int]] = field(default_factory=dict)

    @property
    def spent(self) -> Spending:
        counted = [
            _less(one, self.forgiven.get(key, _NOTHING)) for key, one in self.tallies.items()
        ]
        return Spending(*map(sum, zip(*counted, strict=True)))

    @property
    def unforgiven(self) -> Tallies:
        return {
            key: tally
            for key, tally in self.tallies.items()
            if any(_less(tally, self.forgiven.get(key, _NOTHING)))
        }

    def add(self, change: Spending) -> None:
        old = self.tallies.get(self.own, _NOTHING)
        self.tallies[self.own] = Spending(
            *(max(0, a + b) for a, b in zip(old, change, strict=True))
        )

    def merge(self, tallies: Tallies) -> None:
        for key, tally in tallies.items():
            self.tallies[key] = Spending(
                *map(max, tally, self.tallies.get(key, _NOTHING), strict=True)
            )

    def reset(self) -> None:
        self.own, self.forgiven = uuid4().hex, dict(self.tallies)


class Ledger:
    """Without a `name` it lasts as long as this object, or as its `record`.

    A ledger remembers its record, so a later client that gives only the name keeps it up too.
    """

    def __init__(self, name: str | None, record: str | os.PathLike[str] | None = None) -> None:
        self._name = name or ""
        self._database = Database(None, _FORMATS) if name is None else _open()
        given = None if record is None else Path(record).expanduser().absolute()
        path = given or _remembered_record(self._database, self._name)
        self._record = Record(path) if path else None
        if self._record:
            try:
                with self.changing():
                    pass  # This brings the ledger and its record level.
            except BaseException:
                self.close()
                raise

    @property
    def spent(self) -> Spending:
        return _load(self._database, self._name).spent

    @contextmanager
    def changing(self) -> Iterator[Account]:
        """The account, held against other threads and processes, and then written down."""
        with self._database.transaction():
            account = _load(self._database, self._name)
            if self._record:
                account.merge(self._record.news())
            yield account
            _save(self._database, self._name, account, self._record)

    def close(self) -> None:
        self._database.close()


def list_budgets() -> dict[str, Spending]:
    """What each ledger has spent."""
    with closing(_open()) as database:
        rows = database.run("SELECT name, account FROM ledgers ORDER BY name")
    spending = {name: Account(**json.loads(account)).spent for name, account in rows}
    return {name: spent for name, spent in spending.items() if any(spent)}


def reset_budget(ledger: str) -> None:
    """Forget what a ledger has spent, so that its whole budget can be spent again."""
    with closing(_open()) as database, database.transaction():
        path = _remembered_record(database, ledger)
        # An output may have come from elsewhere, with a record that no ledger here has seen yet.
        kind, _, output = ledger.partition(":")
        if path is None and kind == "predict" and Path(output).name:
            path = record_beside(Path(output))
        record = Record(path) if path else None
        news = record.news() if record else {}
        # A run that was served from two places has a name for each, and one record.
        sharing = database.run("SELECT name FROM ledgers WHERE record = ?", [str(path)])
        accounts = {name: _load(database, name) for (name,) in [(ledger,), *sharing]}
        for account in accounts.values():
            account.merge(news)
        if not any(accounts[ledger].spent):
            raise InputError(
                f"No budget named {ledger!r} has spent anything here. "
                "`python -m wsub_allennlp.services list` names those that have."
            )
        for name, account in accounts.items():
            account.reset()
            _save(database, name, account, record)


def _open() -> Database:
    path = state_folder("budgets") / "ledgers.sqlite"
    if path.parent.resolve() == (cache_root() / "budgets").resolve():
        raise InputError(
            "WSUB_STATE is the cache's folder, so clearing the cache would reset every budget. "
            "Set it to another folder."
        )
    database = Database(path, _FORMATS, "WSUB_STATE")
    try:
        _carry_over(database)
    except BaseException:
        database.close()
        raise
    return database


def _carry_over(database: Database) -> None:
    """Take in what earlier releases counted, as one more tally. Their rows stay as they are."""
    path = cache_root() / "budgets" / "ledgers.sqlite"
    if not path.exists():
        return
    try:
        with closing(Database(path, _CACHED_FORMATS)) as old:
            rows = set(old.run("SELECT name, queries, nanos FROM ledgers"))
    except InputError, OSError, sqlite3.Error:
        if path.exists():
            raise
        return  # The cache was deleted just now.
    with database.transaction():
        for name, queries, nanos in rows - set(database.run("SELECT * FROM carried")):
            account = _load(database, name)
            account.merge({blake2b(name.encode(), digest_size=16).hexdigest(): (queries, nanos, 0)})
            _save(database, name, account, None)
            database.run("REPLACE INTO carried VALUES (?, ?, ?)", [name, queries, nanos])


def _remembered_record(database: Database, name: str) -> Path | None:
    """`None` too if its folder has gone."""
    rows = database.run("SELECT record FROM ledgers WHERE name = ? AND record NOT NULL", [name])
    return next((Path(path) for (path,) in rows if Path(path).parent.is_dir()), None)


def _load(database: Database, name: str) -> Account:
    rows = database.run("SELECT account FROM ledgers WHERE name = ?", [name])
    return Account(**json.loads(rows[0][0])) if rows else Account()


def _save(database: Database, name: str, account: Account, record: Record | None) -> None:
    database.run(
        "INSERT INTO ledgers VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE "
        "SET account = excluded.account, record = coalesce(excluded.record, record)",
        [name, record and str(record.path), json.dumps(vars(account))],
    )
    if record and account.tallies:
        record.write(account.unforgiven)


def _less(tally: tuple[int, int, int], forgiven: tuple[int, int, int]) -> list[int]:
    return [max(0, a - b) for a, b in zip(tally, forgiven, strict=True)]
