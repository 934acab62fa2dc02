"""JSON Lines: an object a line, with `text` and perhaps `label` or `entities`."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Span
from wsub_allennlp.data.rows import Row
from wsub_allennlp.data.text import line_error, numbered_lines

_OURS = ("text", "label", "entities")


def json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object. Blank lines are skipped."""
    fix = "Write one whole JSON object on each line, with no array around them."
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            problem = f"not JSON ({error.msg}, column {error.colno}). {fix}"
            raise line_error(path, number, problem) from None
        if not isinstance(record, dict):
            raise line_error(path, number, f"not a JSON object. {fix}")
        yield number, record


def read_jsonl(path: Path, uniform: bool = True) -> list[Row]:
    """The file's rows. If `uniform`, all have a label, all have entities, or none has either."""
    rows = {}
    for number, record in json_objects(path):
        try:
            rows[number] = row_from_json(record)
        except InputError as error:
            raise line_error(path, number, str(error)) from None
    if uniform:
        _check_uniform(path, {number: row for number, row in rows.items() if row.text.strip()})
    return list(rows.values())


def row_from_json(record: dict[str, Any]) -> Row:
    if "text" not in record:
        raise InputError(
            f'no "text" among the fields {list(record)}. Name the text\'s field "text".'
        )
    text = "" if record["text"] is None else record["text"]
    if not isinstance(text, str):
        raise InputError(f'"text" is {json.dumps(text)[:40]}. Make it a string.')
    fields = {name: value for name, value in record.items() if name not in _OURS}
    return Row(
        text, _label(_whole(record.get("label"))), _entities(record.get("entities"), text), fields
    )


def _whole(value: Any) -> Any:
    """Data frames write 8 as 8.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _label(value: Any) -> str | None:
    if isinstance(value, list | dict):
        raise InputError('"label" holds several values. Give one class, or use "entities".')
    if isinstance(value, str):
        return value.strip() or None
    return None if value is None or value != value else json.dumps(value)  # NaN is no label.


def _entities(value: Any, text: str) -> tuple[Span, ...] | None:
    if value is None:
        return None
    if not isinstance(value, list):
        raise InputError('"entities" is not a list. Write [] for a text that has none.')
    spans = sorted(_span(entity, text) for entity in value)
    for first, second in pairwise(spans):
        if second.start < first.end:
            raise InputError(
                f"the entities at {first.start}:{first.end} and {second.start}:{second.end} "
                "overlap. Keep one of them."
            )
    return tuple(spans)


def _span(entity: Any, text: str) -> Span:
    if isinstance(entity, dict):
        entity = {name: _whole(value) for name, value in entity.items()}
    match entity:
        case {"start": int(start), "end": int(end), "label": str(label)} if label.strip():
            offsets = "Offsets count code points from 0, and the end is exclusive."
            if not 0 <= start < end <= len(text):
                raise InputError(
                    f"the entity at {start}:{end} is empty or lies outside the text's "
                    f"{len(text)} characters. {offsets}"
                )
            if entity.get("text", text[start:end]) != text[start:end]:
                raise InputError(
                    f"the entity {entity['text']!r} is placed at {start}:{end}, where the text "
                    f"has {text[start:end]!r}. {offsets}"
                )
            return Span(start, end, label.strip())
    raise InputError(
        f'{json.dumps(entity)} is not an entity. Write {{"start": 8, "end": 12, "label": "LOC"}}.'
    )


def _check_uniform(path: Path, rows: dict[int, Row]) -> None:
    for number, row in rows.items():
        if row.label is not None and row.entities is not None:
            raise line_error(path, number, 'has both "label" and "entities". Rename one of them.')
    for name in ("label", "entities"):
        missing = [number for number, row in rows.items() if getattr(row, name) is None]
        if 0 < len(missing) < len(rows):
            problem = f'"{name}" is missing, though other rows have it. Add it, or remove the row.'
            raise line_error(path, missing[0], problem)
