"""Every row of a file, streamed."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

from wsub_allennlp.data.columns import field
from wsub_allennlp.data.limits import MAX_TEXT
from wsub_allennlp.data.tables import Entry, Table, Uncomputed

logger = logging.getLogger(__name__)


class Record(NamedTuple):
    """`text` is None if the row has no string in the text's column."""

    line: int
    fields: dict[str, Any]
    text: str | None


class Records:
    """Reads the whole file once when made, so that a bad row is refused before any is used.

    `columns` is None if rows of JSON differ in their fields. `count` is the number of rows.
    """

    def __init__(self, table: Table, text_column: str) -> None:
        self._table = table
        self.text_column = text_column
        self.count = 0
        names = dict.fromkeys(table.header or ())
        differ, ragged = False, 0
        for entry in table.entries():
            text_of(table, entry, text_column)
            if entry.fields.keys() != names.keys():
                differ = differ or self.count > 0
                names |= dict.fromkeys(entry.fields)
            ragged = ragged or entry.ragged * entry.line
            self.count += 1
        self.columns = None if differ and table.header is None else list(names)
        if ragged:
            logger.warning(
                "%s, line %d: more cells than the header has. They are kept as further columns; "
                "if they are part of the text, put it in quotes.",
                *(table.path, ragged),
            )

    def __iter__(self) -> Iterator[Record]:
        blank = dict.fromkeys(self.columns or (), "")
        for entry in self._table.entries():
            fields = entry.fields if len(entry.fields) >= len(blank) else blank | entry.fields
            yield Record(entry.line, fields, text_of(self._table, entry, self.text_column))


def text_of(table: Table, entry: Entry, column: str) -> str | None:
    text = field(entry.fields, column)
    if not isinstance(text, str) or isinstance(text, Uncomputed):
        return None
    if len(text) > MAX_TEXT:
        raise table.error(
            entry.line,
            f"the text has {len(text):,} characters, and the limit is {MAX_TEXT:,}. "
            "Split or remove it.",
        )
    return text
