"""`allennlp train`, in this process and without its output, on the configs that ship."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any

import _jsonnet

from wsub_allennlp.data.locations import bundled
from wsub_allennlp.workflow.run import Run
from wsub_allennlp.workflow.systems.base import Job


def evaluate_config(snippet: str) -> dict[str, Any]:
    """`snippet` is jsonnet of our own, which may import from `training_config`."""
    return json.loads(_jsonnet.evaluate_snippet(str(bundled("training_config") / "fit"), snippet))


def train_on(run: Run, job: Job, config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Train `config` on the run's own splits, with the job's seed, device and encoder."""
    config = (_with_encoder(config, job.encoder) if job.encoder else config) | {
        "dataset_reader": {"type": "wsub_jsonl"},
        "train_data_path": str(run.data_path("train")),
        "validation_data_path": str(run.data_path("dev")),
        "datasets_for_vocab_creation": ["train", "validation"],
        "data_loader": {"batch_size": 32},
        **dict.fromkeys(("random_seed", "numpy_seed", "pytorch_seed"), job.seed),
    }
    config["trainer"]["cuda_device"] = job.cuda_device
    return train_archive(config, folder)


def train_archive(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The metrics of the run in `folder`, which is trained, or resumed, until it has an archive."""
    if not (folder / "model.tar.gz").exists():
        import_module("wsub_allennlp.plugin")
        from wsub_allennlp.models.training_runs import train

        folder.mkdir(parents=True, exist_ok=True)
        with _logging_to(folder / "out.log"):
            train(config, folder, folder / "model.tar.gz")
    return json.loads((folder / "metrics.json").read_bytes())


def trainers_service(job: Job) -> dict[str, Any]:
    """AllenNLP would read the label "None" as no label. The client spells it back."""
    assert job.service is not None
    labels = {k: "none" if v == "None" else v for k, v in job.service["label_map"].items()}
    return job.service | {"label_map": labels}


def _with_encoder(config: Any, encoder: str, key: str = "") -> Any:
    if isinstance(config, list):
        return [_with_encoder(item, encoder) for item in config]
    if isinstance(config, dict) and key != "service":
        return {name: _with_encoder(value, encoder, name) for name, value in config.items()}
    return encoder if key == "model_name" else config


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    with path.open("a", encoding="utf-8") as log, redirect_stderr(log):
        handler = logging.StreamHandler(log)
        loggers = [logging.getLogger(name) for name in ("allennlp", "wsub_allennlp.training")]
        before = [(logger.level, logger.propagate) for logger in loggers]
        for logger in loggers:
            logger.addHandler(handler)
            logger.setLevel(logging.INFO)
            logger.propagate = False
        try:
            yield
        finally:
            for logger, (level, propagate) in zip(loggers, before, strict=True):
                logger.removeHandler(handler)
                logger.setLevel(level)
                logger.propagate = propagate
