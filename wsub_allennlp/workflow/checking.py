"""What a labelled file holds, and what a fit on it could prove."""

import os
from collections import defaultdict
from dataclasses import dataclass

from wsub_allennlp.core.tasks import Tagging
from wsub_allennlp.core.tokens import text_key
from wsub_allennlp.data.files import read_labelled
from wsub_allennlp.data.rows import Row
from wsub_allennlp.evaluation.verdict import detectable_gain
from wsub_allennlp.workflow.splitting import HELD_OUT_SHARE


@dataclass(frozen=True)
class Repeat:
    """A text that several rows have, whatever its case and spacing, and what each says of it."""

    text: str
    lines: list[int]
    labels: list[str]

    @property
    def is_conflict(self) -> bool:
        return len(set(self.labels)) > 1


@dataclass(frozen=True)
class Check:
    """Line numbers count in `unit`. `labels` counts each class's rows, or each type's entities.

    `detectable_gain` is in points, for the `test_rows` distinct texts that `fit` would hold out.
    `detectable_gain_as_test` is for the whole file given as `--test`.
    """

    task: str
    text_column: str
    label_column: str
    unit: str
    kept: int
    skipped: list[tuple[int, str]]
    labels: dict[str, int]
    repeats: list[Repeat]
    test_rows: int
    detectable_gain: float
    detectable_gain_as_test: float

    @property
    def conflicts(self) -> list[Repeat]:
        return [repeat for repeat in self.repeats if repeat.is_conflict]


def check(path: str | os.PathLike[str], text: str | None = None, label: str | None = None) -> Check:
    """Read a labelled file as `fit` would. `text` and `label` name its columns."""
    labelled = read_labelled(path, text, label)
    groups: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    for line, row in zip(labelled.lines, labelled.rows, strict=True):
        groups[row.key].append((line, row))
    repeats = [
        Repeat(same[0][1].text, [line for line, _ in same], [_gold(row) for _, row in same])
        for same in groups.values()
        if len(same) > 1
    ]
    entities = sum(len(same[0][1].entities or ()) for same in groups.values())

    def gain(share: float) -> float:
        found = round(share * entities) if labelled.task == Tagging.name else None
        return detectable_gain(labelled.task, round(share * len(groups)), found)

    return Check(
        task=labelled.task,
        text_column=labelled.text_column,
        label_column=labelled.label_column,
        unit=labelled.unit,
        kept=len(labelled.rows),
        skipped=labelled.skipped,
        labels=dict(labelled.counts.most_common()),
        repeats=repeats,
        test_rows=round(HELD_OUT_SHARE * len(groups)),
        detectable_gain=gain(HELD_OUT_SHARE),
        detectable_gain_as_test=gain(1),
    )


def _gold(row: Row) -> str:
    """Entities are compared by name, as case and spacing may move their offsets."""
    names = (f"{text_key(row.text[s.start : s.end])}:{s.label}" for s in row.entities or ())
    return row.label or "; ".join(names) or "no entities"
