"""JSON Lines: an object a line, with `text` and perhaps `label` or `entities`. Also JSON arrays."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from wsub_allennlp.core.cache import replacing
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Example, Span
from wsub_allennlp.data.annotations.classes import class_label
from wsub_allennlp.data.annotations.exports import flat_row
from wsub_allennlp.data.annotations.offsets import marks, outermost, overlap, placed
from wsub_allennlp.data.formats.tables import Entry, Table
from wsub_allennlp.data.limits import MAX_DEPTH, MAX_ROW, ROW_TOO_LONG
from wsub_allennlp.data.names import name_key
from wsub_allennlp.data.rows import Row
from wsub_allennlp.data.text import BLOCK, TextFile, line_error

_OURS = ("text", "label", "entities", "wsub_group")
_FIX = "Write one whole JSON object on each line, or one array of them."
_ARRAY = re.compile(r"\s*\[(?=\s*[\[\]{])")  # Not spaCy's `["text", {...}]`, which is a row.
_GAP = re.compile(r"[\s,\ufeff]*")
_LINE_END = re.compile(r"\r*\n|\r")
_REST = re.compile(r"[^\r\n]*")
_JUNK = re.compile(r"[ \t,]*[^\s,\[{\ufeff]")  # After a value, and not the start of another


class _Broken(NamedTuple):
    """A line of JSON Lines that holds no row."""

    content: str
    problem: str


def open_json(file: TextFile) -> Table:
    """Lines of objects; an array of them; or one object that wraps such an array."""
    with file.open() as stream:
        array = _ARRAY.match(stream.read(BLOCK))
    start = array.end() if array else 0
    wrapped = None if array else _wrapped([value for _, value in islice(_values(file, 0), 2)])
    unit = "item" if array or wrapped else "line"

    def entries() -> Iterator[Entry]:
        for item, (line, value) in enumerate(wrapped or _values(file, start), 1):
            number = line if unit == "line" else item
            if isinstance(value, _Broken):
                yield Entry.unread(number, *value)
            elif (row := flat_row(value)) is None:
                yield Entry.unread(number, json.dumps(value), f"not a JSON object. {_FIX}")
            else:
                yield Entry(number, row)

    return Table(file.path, entries, unit=unit)


def read_jsonl(path: Path, uniform: bool = True, encoding: str | None = None) -> list[Row]:
    """The file's rows. If `uniform`, all have a label, all have entities, or none has either."""
    table = open_json(TextFile(path, encoding))
    rows = []
    for entry in table.whole_entries():
        try:
            rows.append((entry.line, row_from_json(entry.fields)))
        except InputError as error:
            raise table.error(entry.line, str(error)) from None
    if uniform:
        _check_uniform(table, [(line, row) for line, row in rows if row.text.strip()])
    return [row for _, row in rows]


def row_from_json(record: dict[str, Any]) -> Row:
    if "text" not in record:
        raise InputError(
            f'no "text" among the fields {list(record)}. Name the text\'s field "text".'
        )
    text = "" if record["text"] is None else record["text"]
    if not isinstance(text, str):
        raise InputError(f'"text" is {json.dumps(text)[:40]}. Make it a string.')
    fields = {name: value for name, value in record.items() if name not in _OURS}
    entities = record.get("entities")
    spans = None if entities is None else _spans(entities, text)
    group = class_label(record.get("wsub_group"))
    return Row(text, class_label(record.get("label")), spans, fields, group=group)


def write_jsonl(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Characters that some programs take for a line end, and lone surrogates, are escaped."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        for row in rows:
            line = encode(row)
            for end in () if line.isascii() else "\x85\u2028\u2029":
                line = line.replace(end, f"\\u{ord(end):04x}")
            stream.write(f"{line}\n")


def write_examples(path: str | os.PathLike[str], examples: Iterable[Example | Row]) -> None:
    """Texts with their label or entities, as `read_jsonl` reads them."""

    def row(example: Example | Row) -> dict[str, Any]:
        entities = example.entities and [
            {"start": span.start, "end": span.end, "label": span.label} for span in example.entities
        ]
        values = zip(_OURS, (example.text, example.label, entities, example.group), strict=True)
        return {name: value for name, value in values if value is not None}

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_jsonl(Path(path), map(row, examples))


def _spans(entities: Any, text: str) -> tuple[Span, ...]:
    spans, nested = outermost(placed(mark, text) for mark in marks(entities))
    if nested:
        raise overlap(*nested[0])
    return spans


def _values(file: TextFile, start: int) -> Iterator[tuple[int, Any]]:
    """Each value and its line, a block at a time. A `start` other than 0 is inside an array."""
    decode = json.JSONDecoder().raw_decode
    with file.open() as stream:
        buffer, at, counted, line = stream.read(BLOCK), start, 0, 1
        in_array, ended = bool(start), False
        while True:
            at = _GAP.match(buffer, at).end()  # type: ignore[union-attr]
            if in_array and buffer.startswith("]", at):
                in_array, at = False, at + 1
                continue
            if ended and at == len(buffer) and not in_array:
                return
            try:
                value, end = decode(buffer, at)
                if not in_array and (junk := _JUNK.match(buffer, end)):
                    raise json.JSONDecodeError("Extra data", buffer, junk.end() - 1)
                if end - at > 2 * MAX_DEPTH and _is_too_deep(value):
                    raise RecursionError
                problem = ROW_TOO_LONG if end - at > MAX_ROW else None
                settled = bool(problem) or end < len(buffer)
            except (ValueError, RecursionError) as error:
                # More text cannot mend a line that has ended, since no string spans lines.
                settled = bool(_LINE_END.search(buffer, getattr(error, "pos", at)))
                problem = _problem(error, at, not settled and len(buffer) - at > MAX_ROW)
            if not (settled or ended or len(buffer) - at > MAX_ROW):
                more = stream.read(max(BLOCK, len(buffer) - counted))
                buffer, at, counted, ended = buffer[counted:] + more, at - counted, 0, not more
                continue
            line += len(_LINE_END.findall(buffer, counted, at))
            if problem:
                end = _REST.match(buffer, at).end()  # type: ignore[union-attr]
                content = buffer[at:end]
                if in_array or content.strip() in ("{", "["):  # Where the next row starts is lost.
                    raise line_error(file.path, line, problem)
                value = _Broken(content[:100] if problem == ROW_TOO_LONG else content, problem)
                if end == len(buffer):
                    buffer, at, end = _line_end(stream), 0, 0
            yield line, value
            counted, at = at, end


def _is_too_deep(value: Any) -> bool:
    """The parser goes far deeper than what later shows or writes a value can."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [one for one in level if isinstance(one, list | dict)]
        if not nested:
            return False
        level = [part for one in nested for part in (one.values() if type(one) is dict else one)]
    return True


def _line_end(stream: TextIO) -> str:
    """Pass over the rest of a line."""
    while (rest := stream.readline(BLOCK)) and not rest.endswith(("\r", "\n")):
        pass
    return rest[len(rest.rstrip("\r\n")) :]


def _problem(error: Exception, at: int, overlong: bool) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return f"too deeply nested, or too long a number. {_FIX}"
    if overlong:
        return ROW_TOO_LONG
    column = error.pos - max(error.doc.rfind("\n", at, error.pos), at - 1)
    return f"not JSON ({error.msg}, column {column}). {_FIX}"


def _wrapped(values: list[Any]) -> list[tuple[int, Any]] | None:
    """The rows of a file that is one object like `{"rows": [...]}`, and not itself a row."""
    record = flat_row(values[0]) if len(values) == 1 else None
    if record is None or any(name_key(name) == "text" for name in record):
        return None
    lists = [one for one in record.values() if isinstance(one, list) and any(map(flat_row, one))]
    if len(lists) != 1 or any({"start", "result"} & set(flat_row(one) or ()) for one in lists[0]):
        return None
    return [(1, value) for value in lists[0]]


def _check_uniform(table: Table, rows: list[tuple[int, Row]]) -> None:
    for number, row in rows:
        if row.label is not None and row.entities is not None:
            raise table.error(number, 'has both "label" and "entities". Rename one of them.')
    for name in ("label", "entities"):
        missing = [number for number, row in rows if getattr(row, name) is None]
        if 0 < len(missing) < len(rows):
            problem = f'"{name}" is missing, though other rows have it. Add it, or remove the row.'
            raise table.error(missing[0], problem)
