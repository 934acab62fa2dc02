"""Pin the installed version of everything that the package and its extras require.

Unlike `pip freeze`, this leaves out stray packages and keeps platform markers, so that the CUDA
wheels are skipped where they do not exist. Requirements of other platforms are not pinned.
"""

import sys
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HEADER = "# Written by `make lock`. Install with `pip install --no-deps -r requirements.lock`.\n"
PROJECT = Requirement("wsub_allennlp[aws,azure,benchmarks,dev,google,parquet,train]")
# Their own requirements are stale; setup.py lists them without the upper pins.
WITHOUT_DEPENDENCIES = ["allennlp", "allennlp-models"]
# cached-path's cap on rich holds import-linter back, and the grimp that it pins cannot parse 3.14.
WITHOUT_DEPENDENCIES += ["import-linter", "grimp"]
LINUX_ONLY = ("cuda-", "nvidia-", "triton")


def closure(root: Requirement) -> set[str]:
    seen: set[tuple[str, str]] = set()
    pending = [root]
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        version = distribution(name).version
        if not requirement.specifier.contains(version, prereleases=True):
            raise SystemExit(f"{name} {version} is installed, but {requirement} is required")
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, distribution(name).requires or ())
                pending += [r for r in needs if not r.marker or r.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen} - {canonicalize_name(root.name)}


def pin(name: str) -> str:
    marker = '; sys_platform == "linux"' if name.startswith(LINUX_ONLY) else ""
    return f"{name}=={distribution(name).version}{marker}\n"


if __name__ == "__main__":
    names = sorted({*closure(PROJECT), *WITHOUT_DEPENDENCIES})
    Path(sys.argv[1]).write_text(HEADER + "".join(map(pin, names)))
