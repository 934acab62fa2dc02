"""From bytes to lines, for every format; and the plain-text format."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from charset_normalizer import from_bytes

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.limits import MAX_ROW, ROW_TOO_LONG
from wsub_allennlp.data.rows import Row

BLOCK = 1 << 16
# A NUL this early shows binary data, or UTF-16 without its mark. A later one is just in a text.
_BINARY = re.compile(r"[^\n\0]*\n?\0")
_MARK = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff")
# A UTF-8 character, unless it is also Windows-1252 for the likes of `ß“`, `É®` and `é »`.
_UTF8 = re.compile(
    rb"[\xc2-\xf4][\x80-\xbf](?<!\xdf.)(?<!\xc9[\x92\xae])"
    rb"(?:(?<=[\xc2-\xdf].)|[\x80-\xbf]+(?<![\xe0\xe9]\xa0\xbb))"
)
_BEYOND_ASCII = re.compile(rb".{0,10}[\x80-\xff]+.{0,10}", re.DOTALL)
_BAD_BYTE = "\udfff"  # No decoder gives half of a surrogate pair.
codecs.register_error("wsub_mark", lambda error: (_BAD_BYTE, error.end))  # type: ignore[attr-defined]


class Overlong(str):
    """The start of a line that is over the limit."""


class TextFile:
    """A file that is known to decode from end to end. It is unzipped if it is named `.gz`.

    A byte-order mark overrules `encoding`. `errors` lets bad bytes through, as it does in `open`.
    """

    def __init__(self, path: Path, encoding: str | None = None, errors: str = "wsub_mark") -> None:
        check_is_file(path)
        self.path, self._errors = path, errors
        with self._bytes() as stream:
            marked = _MARK.match(stream.peek(3))
            self.encoding = _codec(encoding if encoding and not marked else _detected(stream))
        self._check()

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text, with its line ends as they are."""
        with (
            self._bytes() as raw,
            io.TextIOWrapper(raw, self.encoding, self._errors, newline="") as stream,
        ):
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream

    def read(self) -> str:
        """The whole text, with every line ending as `\\n`."""
        with self.open() as stream:
            return re.sub(r"\r+\n|\r", "\n", stream.read())

    def raw_lines(self) -> Iterator[str]:
        """Lines with their ends. Unlike `str.splitlines`, U+0085 and U+2028 end none."""
        with self.open() as stream:
            last = ""
            for line in iter(partial(stream.readline, MAX_ROW + 1), ""):
                if len(line) > MAX_ROW:
                    rest, line = line, Overlong(line[:100])
                    while len(rest) >= MAX_ROW and not rest.endswith("\n"):
                        rest = stream.readline(MAX_ROW)
                if line == "\r\n" and last.endswith("\r"):  # A line end that was translated twice.
                    line = last + line
                elif last:
                    yield last
                last = line
            if last:
                yield last

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """Lines without their ends, counted from 1."""
        for number, line in enumerate(self.raw_lines(), 1):
            if isinstance(line, Overlong):
                raise line_error(self.path, number, ROW_TOO_LONG)
            yield number, line.rstrip("\r\n")

    @contextmanager
    def _bytes(self) -> Iterator[Any]:
        path = self.path
        try:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
                yield stream
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            raise InputError(f"{path}: cannot be read ({error}). Check or replace it.") from error

    def _check(self) -> None:
        with self.open() as stream:
            block = stream.read(BLOCK)
            binary = _BINARY.match(block)
            while block and _BAD_BYTE not in block:
                block = stream.read(BLOCK)
        if block or binary:
            bad = (number for number, line in self.numbered_lines() if _BAD_BYTE in line)
            raise line_error(
                self.path,
                1 if binary else next(bad),
                f"this is not {self.encoding.upper()} text. Save it as UTF-8, or name the file's "
                "encoding with --encoding, such as cp1252, cp1251, shift_jis or utf-16-le.",
            )


def check_is_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one of its files.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} can be read only once. Save its content to a file first.")


def numbered_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """A file's lines without their ends, counted from 1."""
    return TextFile(path, encoding).numbered_lines()


def line_error(source: Path | str, number: int, problem: str, unit: str = "line") -> InputError:
    return InputError(f"{source}, {unit} {number}: {problem}")


def read_plain_text(path: Path, encoding: str | None = None) -> list[Row]:
    return [Row(line) for _, line in numbered_lines(path, encoding)]


def _detected(stream: Any) -> str:
    """charset-normalizer's choice. If it has none, the check as UTF-8 finds the line to name.

    It is shown only what lies around bytes beyond ASCII, since a file may be too large to hold.
    Left to itself, it takes UTF-8 with one stray byte for Windows-1252, and garbles all the rest.
    """
    sample, excluded = b"", []
    while block := stream.read(BLOCK) + stream.readline(BLOCK):
        if block.isascii():
            continue
        if unicode := _MARK.match(block) or _UTF8.search(block):
            sample, excluded = unicode[0], ["cp1252"]
            break
        if len(sample) < BLOCK:
            sample += b" ".join(_BEYOND_ASCII.findall(block))
    best = from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "cp1252"], cp_exclusion=excluded
    ).best()
    return best.encoding if best else "utf_8"


def _codec(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise InputError(
            f"--encoding: {name!r} is no text encoding. Give a name such as utf-8 or cp1251."
        ) from None
    return codecs.lookup(name).name
