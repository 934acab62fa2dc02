"""The shapes in which spaCy, doccano and Label Studio export rows and their annotations."""

import ast
import json
from contextlib import suppress
from typing import Any

from wsub_allennlp.core.errors import InputError


def flat_row(value: Any) -> dict[str, Any] | None:
    """A JSON value as a row with its text at the top; None if it is no row."""
    match value:
        case [str(text), dict(annotations)]:  # spaCy
            return {"text": text, **annotations}
        case {"data": dict(data), **rest} if "text" not in rest:  # Label Studio
            lifted = {f"data_{key}" if key in rest else key: data[key] for key in data}
            return {key: value[key] for key in value if key != "data"} | lifted
        case dict():
            return value
    return None


def annotation(value: Any) -> Any:
    """A label cell or field without its wrapping: a class, a list of entities, or None."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{", "(")):
        value = _literal(value.strip())
    match value:
        case {"entities": inner} | {"choices": inner} | {"cats": inner}:
            return annotation(inner)
        case {"start": _} | (int(), int(), str()):
            return [value]
        case dict() if all(isinstance(score, int | float) for score in value.values()):
            return annotation([name for name, score in value.items() if score >= 0.5] or None)
        case [{"result": list()}, *_]:
            return _agreed(value)
        case [str() | int() as label]:
            return label
    return value


def _literal(cell: str) -> Any:
    """JSON, or Python's spelling as a data frame writes it; else the string itself."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(cell), list | tuple | dict):
                return value
    return cell


def _agreed(annotations: list[Any]) -> Any:
    """What Label Studio's annotators all said, or the one marked as the ground truth."""
    done = [one for one in annotations if isinstance(one, dict) and not one.get("was_cancelled")]
    answers = [_answer(one) for one in [one for one in done if one.get("ground_truth")] or done]
    if any(answer != answers[0] for answer in answers):
        raise InputError("its annotations disagree. Mark one as the ground truth.")
    return answers[0] if answers else None


def _answer(one: dict[str, Any]) -> Any:
    results = (result for result in one.get("result") or () if isinstance(result, dict))
    values = [result["value"] for result in results if isinstance(result.get("value"), dict)]
    spans = [value for value in values if "labels" in value]
    choices = [choice for value in values for choice in value.get("choices") or ()]
    return sorted(spans, key=lambda span: str(span.get("start"))) or annotation(choices)
