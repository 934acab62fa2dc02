"""From a service's labels to the user's."""

from collections.abc import Mapping

from wsub_allennlp.core.values import Answer, Span
from wsub_allennlp.services.base import Service


class _Unmapped(Exception):
    pass


class LabelMap:
    """The user's map over the adapter's. Its keys are the service's labels or the default ones."""

    def __init__(self, service: Service, user_map: Mapping[str, str | None]) -> None:
        self._service = service
        self._user_map = user_map

    def apply(self, answer: Answer) -> Answer:
        try:
            if answer.entities:
                spans = [
                    span if label == span.label else Span(span.start, span.end, label)
                    for span in answer.entities
                    if (label := self._ours(span.label)) is not None
                ]
                return Answer(entities=tuple(spans))
            if answer.label is None:
                return answer
            if (label := self._ours(answer.label)) is None:
                return Answer(error=f"label_map drops the service's label {answer.label!r}")
            return Answer(label=label, confidence=answer.confidence)
        except _Unmapped as unmapped:
            return Answer(
                error=f"the service's label '{unmapped}' is not mapped; add it to label_map"
            )

    def _ours(self, cached: str) -> str | None:
        theirs = self._service.read_label(cached)
        if theirs in self._user_map:
            return self._user_map[theirs]
        if theirs in self._service.label_map:
            default = self._service.label_map[theirs]
            return None if default is None else self._user_map.get(default, default)
        if self._service.closed_labels:
            raise _Unmapped(theirs)
        return theirs
