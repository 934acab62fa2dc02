"""Where a system comes from: a run, an archive or a rules file."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wsub_allennlp.core.cache import file_sha256
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.extras import require_training
from wsub_allennlp.core.rules import Rules
from wsub_allennlp.data.files import Records, open_records
from wsub_allennlp.runtime.systems import Rewritten, System, each
from wsub_allennlp.services import connect
from wsub_allennlp.workflow.recipes import recipe_named
from wsub_allennlp.workflow.recipes.base import Parts
from wsub_allennlp.workflow.run import open_shipped
from wsub_allennlp.workflow.ship.trust import connect_stored

_READ = (".json", ".gz", ".onnx")


@dataclass(frozen=True)
class Source:
    """`path` is a run or an export, with a `system`; a rules file, with a `task`; or an archive."""

    path: Path
    system: str | None = None
    task: str | None = None

    @classmethod
    def find(cls, path: Path, system: str | None = None, task: str | None = None) -> Source:
        if not path.is_file():
            return cls(path.resolve(), open_shipped(path).fitted_system(system))
        if system is not None:
            raise InputError(f"--system chooses within a run's folder, and {path} is a file.")
        return cls(path.resolve(), task=task)

    def fingerprint(self) -> str:
        """Changes with any file that decides the answers."""
        files = [self.path]
        if self.system is not None:
            run = open_shipped(self.path)
            names = (self.system, *recipe_named(self.system).stands_on(run))
            files = [run.manifest_path, *[run.rules_path] * ("rules" in names)]
            inside = (one for name in names for one in sorted(run.system_folder(name).glob("*")))
            files += [file for file in inside if file.suffix in _READ]
        digests = [file_sha256(file) for file in files if file.is_file()]
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def records(self, rows: Any, text: str | None, encoding: str | None = None) -> Records:
        """Without `text`, rows that have the run's own text column are read by that."""
        if text is None and self.system and (usual := open_shipped(self.path).manifest.text_column):
            with suppress(InputError):  # Any fault but the column's name is raised again below.
                return open_records(rows, usual, encoding)
        return open_records(rows, text, encoding)

    def start(self, options: dict[str, Any], ledger: str | None, cuda_device: int) -> System:
        """Load it and connect it. `options` are the user's own for the service."""
        if self.system is not None:
            run, recipe = open_shipped(self.path), recipe_named(self.system)
            client = connect_stored(run, ledger, **options) if recipe.is_paid else None
            return Parts(run, client, cuda_device).calibrated(self.system)
        if self.path.suffix.lower() == ".json":
            return self._rules(dict(options), ledger)
        return self._archive(options, ledger, cuda_device)

    def _rules(self, options: dict[str, Any], ledger: str | None) -> System:
        rules = Rules.load(self.path)
        if self.task is None or "service" not in options:
            raise InputError(
                f"{self.path} holds only rules. Add --service SPEC, and --task tagging or "
                "classification."
            )
        client = connect(options.pop("service"), task=self.task, ledger=ledger, **options)
        return Rewritten(each(rules.rewrite), client)

    def _archive(self, options: dict[str, Any], ledger: str | None, cuda_device: int) -> System:
        require_training("An archive")
        from wsub_allennlp.archives.opening import open_archive
        from wsub_allennlp.predictors.systems import system_of

        archive = open_archive(self.path, cuda_device)
        if not (archive.model.default_predictor or "").startswith("wsub_"):
            raise InputError(
                f"{self.path} holds another kind of model. Name it as --service archive:PATH."
            )
        return system_of(archive.model, archive.validation_dataset_reader, ledger, **options)
