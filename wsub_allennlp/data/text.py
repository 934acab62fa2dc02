"""From bytes to lines, for every format; and the plain-text format."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from bs4.dammit import EncodingDetector
from more_itertools import consume

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.limits import MAX_ROW, ROW_TOO_LONG
from wsub_allennlp.data.rows import Row

BLOCK = 1 << 16
# A NUL this early shows binary data, or UTF-16 without its mark. A later one is just in a text.
_BINARY = re.compile(r"[^\n\0]*\n?\0")
_UNMARKED = ("utf-8", "windows-1252")


def decode(data: bytes, source: object) -> str:
    """Read UTF-8, Windows-1252, or whatever a byte-order mark announces."""
    return data.decode(_encoding(partial(io.BytesIO, data), source, _UNMARKED)).lstrip("\ufeff")


@contextmanager
def open_text(path: Path, encodings: Sequence[str] = _UNMARKED) -> Iterator[TextIO]:
    """A file's text, unzipped if it is named `.gz`, with its line ends as they are."""
    check_is_file(path)

    def opener() -> Any:
        return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")

    try:
        encoding = _encoding(opener, path, encodings)
        with io.TextIOWrapper(opener(), encoding, newline="") as stream:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({error}). Check or replace it.") from error


def check_is_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one of its files.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} can be read only once. Save its content to a file first.")


def read_text(path: Path, encodings: Sequence[str] = _UNMARKED) -> str:
    """A file's whole text, with every line ending as `\\n`."""
    with open_text(path, encodings) as stream:
        return re.sub(r"\r+\n|\r", "\n", stream.read())


def raw_lines(path: Path) -> Iterator[str]:
    """Lines with their ends. Unlike `str.splitlines`, U+0085 and U+2028 end none."""
    with open_text(path) as stream:
        last = ""
        for number, line in enumerate(iter(partial(stream.readline, MAX_ROW + 1), ""), 1):
            if len(line) > MAX_ROW:
                raise line_error(path, number, ROW_TOO_LONG)
            if line == "\r\n" and last.endswith("\r"):  # A line end that was translated twice.
                line = last + line
            elif last:
                yield last
            last = line
        if last:
            yield last


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Lines without their ends, counted from 1."""
    return enumerate((line.rstrip("\r\n") for line in raw_lines(path)), 1)


def line_error(path: Path, number: int, problem: str, unit: str = "line") -> InputError:
    return InputError(f"{path}, {unit} {number}: {problem}")


def read_plain_text(path: Path) -> list[Row]:
    return [Row(line) for _, line in numbered_lines(path)]


def _encoding(opener: Callable[[], Any], source: object, names: Sequence[str]) -> str:
    """The marked encoding, else the first that fits all of a file too large to hold."""
    with opener() as stream:
        _, marked = EncodingDetector.strip_byte_order_mark(stream.read(4))
    for name in [marked] if marked else names:
        with suppress(UnicodeError), io.TextIOWrapper(opener(), name, newline="") as text:
            if not _BINARY.match(text.read(BLOCK)):
                consume(iter(partial(text.read, BLOCK), ""))
                return name
    raise InputError(
        f"{source}: not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
        "Save it as UTF-8 text, without NUL characters."
    )
