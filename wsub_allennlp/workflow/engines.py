"""A run's system, an archive or a rules file, loaded and connected in this process."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wsub_allennlp.core.cache import file_sha256
from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.rules import Rules
from wsub_allennlp.core.tasks import Task, task_named
from wsub_allennlp.core.values import Example
from wsub_allennlp.services import Client, connect
from wsub_allennlp.workflow.run import MANIFEST, Run
from wsub_allennlp.workflow.systems import system_class
from wsub_allennlp.workflow.systems.rewriting import Rewriting
from wsub_allennlp.workflow.trust import connect_stored, open_archive


class Engine:
    """`overlap` threads may be in `predict` at once."""

    def __init__(
        self,
        task: Task,
        predict: Callable[[Sequence[str]], list[Outcome]],
        client: Client | None,
        overlap: int = 1,
    ) -> None:
        self.task, self.predict, self.client, self.overlap = task, predict, client, overlap
        self.turns = threading.Semaphore(overlap)

    @classmethod
    def rewriting(
        cls, task: Task, rewrite: Callable[[Sequence[str]], list[Rewrite]], client: Client
    ) -> "Engine":
        """One thread rewrites at a time, as it may run a model, while others await the service."""
        lock = threading.Lock()

        def predict(texts: Sequence[str]) -> list[Outcome]:
            with lock:
                rewrites = rewrite(texts)
            return client.ask_rewritten(rewrites)

        return cls(task, predict, client, client.concurrency)


@dataclass(frozen=True)
class Source:
    """`path` is a run, which has a `system`; a rules file, which needs a `task`; or an archive."""

    path: Path
    system: str | None = None
    task: str | None = None

    @classmethod
    def find(cls, path: Path, system: str | None = None, task: str | None = None) -> "Source":
        if not path.is_file():
            return cls(path.resolve(), fitted_system(Run.open(path), system))
        if system is not None:
            raise InputError(f"--system chooses within a run's folder, and {path} is a file.")
        return cls(path.resolve(), task=task)

    def fingerprint(self) -> str:
        """Changes with any file that decides the answers."""
        files = [self.path]
        if self.system is not None:
            run = Run.open(self.path)
            names = (self.system, *system_class(self.system).builds_on)
            folders = [run.system_folder(name) for name in names]
            files = [run.folder / MANIFEST, *[run.rules_path] * (self.system == "rules")]
            files += [f for one in folders for f in sorted(one.glob("*")) if f.suffix != ".th"]
        digests = [file_sha256(file) for file in files if file.is_file()]
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def start(self, options: dict[str, Any], ledger: str | None, cuda_device: int) -> Engine:
        """`options` are the user's own for the service."""
        if self.system is not None:
            return _from_run(Run.open(self.path), self.system, options, ledger, cuda_device)
        if self.path.suffix.lower() == ".json":
            return _from_rules(self.path, self.task, options, ledger)
        return _from_archive(self.path, options, ledger, cuda_device)


def fitted_system(run: Run, name: str | None) -> str:
    """`name` if the run has such a system, and by default the chosen one."""
    if run.manifest.chosen is None:
        raise InputError(f"{run.folder} is unfinished. Run the same `wsub fit` again to resume it.")
    name = name.strip().lower() if name else run.manifest.chosen
    if name not in run.manifest.systems:
        fitted = ", ".join(run.manifest.systems)
        raise InputError(f"{run.folder} has no system {name!r}. Choose from {fitted}.")
    return name


def _from_run(
    run: Run, name: str, options: dict[str, Any], ledger: str | None, cuda_device: int
) -> Engine:
    system = system_class(name)(run, cuda_device)
    client = connect_stored(run, ledger, **options) if system.asks_service else None
    # Load now, so that a damaged file is found before any query.
    if client and isinstance(system, Rewriting):
        system.rewrite([""])
        return Engine.rewriting(run.task, system.rewrite, client)
    system.predict([], client)
    return Engine(run.task, lambda texts: system.predict(texts, client), client)


def _from_rules(
    path: Path, task: str | None, options: dict[str, Any], ledger: str | None
) -> Engine:
    rules, options = Rules.load(path), dict(options)
    if task is None or "service" not in options:
        raise InputError(
            f"{path} holds only rules. Add --service SPEC, and --task tagging or classification."
        )
    client = connect(options.pop("service"), task=task, ledger=ledger, **options)
    return Engine.rewriting(task_named(task), lambda texts: [*map(rules.rewrite, texts)], client)


def _from_archive(
    path: Path, options: dict[str, Any], ledger: str | None, cuda_device: int
) -> Engine:
    archive = open_archive(path, cuda_device)

    from allennlp.predictors import Predictor

    from wsub_allennlp.predictors.predictors import RowPredictor

    kind = archive.model.default_predictor or ""
    if not kind.startswith("wsub_"):
        raise InputError(f"{path} holds another kind of model. Name it as --service archive:PATH.")
    arguments = {"ledger": ledger, **options} if kind == "wsub_rewrite" else {}
    predictor = Predictor.from_archive(archive, kind, extra_args=arguments)
    assert isinstance(predictor, RowPredictor)
    return Engine(
        predictor._task,
        lambda texts: predictor._predict([Example.from_text(text) for text in texts]),
        getattr(predictor, "client", None),
    )
