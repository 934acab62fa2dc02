"""Training, development and test rows that share no text, and a sample of unlabelled ones."""

import hashlib
import heapq
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.files import Labelled, match_labels, read_labelled, read_unlabelled
from wsub_allennlp.data.rows import Row
from wsub_allennlp.data.selection import shuffled

File = str | os.PathLike[str]

HELD_OUT_SHARE = 0.25
MOST_UNLABELLED = 5000
# Five folds need five texts.
_LEAST_TEXTS = {"train": 5, "dev": 2, "test": 2}
_NAMES = {"train": "training", "dev": "development", "test": "test"}


@dataclass(frozen=True)
class Split:
    """`rows` has `train`, `dev`, `test` and `unlabelled`, each in a seeded order.

    `notes` says what was left out.
    """

    task: str
    labels: list[str]
    text_column: str | None
    rows: dict[str, list[Row]]
    notes: list[str]
    dev_given: bool

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(rows) for name, rows in self.rows.items()}

    def texts(self, *names: str) -> list[str]:
        """The distinct texts of these splits."""
        return list(dict.fromkeys(row.text for name in names for row in self.rows[name]))

    def fingerprint(self, name: str) -> str:
        content = [(row.text, row.label, row.entities, row.tokens) for row in self.rows[name]]
        return hashlib.sha256(ascii(content).encode()).hexdigest()


def split_files(
    file: File,
    dev: File | None,
    test: File | None,
    unlabelled: File | None,
    text: str | None,
    label: str | None,
    seed: int,
    max_unlabelled: int,
) -> Split:
    notes: list[str] = []
    main = _read(file, text, label, notes)
    given = {}
    for name, path in (("dev", dev), ("test", test)):
        if path is not None:
            other = _read(path, text, label, notes)
            if other.task != main.task:
                raise InputError(
                    f"{file} is labelled for {main.task}, but {path} for {other.task}. "
                    "Give files of one task, or name the column with --label."
                )
            given[name] = match_labels(main.labels, other).rows
    rows = split_rows(main.rows, given, seed, notes)
    _check(file, main.task, rows)
    rows["unlabelled"] = []
    if unlabelled is not None:
        taken = {row.key for row in rows["test"]}
        rows["unlabelled"] = _sample(unlabelled, text, taken, seed, max_unlabelled, notes)
    labels = _labels(rows["train"] + rows["dev"])
    if unseen := _labels(rows["test"]) - labels:
        notes.append(f"Only the test rows have {', '.join(sorted(unseen))}, so nothing learns it.")
    return Split(main.task, sorted(labels | unseen), main.text_column, rows, notes, "dev" in given)


def split_rows(
    rows: Sequence[Row], given: dict[str, list[Row]], seed: int, notes: list[str]
) -> dict[str, list[Row]]:
    """Hold out whichever of `dev` and `test` is not `given`. The test keeps a shared text."""
    splits = {"train": list(rows), **given}
    for held, others in (("test", ("train", "dev")), ("dev", ("train",))):
        if held not in splits:
            splits[held] = _hold_out(splits["train"], seed)
        keys = {row.key for row in splits[held]}
        for name in filter(splits.__contains__, others):
            kept = [row for row in splits[name] if row.key not in keys]
            if (lost := len(splits[name]) - len(kept)) and given.keys() & {held, name} - {"train"}:
                rows_lost = f"{lost:,} {_NAMES[name]} rows"
                notes.append(f"Dropped {rows_lost} whose text is in the {_NAMES[held]} data.")
            splits[name] = kept
    return {
        name: [row for group in _groups(splits[name], seed + 1) for row in group] for name in _NAMES
    }


def _hold_out(rows: Sequence[Row], seed: int) -> list[Row]:
    """A share of each class, or of the texts with each rarest entity type. A lone text stays."""
    counts = Counter(label for row in rows for label in _labels([row]))
    strata = defaultdict(list)
    for group in _groups(rows, seed):
        rarest = min(_labels(group), key=lambda label: (counts[label], label), default="")
        strata[rarest].append(group)
    held, owed = [], 0.0
    for _, groups in sorted(strata.items()):
        for group in groups:
            owed += HELD_OUT_SHARE * len(group)
            if 2 * owed >= len(group) and group is not groups[0]:
                held += group
                owed -= len(group)
    return held


def _groups(rows: Sequence[Row], seed: int) -> list[list[Row]]:
    """The rows of each text, in an order that does not depend on the file's."""
    groups = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.text, row.label or "", row.entities or ())):
        groups[row.key].append(row)
    return [groups[row.key] for row in shuffled(rows, seed)]


def _sample(
    path: File, text: str | None, taken: Collection[str], seed: int, size: int, notes: list[str]
) -> list[Row]:
    """The `size` distinct texts with the highest seeded hashes, in flat memory."""
    heap: list[tuple[bytes, str]] = []
    ranks: set[bytes] = set()
    count = dropped = 0
    for row in map(Row, read_unlabelled(path, text)):
        if row.key in taken:
            dropped += 1
            continue
        count += 1
        rank = hashlib.sha256(f"{seed} {row.key}".encode(errors="surrogatepass")).digest()
        if rank not in ranks:
            ranks.add(rank)
            heapq.heappush(heap, (rank, row.text))
            if len(heap) > size:
                ranks.remove(heapq.heappop(heap)[0])
    if dropped:
        notes.append(f"Dropped {dropped:,} unlabelled rows whose text is in the test data.")
    if count > len(heap) == size:
        notes.append(
            f"Using a seeded sample of {size:,} of the {count:,} unlabelled texts; "
            "--max-unlabelled changes that."
        )
    return [Row(text) for _, text in sorted(heap)]


def _read(path: File, text: str | None, label: str | None, notes: list[str]) -> Labelled:
    labelled = read_labelled(path, text, label)
    if labelled.skipped:
        line, reason = labelled.skipped[0]
        notes.append(
            f"Skipped {len(labelled.skipped):,} rows of {Path(path).name}, first {labelled.unit} "
            f"{line} ({reason}); `wsub check` lists them."
        )
    return labelled


def _check(file: File, task: str, rows: dict[str, list[Row]]) -> None:
    for name, least in _LEAST_TEXTS.items():
        if (count := len({row.key for row in rows[name]})) < least:
            raise InputError(
                f"Too few rows: {file} leaves {count} distinct {_NAMES[name]} texts, and a fit "
                f"needs {least}. Label more texts; a verdict takes a few hundred."
            )
    labels = _labels(rows["train"])
    if task == "tagging" and not labels:
        raise InputError(f"The training rows of {file} have no entities. Label some.")
    if task == "classification" and len(labels) < 2:
        raise InputError(
            f"The training rows of {file} have only one class, {min(labels)!r}. "
            "Label texts of another, or name the right column with --label."
        )


def _labels(rows: Sequence[Row]) -> set[str]:
    classes = {row.label for row in rows if row.label is not None}
    return classes | {span.label for row in rows for span in row.entities or ()}
