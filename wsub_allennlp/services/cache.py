"""Raw answers on disk: one file for each service identity, keyed by the exact text's digest."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from wsub_allennlp.core.cache import cache_folder
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer, Span
from wsub_allennlp.services.database import Database

DIGEST_SIZE = 16
_TABLES = (
    "service (identity TEXT PRIMARY KEY)",
    "answers (digest BLOB PRIMARY KEY, label TEXT, confidence REAL, entities TEXT) WITHOUT ROWID",
)
_KEYS_PER_SELECT = 500


def digest(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=DIGEST_SIZE).digest()


@dataclass(frozen=True)
class CacheInfo:
    id: str
    identity: dict[str, Any]
    answers: int
    size_bytes: int


class AnswerCache:
    """One service's answers, in the file at `path` or else in memory."""

    def __init__(self, path: Path | None) -> None:
        self._database = Database(path, _TABLES)

    @classmethod
    def of(cls, identity: Mapping[str, Any]) -> "AnswerCache":
        name = json.dumps(identity, sort_keys=True)
        cache = cls(cache_folder("answers") / f"{digest(name).hex()}.sqlite")
        cache._database.run("INSERT OR IGNORE INTO service VALUES (?)", [name])
        return cache

    def get(self, digests: Sequence[bytes]) -> dict[bytes, Answer]:
        found = {}
        for first in range(0, len(digests), _KEYS_PER_SELECT):
            keys = digests[first : first + _KEYS_PER_SELECT]
            select = f"SELECT * FROM answers WHERE digest IN ({','.join('?' * len(keys))})"
            for key, label, confidence, entities in self._database.run(select, keys):
                found[key] = Answer(label, _load_spans(entities), confidence)
        return found

    def put(self, answers: Mapping[str, Answer]) -> None:
        """Keep each text's answer, unless it is an error."""
        rows = [
            (digest(text), answer.label, answer.confidence, _dump_spans(answer.entities))
            for text, answer in answers.items()
            if answer.error is None
        ]
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", rows)

    def is_empty(self) -> bool:
        return not self._database.run("SELECT 1 FROM answers LIMIT 1")

    def identity(self) -> dict[str, Any]:
        rows = self._database.run("SELECT identity FROM service")
        return json.loads(rows[0][0]) if rows else {}

    def count(self) -> int:
        return self._database.run("SELECT count(*) FROM answers")[0][0]

    def clear(self) -> int:
        """Empty the file rather than delete it, since other processes may have it open."""
        with self._database.transaction() as connection:
            removed = connection.execute("DELETE FROM answers").rowcount
        self._database.run("VACUUM")
        return removed

    def close(self) -> None:
        self._database.close()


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


def _dump_spans(spans: tuple[Span, ...] | None) -> str | None:
    return None if spans is None else json.dumps([(s.start, s.end, s.label) for s in spans])


def _load_spans(stored: str | None) -> tuple[Span, ...] | None:
    return None if stored is None else tuple([Span(*span) for span in json.loads(stored)])
