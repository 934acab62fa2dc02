"""Rows written as JSON Lines, CSV, TSV or a workbook."""

import csv
import json
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from more_itertools import padded

from wsub_allennlp.core.cache import replacing
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.formulas import guarded
from wsub_allennlp.data.jsonl import write_jsonl
from wsub_allennlp.data.limits import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS

_JSON_LINES = (".jsonl", ".ndjson", ".json")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_WORKBOOK = ".xlsx"


def check_output(path: str | os.PathLike[str], rows: int | None = None) -> None:
    """Refuse a file that could not be written, before its rows are paid for."""
    path = Path(path)
    if path.suffix.lower() not in (*_JSON_LINES, *_SEPARATORS, _WORKBOOK):
        raise InputError(f"{path}: end the output's name with .jsonl, .csv, .tsv or .xlsx.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Name a file to write.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{path}: cannot write in {folder}. Choose another folder.")
    if path.suffix.lower() == _WORKBOOK and rows is not None and rows >= MAX_SHEET_ROWS:
        raise InputError(
            f"{path}: a sheet holds {MAX_SHEET_ROWS - 1:,} rows under its header, and there are "
            f"{rows:,}. Write .csv or .jsonl."
        )


def write_rows(
    path: str | os.PathLike[str],
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[str] | None = None,
) -> None:
    """Write all of the file or none. A table has `columns`, then any others that its rows have."""
    path = Path(path)
    check_output(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    if suffix in _JSON_LINES:
        write_jsonl(path, rows)
    elif suffix == _WORKBOOK:
        _write_workbook(path, rows, columns or ())
    else:
        _write_delimited(path, rows, columns or (), _SEPARATORS[suffix])


def _write_delimited(
    path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str], separator: str
) -> None:
    names = dict.fromkeys(columns)
    plain = True

    def cells(row: Mapping[str, Any]) -> list[str]:
        nonlocal plain
        names.update(dict.fromkeys(row))
        written = [guarded(_string(row.get(name))) for name in names]
        plain = plain and all(map(str.isascii, written))
        return written

    body = _spooled(map(cells, rows), path.parent)
    # Without a byte-order mark, Excel garbles all but ASCII.
    encoding = "ascii" if plain and all(map(str.isascii, names)) else "utf-8-sig"
    with (
        replacing(path) as draft,
        draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream,
    ):
        writer = csv.writer(stream, delimiter=separator)
        writer.writerow(map(guarded, names))
        writer.writerows(padded(row, "", len(names)) for row in body)


def _write_workbook(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    from wsub_allennlp.data.workbooks import cell_parts, continued, write_workbook  # Slow to load

    widths = dict.fromkeys(columns, 1)

    def cells(number: int, row: Mapping[str, Any]) -> dict[str, list[Any]]:
        if number >= MAX_SHEET_ROWS:
            check_output(path, number)
        parts = {
            name: [value] if _fits_a_number_cell(value) else cell_parts(_string(value))
            for name, value in row.items()
        }
        widths.update({name: max(len(one), widths.get(name, 1)) for name, one in parts.items()})
        return parts

    body = _spooled((cells(*row) for row in enumerate(rows, 1)), path.parent)
    header = [cell_parts(own)[0] for name in widths for own in continued(name, widths[name])]
    if len(header) > MAX_SHEET_COLUMNS:
        raise InputError(f"{path}: a sheet holds {MAX_SHEET_COLUMNS:,} columns. Write .jsonl.")
    lines = (
        [part for name, width in widths.items() for part in padded(row.get(name, ()), None, width)]
        for row in body
    )
    with replacing(path) as draft:
        write_workbook(draft, chain([header], lines))


def _fits_a_number_cell(value: Any) -> bool:
    """Excel keeps 15 digits. An empty cell counts too."""
    return value is None or (isinstance(value, int | float) and abs(value) < 1e15)


def _string(value: Any) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _spooled(items: Iterable[Any], folder: Path) -> Iterator[Any]:
    """Run through the items now, keeping them on disk, since the header depends on them all."""

    def spool() -> Iterator[Any]:
        with tempfile.TemporaryFile(dir=folder) as stream:
            count = 0
            for item in items:
                pickle.dump(item, stream)
                count += 1
            stream.seek(0)
            yield
            yield from (pickle.load(stream) for _ in range(count))

    replay = spool()
    next(replay)
    return replay
