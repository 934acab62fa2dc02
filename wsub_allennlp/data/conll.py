"""CoNLL files: a token a line, its tag in the last column, a blank line after a sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tags import OUTSIDE, spans_from_tags
from wsub_allennlp.core.tasks import Tagging
from wsub_allennlp.core.tokens import join
from wsub_allennlp.core.values import Answer, Example, Span
from wsub_allennlp.data.labels import UNCHANGED, LabelMap
from wsub_allennlp.data.rows import Row
from wsub_allennlp.data.tables import Entry, Table
from wsub_allennlp.data.text import line_error, numbered_lines

_TAG = re.compile(r"O|[BIESLU]-\S+", re.IGNORECASE)
_PART_OF_SPEECH = re.compile(r"[^a-z\d\s]{1,6}")
# `#` alone starts no comment, as hashtags and `#` itself are tokens.
_COMMENT = re.compile(r"# \S+ = ")


class _Line(NamedTuple):
    number: int
    columns: list[str]


def read_conll(path: Path, labels: LabelMap = UNCHANGED) -> list[Row]:
    """The file's sentences; unlabelled if it has no tags at all."""
    return [row for _, row in _rows(path, labels, *_shape(path))]


def open_conll(path: Path) -> Table:
    tagged, width = _shape(path)

    def entries() -> Iterator[Entry]:
        for number, row in _rows(path, UNCHANGED, tagged, width):
            entities = Tagging().output(row.text, Answer(entities=row.entities)) if tagged else {}
            yield Entry(number, {"text": row.text, **entities}, row.tokens)

    names = ["text", "entities"] if tagged else ["text"]
    return Table(path, entries, {name: name for name in names}, fixed=True)


def looks_like_conll(lines: Sequence[str]) -> bool:
    """Whether at least half of these lines are a word, a few columns and a tag."""
    rows = [columns for line in lines if not _COMMENT.match(line) and (columns := _columns(line))]
    tagged = [row for row in rows if _has_tag(row)]
    widths = Counter(map(len, tagged))
    outside = any(row[-1].upper() == OUTSIDE or row[-1].isupper() for row in tagged)
    return outside and 2 * max(widths.values()) >= len(rows)


def with_words(example: Example, words: Sequence[str]) -> Example:
    """A CoNLL sentence with other words, one for one, and the same tags."""
    text, tokens = join(words)
    if example.entities is None:
        return replace(example, text=text, tokens=tokens)
    moved = {
        old: new
        for before, after in zip(example.tokens, tokens, strict=True)
        for old, new in zip(before, after, strict=True)
    }
    spans = tuple(Span(moved[span.start], moved[span.end], span.label) for span in example.entities)
    return replace(example, text=text, tokens=tokens, entities=spans)


def _rows(path: Path, labels: LabelMap, tagged: bool, width: int) -> Iterator[tuple[int, Row]]:
    for sentence in _sentences(path):
        _check_columns(path, sentence, tagged, width)
        text, tokens = join(line.columns[0] for line in sentence)
        entities = None
        if tagged:
            # Rename after finding the spans, or neighbours whose types merge would merge too.
            spans = spans_from_tags(tokens, _tags(sentence))
            numbers = {
                start: line.number for (start, _), line in zip(tokens, sentence, strict=True)
            }
            renamed = (_rename(span, labels, path, numbers[span.start]) for span in spans)
            entities = tuple(span for span in renamed if span.label != OUTSIDE)
        yield sentence[0].number, Row(text, entities=entities, tokens=tokens)


def _tags(sentence: list[_Line]) -> list[str]:
    """With a capital prefix, and each type spelled as the sentence first spells it."""
    types: dict[str, str] = {}
    tags = (line.columns[-1] for line in sentence)
    return [tag[:2].upper() + types.setdefault(tag[2:].lower(), tag[2:]) for tag in tags]


def _shape(path: Path) -> tuple[bool, int]:
    """Whether the file has tags, and how many columns most of its lines have."""
    tagged = False
    widths: Counter[int] = Counter()
    for _, columns in chain.from_iterable(_sentences(path)):
        tagged = tagged or _has_tag(columns)
        widths[len(columns)] += 1
    if tagged:
        del widths[1]
    return tagged, max(widths, key=widths.__getitem__, default=0)


def _has_tag(columns: list[str]) -> bool:
    return len(columns) > 1 and bool(_TAG.fullmatch(columns[-1]))


def _sentences(path: Path) -> Iterator[list[_Line]]:
    lines = (
        _Line(number, _columns(line))
        for number, line in numbered_lines(path)
        if not _COMMENT.match(line)
    )
    for has_token, group in groupby(lines, lambda line: bool(line.columns)):
        if has_token:
            yield list(group)


def _columns(line: str) -> list[str]:
    """Split at tabs if there are any, so that a token may hold a space. A break has no columns."""
    line = line.strip()
    if not line or line.startswith("-DOCSTART-"):
        return []
    return re.split(r" *\t[ \t]*" if "\t" in line else " +", line)


def _check_columns(path: Path, lines: list[_Line], tagged: bool, usual: int) -> None:
    for number, columns in lines:
        if tagged and len(columns) == 1:
            problem = (
                f"expected a word and a tag, but the tag of {columns[0]!r} is missing. "
                "Add it (O outside entities), or remove every tag from the file."
            )
        elif len(columns) > 1 and not (_TAG if tagged else _PART_OF_SPEECH).fullmatch(columns[-1]):
            problem = (
                f"expected a tag such as O, B-LOC or I-LOC in the last column, found "
                f"{columns[-1]!r}. A CoNLL file has one word a line, then spaces or a tab, "
                "then its tag; for other files use the reader wsub_jsonl or wsub_text."
            )
        elif len(columns) != usual:
            problem = (
                f"found {len(columns)} columns where most lines have {usual}. Add what is "
                "missing, or separate the columns by tabs if a word holds a space."
            )
        else:
            continue
        raise line_error(path, number, problem)


def _rename(span: Span, labels: LabelMap, path: Path, number: int) -> Span:
    try:
        return Span(span.start, span.end, labels.rename(span.label))
    except InputError as error:
        raise line_error(path, number, str(error)) from None
