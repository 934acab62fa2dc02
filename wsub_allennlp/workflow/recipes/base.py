"""What a recipe is given, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from wsub_allennlp.core.extras import require_training
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.tasks import Task
from wsub_allennlp.core.values import Example
from wsub_allennlp.runtime.calibration import CALIBRATION, Calibration
from wsub_allennlp.runtime.systems import Calibrated, System
from wsub_allennlp.services import Client
from wsub_allennlp.services.allowance import Allowance, Demand
from wsub_allennlp.workflow.run import Run

#: In the order of fitting. The package fills it.
RECIPES: dict[str, Recipe] = {}


class Skipped(Exception):
    """A system cannot be fitted to this data or budget. The message says why."""


class Sizes(NamedTuple):
    """Distinct texts."""

    train: int
    dev: int
    unlabelled: int


@dataclass(frozen=True)
class Job:
    """What a system may learn from. It may add up to `queries` texts to those already asked."""

    run: Run
    train: Sequence[Example]
    dev: Sequence[Example]
    unlabelled: Sequence[Example]
    #: The arguments of `training_config/fit.libsonnet` that hold for the whole fit.
    arguments: Mapping[str, Any]
    allowance: Allowance | None = None
    queries: int = 0

    @property
    def task(self) -> Task:
        return self.run.task

    @property
    def labelled(self) -> list[Example]:
        return [*self.train, *self.dev]

    @property
    def client(self) -> Client:
        assert self.allowance is not None
        return self.allowance.client

    @property
    def parts(self) -> Parts:
        """The systems that are fitted already."""
        client = self.allowance.client if self.allowance else None
        return Parts(self.run, client, self.arguments["cuda_device"], cached=True)


@dataclass(frozen=True)
class Fitted:
    """`held_out` answers each labelled row without its label, or is `None` for that row."""

    held_out: Sequence[Outcome | None]
    #: Whether the development rows picked the model.
    tuned: bool = False
    #: The development score, from 0 to 1, after so many queries.
    curve: Sequence[tuple[int, float]] = ()
    #: The held-out score, from 0 to 100, when it asks about so many texts in 100.
    calls: Sequence[tuple[float, float]] = ()
    #: The held-out score, from 0 to 100, after so many labels.
    learning: Sequence[tuple[int, float]] = ()
    #: What the verdict's reader must know.
    caveats: Sequence[str] = ()
    #: Whether more queries might have changed it.
    wanted_more: bool = True


@dataclass
class Parts:
    """What a system is loaded with. Its encoders use the feature cache if `cached`."""

    run: Run
    client: Client | None
    cuda_device: int = -1
    cached: bool = False
    loaded: dict[str, System] = field(default_factory=dict)

    def system(self, name: str) -> System:
        if name not in self.loaded:
            self.loaded[name] = RECIPES[name].load(self.run.system_folder(name), self)
        return self.loaded[name]

    def calibrated(self, name: str) -> System:
        """The system as it is tested and shipped. That of an earlier release has no calibration."""
        system, path = self.system(name), self.run.system_folder(name) / CALIBRATION
        return Calibrated(system, Calibration.load(path)) if path.exists() else system

    def model(self, folder: Path) -> Any:
        """The archived model there."""
        require_training(f"The system {folder.name}")
        from wsub_allennlp.archives.opening import open_archive
        from wsub_allennlp.modules.encoder import cache_features

        model = open_archive(folder / "model.tar.gz", self.cuda_device).model
        if self.cached:
            cache_features(model)
        return model


class Recipe(ABC):
    """How one system is fitted into its folder of a run, and loaded from there."""

    name: ClassVar[str]
    #: How the report speaks of it.
    description: ClassVar[str]
    #: Whether the fitted system needs the service.
    is_paid: ClassVar[bool] = True
    #: Whether it trains the config of its name in `fit.libsonnet`.
    is_trained: ClassVar[bool] = False
    #: Whether it learns a teacher's probabilities, and so starts nearly calibrated.
    is_distilled: ClassVar[bool] = False
    #: Whether it needs unlabelled text. Its queries are then about that text.
    needs_unlabelled: ClassVar[bool] = False
    #: The systems without which it cannot be fitted.
    builds_on: ClassVar[tuple[str, ...]] = ()
    #: The files of its folder that answer without torch, if any do.
    exported: ClassVar[tuple[str, ...] | None] = None

    def stands_on(self, run: Run) -> tuple[str, ...]:
        """The other systems that answer within it."""
        return ()

    def asks_service(self, run: Run) -> bool:
        """Whether the system that this run has fitted would ask about any text."""
        return self.is_paid

    def demand(self, sizes: Sizes) -> Demand:
        return Demand()

    @abstractmethod
    def fit(self, job: Job, earlier: Mapping[str, Fitted], folder: Path) -> Fitted:
        """After a kill, it resumes or starts again."""

    @abstractmethod
    def load(self, folder: Path, parts: Parts) -> System: ...
