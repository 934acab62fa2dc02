"""Where the paths in a config point."""

import logging
import os
from pathlib import Path

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.selection import parse_path

logger = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(name: str) -> Path:
    """The folder `fixtures` or `training_config`: in the package, or beside it in a checkout."""
    installed = _PACKAGE / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


def data_root() -> Path:
    """The folder that `WSUB_DATA` names, else the sample data."""
    return Path(os.environ.get("WSUB_DATA") or bundled("fixtures")).expanduser().absolute()


def is_sample_data(path: str | os.PathLike[str] | None = None) -> bool:
    """Whether any file that `path` names is sample data; without a path, whether the root is."""
    if path is None:
        return _is_sample(data_root())
    return any(_is_sample(_locate(part.path)) for part in parse_path(path))


def resolve(path: str | os.PathLike[str]) -> Path:
    """One file or folder, without a selector: the user's own, else the one under the data root."""
    found = _locate(path)
    if not _exists(found):
        raise InputError(_not_found(Path(path)))
    if _is_sample(found):
        logger.warning(
            "%s is synthetic sample data, so scores on it mean little. "
            "Set WSUB_DATA to a folder of real data.",
            path,
        )
    return found


def _locate(path: str | os.PathLike[str]) -> Path:
    own = Path(path).expanduser()
    return own.absolute() if own.is_absolute() or _exists(own) else data_root() / own


def _exists(path: Path) -> bool:
    """A folder inside an archive, as in `aclImdb.tar.gz/train`, exists if the archive does."""
    return path.exists() or (
        path.parent.name.endswith((".tar.gz", ".tgz")) and path.parent.is_file()
    )


def _is_sample(path: Path) -> bool:
    return path.resolve().is_relative_to(bundled("fixtures").resolve())


def _not_found(path: Path) -> str:
    if path.expanduser().is_absolute():
        return f"{path} does not exist. Check the path."
    if not os.environ.get("WSUB_DATA"):
        return (
            f"{path} is neither in the working directory nor in the sample data. "
            "Check the path, or set WSUB_DATA to the folder that holds it."
        )
    if not data_root().is_dir():
        return (
            f"Cannot find {path}: WSUB_DATA names {data_root()}, which is not a folder. "
            "Correct WSUB_DATA, or unset it to use the sample data."
        )
    return (
        f"{path} is neither in the working directory nor under WSUB_DATA ({data_root()}). "
        "Check the path, or put the file there; docs/data.md says where to get each data set."
    )
