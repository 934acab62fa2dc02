"""Raw answers on disk: one file for each service identity, keyed by the exact text's digest."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from wsub_allennlp.core.cache import cache_folder, cache_root
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer, Span
from wsub_allennlp.services import claims
from wsub_allennlp.services.claims import DIGEST_SIZE
from wsub_allennlp.services.database import Database

_FORMATS = [
    [
        "CREATE TABLE service (identity TEXT PRIMARY KEY)",
        "CREATE TABLE answers (digest BLOB PRIMARY KEY, label TEXT, confidence REAL, "
        "entities TEXT) WITHOUT ROWID",
    ],
    ["ALTER TABLE answers ADD COLUMN extra TEXT", claims.TABLE],
]
_KEYS_PER_SELECT = 500
_ATTEMPTS = 3
# Seconds for whoever is deleting the folder to finish.
_DELETION = 0.1


def digest(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=DIGEST_SIZE).digest()


@dataclass(frozen=True)
class CacheInfo:
    id: str
    identity: dict[str, Any]
    answers: int
    size_bytes: int


class AnswerCache:
    """One service's answers, in the file at `path` or else in memory.

    If the file is deleted while in use, a new one takes its place.
    """

    def __init__(self, path: Path | None, name: str | None = None) -> None:
        self._path, self._name = path, name
        self._lock = threading.RLock()
        self._opened: tuple[Database, claims.Claims] | None = None
        self._inode: int | None = None
        self._closed = False
        self._using(lambda database, _: None)

    @classmethod
    def of(cls, identity: Mapping[str, Any]) -> AnswerCache:
        return cls(*_place(identity))

    def get(self, digests: Sequence[bytes]) -> dict[bytes, Answer]:
        return self._using(lambda database, _: _select(database, digests)) if digests else {}

    def put(self, answers: Mapping[str, Answer], claim: int | None = None) -> None:
        """Keep each text's answer, and with that end a claim."""
        rows = [(digest(text), *_dump(answer)) for text, answer in answers.items()]

        def store(database: Database, claimed: claims.Claims) -> None:
            with database.transaction() as connection:
                connection.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?)", rows)
                if claim is not None:
                    claimed.drop(claim)

        if rows or claim is not None:
            self._using(store)

    @contextmanager
    def claiming(
        self, texts: Sequence[str], answers: Mapping[str, Answer]
    ) -> Iterator[tuple[dict[str, Answer], list[str]]]:
        """Give the cached answers, and the other texts that no thread or process is sending.

        Those are the caller's to send until it leaves, when what it put in `answers` is stored.
        """
        keys = {digest(text): text for text in texts}

        def take[Item](
            database: Database, claimed: claims.Claims
        ) -> tuple[Any, set[bytes], int | None]:
            with database.transaction():
                cached = _select(database, list(keys))
                free = keys.keys() - cached.keys()
                free -= claimed.taken(free)
                return cached, free, claimed.add(free) if free else None

        cached, free, claim = self._using(take)
        try:
            ours = [text for key, text in keys.items() if key in free]
            yield {keys[key]: answer for key, answer in cached.items()}, ours
        finally:
            self.put(answers, claim)

    def is_empty(self) -> bool:
        return not self._run("SELECT 1 FROM answers LIMIT 1")

    def identity(self) -> dict[str, Any]:
        rows = self._run("SELECT identity FROM service")
        return json.loads(rows[0][0]) if rows else {}

    def count(self) -> int:
        return self._run("SELECT count(*) FROM answers")[0][0]

    def clear(self) -> int:
        """Empty the file rather than delete it, since other processes may have it open."""
        with self._lock:
            self._run("DELETE FROM answers")
            [(removed,)] = self._run("SELECT changes()")
        self._run("VACUUM")
        return removed

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._release()

    def _run(self, statement: str) -> list[Any]:
        return self._using(lambda database, _: database.run(statement))

    def _using[Result](self, action: Callable[[Database, claims.Claims], Result]) -> Result:
        with self._lock:
            if self._closed:
                raise ValueError("The client is closed.")
            for _ in range(_ATTEMPTS - 1 if self._path else 0):
                with suppress(sqlite3.DatabaseError, OSError, InputError):
                    if self._opened is None or self._inode == self._current_inode():
                        return action(*self._open())
                self._release()
                time.sleep(_DELETION)
            return action(*self._open())

    def _open(self) -> tuple[Database, claims.Claims]:
        if self._opened is None:
            if self._path:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = Database(self._path, _FORMATS)
            self._opened = database, claims.Claims(database, self._path)
            self._inode = self._current_inode()
            if self._name:
                database.run("INSERT OR IGNORE INTO service VALUES (?)", [self._name])
        return self._opened

    def _current_inode(self) -> int | None:
        return self._path.stat().st_ino if self._path else None

    def _release(self) -> None:
        opened, self._opened = self._opened, None
        for part in opened or ():
            part.close()


def has_answers(identity: Mapping[str, Any]) -> bool:
    """Whether the service has ever answered into this cache. Asking makes no file."""
    path, _ = _place(identity)
    if not path.exists():
        return False
    with closing(AnswerCache(path)) as cache:
        return not cache.is_empty()


def list_caches() -> list[CacheInfo]:
    """Every service that has answers on disk."""
    found = []
    for path in _files():
        with closing(AnswerCache(path)) as cache:
            if count := cache.count():
                found.append(CacheInfo(path.stem, cache.identity(), count, path.stat().st_size))
    return found


def cached_answer(cache_id: str, text: str) -> Answer | None:
    """What the service said of `text`, before any label map or repair."""
    with closing(AnswerCache(_file(cache_id))) as cache:
        return cache.get([digest(text)]).get(digest(text))


def clear_cache(cache_id: str | None = None) -> int:
    """Forget one service's answers, or with `None` all. Budgets stay. Returns how many went."""
    removed = 0
    for path in _files() if cache_id is None else [_file(cache_id)]:
        with closing(AnswerCache(path)) as cache:
            removed += cache.clear()
    return removed


def _files() -> list[Path]:
    return sorted(cache_folder("answers").glob("*.sqlite"))


def _file(cache_id: str) -> Path:
    matches = [path for path in _files() if cache_id and path.stem.startswith(cache_id)]
    if len(matches) != 1:
        raise InputError(f"{len(matches)} caches have an id that starts with {cache_id!r}.")
    return matches[0]


def _place(identity: Mapping[str, Any]) -> tuple[Path, str]:
    name = json.dumps(identity, sort_keys=True)
    return cache_root().absolute() / "answers" / f"{digest(name).hex()}.sqlite", name


def _select(database: Database, digests: Sequence[bytes]) -> dict[bytes, Answer]:
    found = {}
    for first in range(0, len(digests), _KEYS_PER_SELECT):
        keys = digests[first : first + _KEYS_PER_SELECT]
        select = f"SELECT * FROM answers WHERE digest IN ({','.join('?' * len(keys))})"
        for key, label, confidence, entities, extra in database.run(select, keys):
            spans = entities and tuple([Span(*span) for span in json.loads(entities)])
            found[key] = Answer(label, spans, confidence, None, extra and json.loads(extra))
    return found


def _dump(answer: Answer) -> tuple[str | None, float | None, str | None, str | None]:
    spans = answer.entities
    entities = None if spans is None else json.dumps([_dump_span(span) for span in spans])
    extra = json.dumps(answer.extra) if answer.extra else None
    return answer.label, answer.confidence, entities, extra


def _dump_span(span: Span) -> tuple[Any, ...]:
    place = span.start, span.end, span.label
    return (
        place
        if span.confidence is None and not span.extra
        else (*place, span.confidence, span.extra)
    )
