"""The demo's toy service. It finds "Ambedkar Street", and misses "Ambedkar Marg"."""

import re
from typing import Any

_NAME = r"[A-Z][a-z]+"
_ENTITY = re.compile(
    rf"\b(?:(?P<LOCATION>{_NAME} (?:Street|Road|Avenue|Lane))"
    rf"|(?P<ORGANIZATION>{_NAME} (?:Ltd|Logistics|Traders))"
    rf"|(?:Mr|Mrs|Ms|Dr) (?P<PERSON>{_NAME}(?: {_NAME})?))\b"
)


def entities(texts: list[str]) -> list[dict[str, Any]]:
    """A name needs its capital, and an English word beside it that says what it is."""
    return [{"entities": list(map(_entity, _ENTITY.finditer(text)))} for text in texts]


def _entity(match: re.Match[str]) -> dict[str, Any]:
    label = match.lastgroup or ""
    return {"start": match.start(label), "end": match.end(label), "label": label}
