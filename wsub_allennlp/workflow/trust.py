"""What a run or an archive by someone else may make this machine do."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from allennlp.models.archival import Archive


def open_archive(path: str | os.PathLike[str], cuda_device: int = -1) -> "Archive":
    """Load a `model.tar.gz` without running its author's code. Only this call imports torch."""
    from wsub_allennlp.predictors import opening

    return opening.open_archive(path, cuda_device)
