"""The rows of a file that have a text and a label, and why the others were skipped."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tasks import Classification, Tagging
from wsub_allennlp.data.columns import field
from wsub_allennlp.data.entities import spans_from_names, spans_from_offsets
from wsub_allennlp.data.exports import annotation
from wsub_allennlp.data.jsonl import class_label
from wsub_allennlp.data.names import ENTITY_NAMES, name_key
from wsub_allennlp.data.records import text_of
from wsub_allennlp.data.rows import Row
from wsub_allennlp.data.tables import SAMPLE, Entry, Table, Uncomputed, is_prediction

_NO_LABEL = "no label"
_RAGGED = "more cells than the header has. Put quotes around a text that holds the separator."


@dataclass(frozen=True)
class Labelled:
    """`lines` and `skipped` count in `unit`: lines, a sheet's rows, or a JSON array's items."""

    task: str
    rows: list[Row]
    lines: list[int]
    skipped: list[tuple[int, str]]
    text_column: str
    label_column: str
    unit: str = "line"

    @property
    def counts(self) -> Counter[str]:
        """Rows of each class, or entities of each type."""
        classes = Counter(row.label for row in self.rows if row.label is not None)
        return classes + Counter(span.label for row in self.rows for span in row.entities or ())

    @property
    def labels(self) -> list[str]:
        return sorted(self.counts)


class _Skip(Exception):
    """Says why a row cannot be used."""


def labelled_rows(table: Table, text_column: str, label_column: str) -> Labelled:
    skipped: list[tuple[int, str]] = []
    annotated: list[tuple[Entry, str, Any]] = []
    for entry in table.entries():
        try:
            annotated.append((entry, *_annotated(table, entry, text_column, label_column)))
        except _Skip as reason:
            skipped.append((entry.line, str(reason)))
    tagging = name_key(label_column) in ENTITY_NAMES or _are_entities(annotated)
    regular = {name_key(str(value)) for entry, _, value in annotated if not entry.ragged}
    rows, lines = [], []
    for entry, text, value in annotated:
        try:
            if entry.ragged:
                # A separator in the text would have moved the label, if the label comes after it.
                order = list(entry.fields).index
                fits = value if tagging else name_key(str(value)) in regular
                if not fits or order(label_column) < order(text_column):
                    raise _Skip(_RAGGED)
            row = _tagged(text, value) if tagging else _classified(text, value)
        except _Skip as reason:
            skipped.append((entry.line, str(reason)))
            continue
        except InputError as error:
            raise table.error(entry.line, str(error)) from None
        fields = {k: v for k, v in entry.fields.items() if k not in (text_column, label_column)}
        rows.append(replace(row, fields=fields, tokens=entry.tokens))
        lines.append(entry.line)
    skipped.sort()
    if not rows:
        first = f" The first, at {table.unit} {skipped[0][0]}: {skipped[0][1]}" if skipped else ""
        raise InputError(f"{table.path} has no usable labelled rows.{first}")
    task = Tagging.name if tagging else Classification.name
    labelled = Labelled(task, rows, lines, skipped, text_column, label_column, table.unit)
    return match_labels([label for label, _ in labelled.counts.most_common()], labelled)


def match_labels(known: Labelled | Iterable[str], other: Labelled) -> Labelled:
    """`other`, with labels that differ only in case or spaces spelled as the first known one."""
    spellings: dict[str, str] = {}
    for label in known.labels if isinstance(known, Labelled) else known:
        spellings.setdefault(name_key(label), " ".join(label.split()))
    table = {label: spellings.get(name_key(label), label) for label in other.labels}
    if all(old == new for old, new in table.items()):
        return other
    return replace(other, rows=[_respelled(row, table) for row in other.rows])


def _respelled(row: Row, table: Mapping[str, str]) -> Row:
    if row.label is not None:
        return replace(row, label=table[row.label])
    spans = (replace(span, label=table[span.label]) for span in row.entities or ())
    return replace(row, entities=tuple(spans))


def _annotated(table: Table, entry: Entry, text_column: str, label_column: str) -> tuple[str, Any]:
    fields = entry.fields
    text, value = text_of(table, entry, text_column), field(fields, label_column)
    for cell in (field(fields, text_column), value):
        if isinstance(cell, Uncomputed):
            raise _Skip(f"{cell[:40]!r} is a formula without a value. Recalculate and save it.")
    if text is None or not text.strip():
        raise _Skip("no text" if any(str(one).strip() for one in fields.values()) else "empty row")
    if name_key(str(value)) == name_key(label_column) and name_key(text) == name_key(text_column):
        raise _Skip("repeats the header")
    if is_prediction(fields) and fields["error"] and label_column in ("label", "entities"):
        raise _Skip("a prediction that failed")
    if "_input_hash" in fields and fields.get("answer") in ("reject", "ignore"):  # Prodigy
        raise _Skip(f"its answer is {fields['answer']!r}")
    try:
        return text, annotation(value)
    except InputError as error:
        raise _Skip(error) from None


def _are_entities(annotated: list[tuple[Entry, str, Any]]) -> bool:
    """Whether most labels are lists of offsets, or name parts of their text."""
    given = [(text, value) for _, text, value in annotated if value][:SAMPLE]
    found = 0
    for text, value in given:
        if isinstance(value, list | tuple):
            found += isinstance(value[0], list | tuple | dict)
        elif isinstance(value, str):
            with suppress(InputError):
                found += bool(spans_from_names(value, text))
    # Classes such as `billing:refund` often name a word of the text too, but they recur.
    recur = 0 < 5 * len({value for _, value in given if isinstance(value, str)}) < len(given)
    return found > (0.9 if recur else 0.5) * len(given)


def _tagged(text: str, value: Any) -> Row:
    if value is None or value != value:
        raise _Skip(f"{_NO_LABEL}. Write [] for a text without entities.")
    if not isinstance(value, str):
        return Row(text, entities=spans_from_offsets(value, text))
    try:
        return Row(text, entities=spans_from_names(value, text))
    except InputError as error:  # A slip in typing, which says nothing about other rows.
        raise _Skip(error) from None


def _classified(text: str, value: Any) -> Row:
    label = None if value == [] else class_label(value)
    if label is None or not name_key(label):
        raise _Skip(_NO_LABEL)
    return Row(text, label)
