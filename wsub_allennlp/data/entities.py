"""Entities as offsets, in any annotation tool's spelling, or typed as `Lyon:LOC; Acme:ORG`."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import regex

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Span
from wsub_allennlp.data.names import name_key

_OFFSETS = "Offsets count code points from 0, and the end is exclusive."
_SPELLINGS = {
    **dict.fromkeys(["start_offset", "start_char", "startoffset"], "start"),
    **dict.fromkeys(["end_offset", "end_char", "endoffset"], "end"),
    "labels": "label",
}
# Scripts without letter case may join a name to its neighbours.
_INSIDE_WORD = regex.compile(r"(?<=[\p{LC}\d]\p{M}*)[\p{LC}\d]|\p{M}")


def whole(value: Any) -> Any:
    """Data frames write 8 as 8.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def spans_from_offsets(entities: Any, text: str) -> tuple[Span, ...]:
    if not isinstance(entities, list | tuple):
        raise InputError("the entities are not a list. Write [] for a text that has none.")
    spans = sorted({_span(entity, text) for entity in entities})
    for first, second in pairwise(spans):
        if second.start < first.end:
            raise InputError(
                f"the entities at {first.start}:{first.end} and {second.start}:{second.end} "
                "overlap. Keep one of them."
            )
    return tuple(spans)


def spans_from_names(cell: str, text: str) -> tuple[Span, ...]:
    """A name with one type marks all its mentions; with several, its mentions in order."""
    types: dict[str, list[str]] = {}
    for name, label in _pairs(cell, text):
        types.setdefault(name, []).append(label)
    spans: list[Span] = []
    taken = bytearray(len(text))
    # Long names go first, and names that match exactly before those in another letter case.
    for name in sorted(types, key=lambda name: (-len(name), name not in text)):
        labels = types[name]
        exact, loose = (
            [place for place in _mentions(name, text, flags) if not any(taken[slice(*place)])]
            for flags in (0, re.IGNORECASE)
        )
        places = exact if len(exact) >= len(labels) else loose
        if not places:
            raise InputError(
                f"{name!r} is not in the text, or only inside a longer word or name. "
                "Spell it as the text does."
            )
        if len(set(map(name_key, labels))) == 1:
            labels = labels[:1] * len(places)
        if len(labels) != len(places):
            raise InputError(
                f"{name!r} has {len(labels)} types and {len(places)} mentions. "
                "List it once for each mention, in order."
            )
        for (start, end), label in zip(places, labels, strict=True):
            spans.append(Span(start, end, label))
            taken[start:end] = b"\1" * (end - start)
    return tuple(sorted(spans))


def _span(entity: Any, text: str) -> Span:
    given = entity
    if isinstance(entity, list | tuple) and len(entity) in (3, 4):
        entity = dict(zip(("start", "end", "label"), entity, strict=False))
    if isinstance(entity, dict):
        keys = (name_key(str(name)) for name in entity)
        values = map(whole, entity.values())
        entity = {_SPELLINGS.get(key, key): value for key, value in zip(keys, values, strict=True)}
        for bound in ("start", "end"):
            if isinstance(entity.get(bound), str) and re.fullmatch(r"\d{1,9}", entity[bound]):
                entity[bound] = int(entity[bound])
    match entity:
        case {"start": int(start), "end": int(end), "label": str(label) | [str(label)]} if (
            label.strip()
        ):
            return Span(*_placed(start, end, entity.get("text"), text), label.strip())
    raise InputError(
        f"{json.dumps(given, default=str)[:80]} is not an entity. "
        'Write {"start": 8, "end": 12, "label": "LOC"}.'
    )


def _placed(start: int, end: int, name: Any, text: str) -> tuple[int, int]:
    """The checked offsets, without the spaces that a mouse selects along with a name."""
    if isinstance(name, str) and name != text[start:end]:
        # Tools that run in a browser count UTF-16 units, which the entity's own text proves.
        units = text.encode("utf-16-le", "surrogatepass")
        before = units[: 2 * start].decode("utf-16-le", "surrogatepass")
        if units[2 * start : 2 * end] == name.encode("utf-16-le", "surrogatepass"):
            start, end = len(before), len(before) + len(name)
    found = text[start:end]
    if not 0 <= start < end <= len(text) or not found.strip():
        raise InputError(
            f"the entity at {start}:{end} is empty or lies outside the text's "
            f"{len(text)} characters. {_OFFSETS}"
        )
    if name is not None and str(name).strip() != found.strip():
        raise InputError(
            f"the entity {name!r} is placed at {start}:{end}, where the text has {found!r}. "
            f"{_OFFSETS}"
        )
    return end - len(found.lstrip()), start + len(found.rstrip())


def _pairs(cell: str, text: str) -> Iterator[tuple[str, str]]:
    """The type follows the last colon. Commas part entities only if they are in no name."""
    pending = ""
    for piece in re.split(r"[;\n]", cell):
        piece = pending + piece
        if ":" not in piece:
            pending = f"{piece};" if piece.strip() else ""
            continue
        pending = ""
        pieces: Sequence[str] = [piece]
        if not _mentions(piece.rpartition(":")[0], text, re.IGNORECASE):
            pieces = re.findall(r"[^:]+:[^,|]*(?:[,|]|$)", piece) or pieces
        for one in pieces:
            name, _, label = one.rstrip(",| ").rpartition(":")
            if not name.strip() or not label.strip() or re.search("[,|]", label):
                raise _untyped(one)
            yield name.strip(), label.strip()
        if "".join(pieces).strip() != piece.strip():
            raise _untyped(piece)
    if pending:
        raise _untyped(pending[:-1])


def _untyped(piece: str) -> InputError:
    return InputError(
        f"{piece.strip()[:80]!r} is not a name and its type. Write Lyon:LOC; Acme:ORG."
    )


def _mentions(name: str, text: str, flags: int) -> list[tuple[int, int]]:
    if not name.strip():
        return []
    forms = dict.fromkeys([name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))])
    pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
    pattern = re.sub("['\u2019]", "['\u2019]", pattern)
    spans = (match.span() for match in re.finditer(pattern, text, flags))
    return [span for span in spans if not any(_INSIDE_WORD.match(text, at) for at in span)]
