"""What `allennlp train` does, for a config in memory, and without taking over the logging."""

from pathlib import Path
from typing import Any

from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.util import prepare_environment
from allennlp.models.archival import CONFIG_NAME, archive_model

from wsub_allennlp.core.cache import replacing


def train(config: dict[str, Any], folder: Path, archive: Path) -> None:
    """A trainer resumes from what it finds in `folder`. `archive` appears only when it is whole."""
    params = Params(config).duplicate()
    params.to_file(str(folder / CONFIG_NAME))
    prepare_environment(params)
    included = ["metrics.json", *params.pop("include_in_archive", [])]
    run = TrainModel.from_params(params, serialization_dir=str(folder), local_rank=0)
    run.finish(run.run())
    with replacing(archive) as draft:
        archive_model(folder, archive_path=draft, include_in_archive=included)
