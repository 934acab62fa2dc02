"""The configs of `training_config/fit.libsonnet`, and training them as `allennlp train` would."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from wsub_allennlp.data.locations import bundled
from wsub_allennlp.workflow.recipes.base import Job

_MOST_WEIGHT = 4


def config_of(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    import _jsonnet

    snippet = f"function(job) (import 'fit.libsonnet')(job)['{name}']"
    place, job = bundled("training_config") / name, json.dumps(arguments, ensure_ascii=False)
    return json.loads(_jsonnet.evaluate_snippet(str(place), snippet, tla_codes={"job": job}))


def models_in(config: Any) -> Iterator[str]:
    """The pretrained models that a config reads, without its service."""
    if isinstance(config, dict):
        yield from filter(None, [config.get("model_name")])
        config = [value for key, value in config.items() if key != "service"]
    for part in config if isinstance(config, list) else ():
        yield from models_in(part)


def development_weight(job: Job) -> int:
    """The user's own development file is the best sample of the text to come."""
    even = min(math.ceil(len(job.train) / len(job.dev)), _MOST_WEIGHT)
    return even if job.arguments["dev_given"] else 1


def train(
    name: str, job: Job, folder: Path, extras: Mapping[str, Any] | None = None, **arguments: Any
) -> Any:
    """The trainer, once `folder` has its archive. It resumes from what it finds there."""
    import wsub_allennlp.plugin  # noqa: F401
    from wsub_allennlp.archives.training import logging_to, train

    paths = {split: str(job.run.data_path(split)) for split in ("train", "dev", "unlabelled")}
    given = {**job.arguments, "service": _service(job), "queries": job.queries, **arguments}
    given["paths"] = paths | arguments.get("paths", {})
    given["development_weight"] = development_weight(job)
    extras = {**(extras or {}), **({"allowance": job.allowance} if job.allowance else {})}
    folder.mkdir(parents=True, exist_ok=True)
    with logging_to(folder / "out.log"):
        return train(config_of(name, given), folder, folder / "model.tar.gz", **extras)


def _service(job: Job) -> dict[str, Any] | None:
    """AllenNLP would read the label "None" as no label. The client spells it back."""
    if (service := job.run.service) is None:
        return None
    labels = {k: "none" if v == "None" else v for k, v in service["label_map"].items()}
    return service | {"label_map": labels}
