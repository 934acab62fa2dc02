"""Start-up of `allennlp ... --include-package wsub_allennlp`, run by `wsub_allennlp.pth`.

AllenNLP parses its arguments and imports `allennlp_models` before it loads any plugin, so these
changes cannot be made from one. Only the standard library may be imported here.
"""

import sys
from itertools import pairwise
from pathlib import Path
from types import ModuleType

# Command-line scorers that register nothing. Importing one makes NLTK download two corpora.
_DOWNLOADING_MODULES = ("narrativeqa", "orb", "orb_utils")


def running_allennlp() -> bool:
    """Whether this process is the `allennlp` script or `python -m allennlp`."""
    program = Path(sys.orig_argv[-len(sys.argv)])
    return program.name in ("allennlp", "allennlp.exe")


def start() -> None:
    included = ("--include-package", "wsub_allennlp") in pairwise(sys.argv)
    if not running_allennlp() or not (included or "--include-package=wsub_allennlp" in sys.argv):
        return
    for name in _DOWNLOADING_MODULES:
        module = ModuleType(f"allennlp_models.rc.tools.{name}")
        sys.modules.setdefault(module.__name__, module)
    if sys.argv[1] == "train":
        sys.argv[2:] = train_arguments(sys.argv[2:])


def train_arguments(arguments: list[str]) -> list[str]:
    """Default `-s` to `runs/<config name>`, and find a bundled config from any directory."""
    config = next((a for a in arguments if a.endswith((".jsonnet", ".json"))), None)
    if config is None:
        return arguments
    arguments = [_locate(config) if argument == config else argument for argument in arguments]
    if any(argument.startswith(("-s", "--s")) for argument in arguments):
        return arguments
    # First, so that an `-s` inside a cluster such as `-fs DIR` still wins.
    return ["-s", str(Path("runs", Path(config).stem)), *arguments]


def _locate(config: str) -> str:
    if Path(config).exists() or Path(config).parts[0] != "training_config":
        return config
    package = Path(__file__).parent
    # A wheel holds the configs inside the package; a clone, beside it.
    bundled = (root / config for root in (package, package.parent))
    return next((str(path) for path in bundled if path.is_file()), config)
