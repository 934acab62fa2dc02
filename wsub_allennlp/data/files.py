"""Files as people have them, in any format that `docs/files.md` describes."""

import os
from collections.abc import Iterator
from pathlib import Path

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.columns import Columns
from wsub_allennlp.data.formats import open_table
from wsub_allennlp.data.labelled import Labelled, labelled_rows, match_labels
from wsub_allennlp.data.records import Record, Records, text_of

__all__ = [
    "Labelled",
    "Record",
    "Records",
    "match_labels",
    "open_records",
    "read_labelled",
    "read_unlabelled",
]


def read_labelled(
    path: str | os.PathLike[str], text: str | None = None, label: str | None = None
) -> Labelled:
    """`text` and `label` name the columns, where the file does not call them so."""
    table = open_table(Path(path), text)
    if next(table.entries(), None) is None and (table.fixed or not table.header):
        raise InputError(f"{path} is empty. Check the file.")
    columns = Columns(table)
    text_column = columns.text(text, label)
    label_column = columns.label(label, text_column)
    if label_column == text_column:
        raise InputError(f"{path}: {text_column!r} cannot be both the text and the label.")
    return labelled_rows(table, text_column, label_column)


def read_unlabelled(path: str | os.PathLike[str], text: str | None = None) -> Iterator[str]:
    """The texts that are not blank, streamed."""
    table = open_table(Path(path), text)
    column = Columns(table).text(text)
    texts = (text_of(table, entry, column) for entry in table.entries())
    return (one for one in texts if one and one.strip())


def open_records(path: str | os.PathLike[str], text: str | None = None) -> Records:
    table = open_table(Path(path), text)
    return Records(table, Columns(table).text(text))
