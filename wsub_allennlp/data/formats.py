"""Which format a file has: its name says, or else its first lines."""

import re
from itertools import islice
from pathlib import Path

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.conll import looks_like_conll, open_conll
from wsub_allennlp.data.delimited import find_layout, open_delimited
from wsub_allennlp.data.jsonl import open_json
from wsub_allennlp.data.tables import SAMPLE, Entry, Table
from wsub_allennlp.data.text import check_is_file, numbered_lines, open_text

_OTHERS = (".xls", ".xlsb", ".ods", ".numbers", ".docx", ".pdf", ".parquet", ".spacy", ".zip")
_JSON = re.compile(r'\s*(?:\[\s*)?(?:\{\s*"[^"]*"\s*:|\[\s*".*",\s*\{)')


def open_table(path: Path, text: str | None = None) -> Table:
    """`text` is the name of the text's column, if the user gave it."""
    check_is_file(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHERS:
        raise InputError(f"{path}: cannot read {suffix} files. Save it as .xlsx, .csv or .jsonl.")
    if suffix in (".xlsx", ".xlsm"):
        from wsub_allennlp.data.workbooks import open_workbook  # Slow to load

        return open_workbook(path, text)
    if suffix in (".conll", ".iob", ".iob2", ".bio"):
        return open_conll(path)
    with open_text(path) as stream:
        if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(stream.read(1000)):
            return open_json(path)
    layout = find_layout(path, text)
    has_header = layout.named > 1 and layout.width > 1 and layout.regular > 0.5
    lines = [line for _, line in islice(numbered_lines(path), SAMPLE)]
    if suffix != ".csv" and not has_header and looks_like_conll(lines):
        return open_conll(path)
    if suffix in (".csv", ".tsv", ".tab") or has_header:
        return open_delimited(path, layout)
    return Table(
        path,
        lambda: (Entry(number, {"text": line}) for number, line in numbered_lines(path)),
        {"text": "text"},
        fixed=True,
    )
