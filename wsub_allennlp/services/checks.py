"""What a reply must satisfy to count as an answer."""

from numbers import Integral, Real

from wsub_allennlp.core.values import Answer, Span
from wsub_allennlp.services.base import TAGGING


def checked(task: str, text: str, answer: Answer) -> Answer:
    """The answer in plain Python types, or an error if it cannot be an answer to `text`."""
    if answer.error is not None:
        return Answer(error=answer.error or "the service gave an error without a reason")
    if task != TAGGING:
        if not _is_label(answer.label):
            return Answer(error="the reply has no label")
        confidence = answer.confidence
        if isinstance(confidence, Real) and 0 <= confidence <= 1:
            return Answer(label=answer.label, confidence=float(confidence))
        return Answer(label=answer.label)
    if answer.entities is None:
        return Answer(error="the reply has no list of entities")
    for span in answer.entities:
        if not _is_label(span.label):
            return Answer(error="the reply has an entity without a type")
        if not is_within(span.start, span.end, len(text)):
            return Answer(
                error=f"the reply has an entity at [{span.start!r}, {span.end!r}), "
                f"which is no span of a text of {len(text)} characters"
            )
    return Answer(entities=tuple(Span(int(s.start), int(s.end), s.label) for s in answer.entities))


def is_within(start: int, end: int, length: int) -> bool:
    return _is_index(start) and _is_index(end) and 0 <= start < end <= length


def _is_index(value: object) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _is_label(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and bool(value.strip())
