"""CSV and TSV, with any usual separator."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from more_itertools import consume

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.formulas import unguarded
from wsub_allennlp.data.limits import MAX_ROW
from wsub_allennlp.data.tables import (
    SAMPLE,
    Cells,
    Table,
    filled,
    find_header,
    grid_table,
    is_prediction,
    naming,
    without_trailing_blanks,
)
from wsub_allennlp.data.text import line_error, raw_lines

_SEPARATORS = "\t,;|"
_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's first line


@dataclass(frozen=True)
class Layout:
    """One way to read a file. `regular` is the share of sampled rows as wide as the header."""

    separator: str
    header: Cells
    named: int
    regular: float
    padded: bool
    quoted: bool = True

    @property
    def width(self) -> int:
        return len(self.header[1])

    def reader_options(self) -> dict:
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return {"delimiter": self.separator, "skipinitialspace": self.padded, "quoting": quoting}


def find_layout(path: Path, text: str | None) -> Layout:
    """The separator under which the header names the columns, and the rows agree with it."""
    csv.field_size_limit(max(MAX_ROW, csv.field_size_limit()))
    lines = list(islice(raw_lines(path), SAMPLE))
    hint = _HINT.fullmatch(lines[0]) if lines else None
    if hint:
        lines[0] = ""
    layouts = [_layout(lines, separator, text) for separator in (hint[1] if hint else _SEPARATORS)]
    return max(layouts, key=lambda one: (one.named, one.regular * (one.width > 1), one.regular))


def open_delimited(path: Path, layout: Layout) -> Table:
    if layout.separator == "\t":
        try:
            consume(_rows(path, layout))
        except InputError:  # Many programs write TSV with no quoting, so a quote is just text.
            layout = replace(layout, quoted=False)
    guarded = is_prediction(layout.header[1])

    def rows() -> Iterator[Cells]:
        for line, cells in without_trailing_blanks(_rows(path, layout)):
            if cells or layout.width == 1:
                yield line, list(map(unguarded, cells)) if guarded else cells

    line, names = layout.header
    return grid_table(path, rows, (line, list(map(unguarded, names)) if guarded else names))


def _layout(lines: list[str], separator: str, text: str | None) -> Layout:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    sample, line = [], 1
    with suppress(csv.Error):  # The full reading reports it.
        for cells in reader:
            sample.append((line, cells))
            line = reader.line_num + 1
    start, names = header = find_header(sample, text)
    widths = [len(cells) == len(names) for line, cells in sample if line > start and filled(cells)]
    padded = bool(names) and lines[start - 1].count(f"{separator} ") >= max(len(names) - 1, 1)
    regular = sum(widths) / len(widths) if widths else 1.0
    return Layout(separator, header, naming(names, text), regular, padded)


def _rows(path: Path, layout: Layout) -> Iterator[Cells]:
    """The header and what follows it."""
    above = max(layout.header[0] - 1, 0)
    reader = csv.reader(
        islice(raw_lines(path), above, None), strict=True, **layout.reader_options()
    )
    line = above + 1
    try:
        for cells in reader:
            yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        problem = (
            f"a quoted cell that starts in this row does not end properly ({error}). "
            'Close it, and write each quote inside it twice: "said ""soon""".'
        )
        raise line_error(path, line, problem) from None
