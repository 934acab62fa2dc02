"""Rows written as JSON Lines, CSV, TSV, Parquet or a workbook."""

import csv
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from more_itertools import padded

from wsub_allennlp.core.cache import replacing
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.formats.cells import as_text, with_extra_as_text
from wsub_allennlp.data.formats.formulas import guarded
from wsub_allennlp.data.formats.jsonl import write_jsonl
from wsub_allennlp.data.limits import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS

_JSON_LINES = (".jsonl", ".ndjson", ".json")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_WORKBOOK, _PARQUET = ".xlsx", ".parquet"


def check_output(path: str | os.PathLike[str], rows: int | None = None) -> None:
    """Refuse a file that could not be written, before its rows are paid for."""
    path = Path(path)
    if path.suffix.lower() not in (*_JSON_LINES, *_SEPARATORS, _WORKBOOK, _PARQUET):
        raise InputError(
            f"{path}: end the output's name with .jsonl, .csv, .tsv, .xlsx or .parquet."
        )
    if path.suffix.lower() == _PARQUET:
        import_module("wsub_allennlp.data.formats.parquet")  # It says so if pyarrow is missing.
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
) -> int:
    """Write all of the file or none. A table has `columns`, then any others that its rows have.

    Returns how many cells gained a leading `'`, so that no spreadsheet computes them. Only CSV and
    TSV need that.
    """
    path = Path(path)
    check_output(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    if suffix in _SEPARATORS:
        return _write_delimited(path, rows, columns or (), _SEPARATORS[suffix])
    if suffix == _WORKBOOK:
        _write_workbook(path, rows, columns or ())
    elif suffix == _PARQUET:
        from wsub_allennlp.data.formats.parquet import write_parquet  # An extra

        with _spooled(map(with_extra_as_text, rows), path.parent) as body, replacing(path) as draft:
            write_parquet(draft, body, columns or ())
    else:
        write_jsonl(path, rows)
    return 0


def _write_delimited(
    path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str], separator: str
) -> int:
    names = dict.fromkeys(columns)
    plain, changed = True, 0

    def safe(cells: list[str]) -> list[str]:
        nonlocal plain, changed
        written = list(map(guarded, cells))
        plain = plain and all(map(str.isascii, written))
        if written != cells:
            changed += sum(map(str.__ne__, written, cells, strict=True))
        return written

    def cells(row: Mapping[str, Any]) -> list[str]:
        names.update(dict.fromkeys(row))
        return safe([as_text(row.get(name)) for name in names])

    with _spooled(map(cells, rows), path.parent) as body, replacing(path) as draft:
        header = safe(list(names))
        encoding = "ascii" if plain else "utf-8-sig"  # Without the mark, Excel garbles the rest.
        with draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream:
            writer = csv.writer(stream, delimiter=separator)
            writer.writerow(header)
            writer.writerows(padded(row, "", len(names)) for row in body())
    return changed


def _write_workbook(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    from wsub_allennlp.data.formats.workbooks import (
        cell_parts,
        continued,
        write_workbook,
    )  # Slow to load

    widths = dict.fromkeys(columns, 1)

    def cells(number: int, row: Mapping[str, Any]) -> dict[str, list[Any]]:
        if number >= MAX_SHEET_ROWS:
            check_output(path, number)
        parts = {
            name: [value] if _fits_a_number_cell(value) else cell_parts(as_text(value))
            for name, value in row.items()
        }
        widths.update({name: max(len(one), widths.get(name, 1)) for name, one in parts.items()})
        return parts

    numbered = (cells(*row) for row in enumerate(rows, 1))
    with _spooled(numbered, path.parent) as body, replacing(path) as draft:
        header = [cell_parts(own)[0] for name in widths for own in continued(name, widths[name])]
        if len(header) > MAX_SHEET_COLUMNS:
            raise InputError(f"{path}: a sheet holds {MAX_SHEET_COLUMNS:,} columns. Write .jsonl.")
        lines = (
            [part for name in widths for part in padded(row.get(name, ()), None, widths[name])]
            for row in body()
        )
        write_workbook(draft, chain([header], lines))


def _fits_a_number_cell(value: Any) -> bool:
    """Excel keeps 15 digits. An empty cell counts too."""
    return value is None or (isinstance(value, int | float) and abs(value) < 1e15)


@contextmanager
def _spooled(items: Iterable[Any], folder: Path) -> Iterator[Callable[[], Iterator[Any]]]:
    """Run through the items now, keeping them on disk, since the header depends on them all."""
    with tempfile.TemporaryFile(dir=folder) as stream:
        count = 0
        for item in items:
            pickle.dump(item, stream)
            count += 1

        def replay() -> Iterator[Any]:
            stream.seek(0)
            return (pickle.load(stream) for _ in range(count))

        yield replay
