"""A private SQLite file that threads and processes share, and that survives `kill -9`."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from wsub_allennlp.core.errors import InputError

FORMAT_VERSION = 1
_LOCK_TIMEOUT = 60.0


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


class Database:
    """The file at `path`, made with `tables` if new. Without a path it lives in memory."""

    def __init__(self, path: Path | None, tables: Sequence[str]) -> None:
        if path is not None:
            # Never open an existing file: closing it would drop this process's SQLite locks on it.
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(
            path or ":memory:", timeout=_LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        try:
            version = self._prepare(tables)
        except sqlite3.DatabaseError as error:
            self.close()
            raise InputError(
                f"Cannot use {path}: {error}. Move it away, or set WSUB_CACHE to another folder."
            ) from error
        if version != FORMAT_VERSION:
            self.close()
            raise InputError(
                f"{path} has format {version}, and this release reads format {FORMAT_VERSION}. "
                "Use the release that wrote it, or set WSUB_CACHE to another folder."
            )

    # SQLite does not wait for the lock that a change of journal mode needs.
    @retry(
        retry=retry_if_exception(_is_busy),
        wait=wait_random(0.01, 0.1),
        stop=stop_after_delay(_LOCK_TIMEOUT),
        reraise=True,
    )
    def _prepare(self, tables: Sequence[str]) -> int:
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA cache_size = -65536")  # KiB
        self.run("PRAGMA wal_autocheckpoint = 16384")  # pages
        with self.transaction():
            if self.run("PRAGMA user_version") == [(0,)]:
                for table in tables:
                    self.run(f"CREATE TABLE {table}")
                self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
            return self.run("PRAGMA user_version")[0][0]

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            return self._connection.execute(statement, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold the write lock, so that what is read inside stays true until the commit."""
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def close(self) -> None:
        with self._lock:
            self._connection.close()
