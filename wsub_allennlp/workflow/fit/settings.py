"""What a fit was asked to do. A folder holds one fit, and takes no other."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import Field

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.labels import LabelTable
from wsub_allennlp.core.stored import Stored

SETTINGS, _LOCK = "settings.json", ".lock"
BUDGETS = ("max_queries", "max_usd")


class Settings(Stored):
    """`data` has each split's fingerprint, and `ledger` names the budget wherever the run lies."""

    version: Literal[1, 2] = 2
    data: dict[str, str]
    seed: int
    systems: list[str]
    encoder: str | None = None
    quick: bool = False
    service: dict[str, Any] | None = None
    service_sha256: str | None = None
    endpoint: str | None = None
    label_map: LabelTable
    max_queries: int | None = None
    max_usd: float | None = None
    price: float | None = None
    ledger: str = Field(default_factory=lambda: f"fit-{uuid4().hex}")

    def connection(self) -> dict[str, Any] | None:
        """The service's whole config, but for its labels."""
        given = self.model_dump(include={"endpoint", "price", *BUDGETS}, exclude_none=True)
        return self.service and self.service | given

    def differences(self, earlier: Settings, finished: bool) -> list[str]:
        """What makes this another fit. A budget may grow, and an unfinished run's address move."""
        ours, theirs = self._identity(), earlier._identity()
        changed = [name for name in self.data if self.data[name] != earlier.data.get(name)]
        found = [f"{name} data" for name in changed if earlier.version == self.version]
        if earlier.version < self.version:  # There was no student then.
            ours["systems"] = [name for name in ours["systems"] if name != "student"]
        for name in ours.keys() - {"data", "ledger", "version"}:
            new, old = ours[name], theirs[name]
            grew = name in BUDGETS and (new is None or (old is not None and new > old))
            if new != old and not grew and (name != "endpoint" or finished):
                was = f" (it was {old})" if isinstance(old, int | float | str) else ""
                found.append(f"--{name.replace('_', '-')}{was}")
        return sorted(found)

    def _identity(self) -> dict[str, Any]:
        """An archived service is its content, and an encoder's folder its full path."""
        values = self.model_dump()
        values["systems"].sort()
        if digest := values.pop("service_sha256"):
            values["service"] |= {"path": digest}
        if self.encoder and Path(self.encoder).is_dir():
            values["encoder"] = str(Path(self.encoder).resolve())
        return values


@contextmanager
def claimed(folder: Path) -> Iterator[Settings | None]:
    """Keep other fits out of the folder, and give the settings of the run that it holds."""
    if folder.exists() and not (folder / SETTINGS).is_file():
        ours = (_LOCK, f".{SETTINGS}.")  # What a fit that was killed at once leaves.
        if not folder.is_dir() or not all(one.name.startswith(ours) for one in folder.iterdir()):
            raise InputError(f"{folder} exists and is not a run. Name a new or empty folder.")
    # A fit writes inside the folder, and a link would send that to any file of the user's.
    if link := next(filter(Path.is_symlink, folder.rglob("*")), None):
        raise InputError(f"{link} is a link, which a fit would write through. Remove it.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another fit is running in {folder}. Wait for it to end.") from None
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another.") from None
    with lock:
        yield Settings.load(folder / SETTINGS) if (folder / SETTINGS).exists() else None
