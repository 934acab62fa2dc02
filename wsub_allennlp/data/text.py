"""From bytes to lines, for every format; and the plain-text format."""

import gzip
import logging
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from bs4.dammit import UnicodeDammit

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.rows import Row

logger = logging.getLogger(__name__)

_UNMARKED = ("utf-8", "windows-1252")


def decode(data: bytes, source: object, encodings: Sequence[str] = _UNMARKED) -> str:
    """Read UTF-8, Windows-1252, or whatever a byte-order mark announces."""
    decoded = UnicodeDammit(data, user_encodings=encodings)
    text = decoded.unicode_markup
    expected = (None, *encodings, decoded.detector.sniffed_encoding)
    if text is None or "\0" in text or decoded.original_encoding not in expected:
        raise InputError(
            f"{source}: not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
            "Save it as UTF-8 text."
        )
    if decoded.original_encoding == "windows-1252":
        logger.info("%s is not UTF-8; reading it as Windows-1252.", source)
    return text


def read_text(path: Path, encodings: Sequence[str] = _UNMARKED) -> str:
    """A file's text, unzipped if it is named `.gz`, with every line ending as `\\n`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one of its files.")
    try:
        data = path.read_bytes()
        if path.suffix == ".gz":
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({error}). Check or replace it.") from error
    return re.sub(r"\r+\n|\r", "\n", decode(data, path, encodings))


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Lines, counted from 1. Unlike `str.splitlines`, U+0085 and U+2028 end none."""
    text = read_text(path)
    return list(enumerate(text.removesuffix("\n").split("\n"), 1)) if text else []


def line_error(path: Path, number: int, problem: str) -> InputError:
    return InputError(f"{path}, line {number}: {problem}")


def read_plain_text(path: Path) -> list[Row]:
    return [Row(line) for _, line in numbered_lines(path)]
