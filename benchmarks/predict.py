"""Time `wsub predict` with rules and a local function, at one size and at ten times that.

python benchmarks/predict.py
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from rules import rules_for, short_texts, show

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.workflow.shipped import SERVICE, make_run  # noqa: E402

WSUB = [sys.executable, "-c", "from wsub_allennlp.commands import main; main()"]
# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURED = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


@contextmanager
def fresh_run() -> Iterator[Path]:
    """A run on rules, in a temporary folder with an empty cache."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, WSUB_CACHE=folder):
        yield make_run(Path(folder, "run"), rules_for(list(short_texts(5000))))


def measure(sizes: Sequence[int] = (100_000, 1_000_000)) -> list[dict]:
    """Every text is new, so each is sent and cached. Start-up is included."""
    rows = []
    for size in sizes:
        with fresh_run() as run:
            file, output = run.with_name("in.jsonl"), run.with_name("out.jsonl")
            with file.open("w") as stream:
                stream.writelines(json.dumps({"text": text}) + "\n" for text in short_texts(size))
            command = [*WSUB, "predict", run, file, "-o", output, "--service", SERVICE]
            start = time.perf_counter()
            used = subprocess.check_output([sys.executable, "-c", _MEASURED, *command], cwd=ROOT)
            wall, (cpu, kibibytes) = time.perf_counter() - start, map(float, used.split())
        rows.append({"rows": size, "wall_s": wall, "cpu_s": cpu, "peak_mb": kibibytes / 1024})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    show(measure(parser.parse_args().sizes))


if __name__ == "__main__":
    main()
