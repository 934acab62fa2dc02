"""The one training loop: epochs, checkpoints and early stopping."""

import logging
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Optional

import torch
from allennlp.common.util import dump_metrics, peak_cpu_memory
from allennlp.models import Model
from allennlp.training import Trainer

from wsub_allennlp.core.cache import replacing
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.progress import stages, tracked
from wsub_allennlp.core.spaces import Scores
from wsub_allennlp.modules.encoder import cache_features

logger = logging.getLogger(__name__)

Metrics = dict[str, Any]


@dataclass
class Progress:
    """`best_epoch` is -1 while nothing has beaten the starting point."""

    best: Metrics
    best_epoch: int = -1
    epochs_done: int = 0
    latest: Metrics = field(default_factory=dict)


class Loop(Trainer):
    """Keeps the weights with the best development `validation_metric`; a tie keeps the earlier.

    Epoch 0 scores the untrained model. Each later epoch is seeded by its number, so a recovered run
    repeats the queries of the epoch that it lost, and finds their answers in the cache.
    """

    #: The time that `_begin` takes, where all epochs together take 1.
    beginning_cost = 0.0

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        num_epochs: int,
        patience: Optional[int],
        cuda_device: int,
        validation_metric: str = "f1",
    ) -> None:
        super().__init__(serialization_dir, cuda_device)
        self.model = model.to(self.cuda_device)
        cache_features(model)
        if validation_metric not in ("f1", "span_f1"):
            raise InputError('trainer.validation_metric is "f1", or for tagging "span_f1".')
        self._metric = validation_metric
        #: The development metrics of each epoch.
        self.history: list[Metrics] = []
        self._folder = Path(serialization_dir)
        self._num_epochs = num_epochs
        self._patience = patience
        self._seed = torch.initial_seed()  # The config's `pytorch_seed`.

    def _begin(self) -> Metrics:
        """Put the model in the state that training has to beat, and return its metrics.

        Without any, epoch 0 is always kept.
        """
        return {}

    def _learn(self, epoch: int) -> Metrics:
        raise NotImplementedError

    def _epoch_cost(self, epoch: int) -> float:
        """Its time, against that of the others."""
        return 1

    def _validate(self) -> Metrics:
        raise NotImplementedError

    def _replaces(self, metrics: Metrics, best: Metrics) -> bool:
        """Whether a model with these development metrics becomes the best."""
        return bool(metrics[self._metric] > best.get(self._metric, -1))

    def _stop_reason(self) -> Optional[str]:
        return None

    def _state(self) -> dict[str, Any]:
        """What a checkpoint holds beside the weights: tensors and plain types only."""
        return {}

    def _restore(self, state: dict[str, Any]) -> None:
        pass

    def train(self) -> Metrics:
        started = time.monotonic()
        with stages(self.beginning_cost, 1) as next_stage:
            progress = self._recover() or self._start()
            next_stage()
            left = range(progress.epochs_done, self._num_epochs + 1)
            epochs = tracked(left, [*map(self._epoch_cost, left)])
            while not (reason := self._why_stop(progress)):
                next(epochs)
                self._run_epoch(progress)
        logger.info("Stopped: %s.", reason)
        self.model.load_state_dict(self._load("best.th"))
        self.model.eval()
        return {
            **progress.latest,
            "best_epoch": progress.best_epoch,
            **_prefixed("best_validation", progress.best),
            "stopped": reason,
            "training_duration": str(timedelta(seconds=time.monotonic() - started)),
            "peak_worker_0_memory_MB": peak_cpu_memory()[0] / 2**20,
        }

    def get_best_weights_path(self) -> Optional[str]:
        path = self._folder / "best.th"
        return str(path) if path.exists() else None

    def _why_stop(self, progress: Progress) -> Optional[str]:
        stale = progress.epochs_done - 1 - max(progress.best_epoch, 0)
        if reason := self._stop_reason():
            return reason
        if progress.epochs_done > self._num_epochs:
            return "all epochs are done"
        if self._patience is not None and stale >= self._patience:
            return "the development score stopped rising"
        return None

    def _start(self) -> Progress:
        torch.manual_seed(self._seed)
        progress = Progress(self._begin())
        self._save("best.th", self.model.state_dict())
        return progress

    def _run_epoch(self, progress: Progress) -> None:
        epoch = progress.epochs_done
        torch.manual_seed((self._seed * 1000 + epoch) % 2**63)
        self.model.train()
        learned = self._learn(epoch)
        self.model.eval()
        validated = self._validate()
        if self._replaces(validated, progress.best):
            progress.best, progress.best_epoch = validated, epoch
            self._save("best.th", self.model.state_dict())
        progress.epochs_done += 1
        self.history.append(validated)
        progress.latest = {
            "epoch": epoch,
            **_prefixed("training", learned),
            **_prefixed("validation", validated),
        }
        dump_metrics(str(self._folder / f"metrics_epoch_{epoch}.json"), progress.latest, log=True)
        state = {"progress": asdict(progress), "history": self.history, **self._state()}
        self._save("checkpoint.th", {"model": self.model.state_dict(), **state})

    def _recover(self) -> Optional[Progress]:
        if not (self._folder / "checkpoint.th").exists():
            return None
        state = self._load("checkpoint.th")
        self.model.load_state_dict(state["model"])
        self.history = state.get("history", [])
        self._restore(state)
        return Progress(**state["progress"])

    def _save(self, name: str, state: dict[str, Any]) -> None:
        with replacing(self._folder / name) as draft, draft.open("wb") as file:
            torch.save(state, file)

    def _load(self, name: str) -> dict[str, Any]:
        return torch.load(self._folder / name, map_location="cpu", weights_only=True)


def packed(scores: Iterable[Scores]) -> list[Any]:
    """Scores in the types that a checkpoint may hold."""
    return [(one.units, torch.tensor(one.probabilities)) for one in scores]


def unpacked(stored: Iterable[Any]) -> list[Scores]:
    return [Scores(units, found.numpy()) for units, found in stored]


def _prefixed(prefix: str, metrics: Metrics) -> Metrics:
    return {f"{prefix}_{name}": value for name, value in metrics.items()}
