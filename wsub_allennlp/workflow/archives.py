"""`allennlp train`, in this process and without its output, on the configs that ship."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any

import _jsonnet

from wsub_allennlp.data.locations import bundled


def evaluate_config(snippet: str) -> dict[str, Any]:
    """`snippet` is jsonnet of our own, which may import from `training_config`."""
    return json.loads(_jsonnet.evaluate_snippet(str(bundled("training_config") / "fit"), snippet))


def with_encoder(config: Any, encoder: str | None = None) -> Any:
    """The config with `encoder`, or else `WSUB_ENCODER`, in place of every pretrained model."""
    encoder = encoder or os.environ.get("WSUB_ENCODER")
    if isinstance(config, list):
        return [with_encoder(item, encoder) for item in config]
    if not isinstance(config, dict) or not encoder:
        return config
    return {
        key: encoder
        if key == "model_name"
        else value
        if key == "service"
        else with_encoder(value, encoder)
        for key, value in config.items()
    }


def train_archive(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The metrics of the run in `folder`, which is trained, or resumed, until it has an archive."""
    if not (folder / "model.tar.gz").exists():
        import_module("wsub_allennlp.plugin")
        from wsub_allennlp.models.training_runs import train

        folder.mkdir(parents=True, exist_ok=True)
        with _logging_to(folder / "out.log"):
            train(with_encoder(config), folder, folder / "model.tar.gz")
    return json.loads((folder / "metrics.json").read_bytes())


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
