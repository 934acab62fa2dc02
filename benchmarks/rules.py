"""Time exported rules on one core, and their import.

python benchmarks/rules.py [--texts FILE]
"""

import argparse
import random
import string
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle, islice
from pathlib import Path
from typing import Any

from wsub_allennlp.core.rules import Rule, Rules

RULES = 200
_IMPORT = (
    "import time; start = time.process_time(); from wsub_allennlp.core.rules import Rules; "
    "Rules([]); print(time.process_time() - start)"
)


def short_texts(count: int, seed: int = 0) -> Iterator[str]:
    """Distinct texts of about 12 made-up words by Zipf's law, with punctuation and a number."""
    rng = random.Random(seed)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(20000)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(count):
        first, second = (
            " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(3, 8))) for _ in "12"
        )
        yield f"{first.capitalize()} {number}, {second}."


def rules_for(texts: Sequence[str]) -> Rules:
    """Rules for the commonest words after the first fifty."""
    counts = Counter(word for text in texts for word in text.split() if word.isalpha())
    return Rules(Rule(word, word.swapcase()) for word, _ in counts.most_common(50 + RULES)[50:])


def measure(sizes: Sequence[int] = (50_000, 500_000), file: Path | None = None) -> list[dict]:
    """In processor time. `file` has a text on each line, and is repeated if it is too short."""
    runs = [subprocess.check_output([sys.executable, "-c", _IMPORT]) for _ in range(5)]
    rows: list[dict[str, Any]] = [{"work": "import", "cpu_s": sorted(map(float, runs))[2]}]
    for size in sizes:
        lines = cycle(file.read_text("utf-8").splitlines()) if file else short_texts(size)
        texts = list(islice(lines, size))
        rules = rules_for(texts[:5000])
        start = time.process_time()
        edits = sum(len(rules.rewrite(text).edits) for text in texts)
        seconds = time.process_time() - start
        rows.append(
            {
                "work": "rewrite",
                "texts": size,
                "characters_per_text": sum(map(len, texts)) / size,
                "edits_per_text": edits / size,
                "cpu_s": seconds,
                "texts_per_s": size / seconds,
            }
        )
    return rows


def show(rows: Sequence[dict]) -> None:
    for row in rows:
        print(*(f"{k}={round(v, 3) if isinstance(v, float) else v}" for k, v in row.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--texts", type=Path)
    arguments = parser.parse_args()
    show(measure(arguments.sizes, arguments.texts))


if __name__ == "__main__":
    main()
