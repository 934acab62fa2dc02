"""Conversions between entity spans and one tag per token."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from wsub_allennlp.core.tokens import Offsets
from wsub_allennlp.core.values import Span

OUTSIDE = "O"


def spans_from_tags(tokens: Sequence[Offsets], tags: Sequence[str]) -> tuple[Span, ...]:
    """Read IOB1, BIO, BIOES or BILOU tags; `I-` opens an entity where none of its type is open."""
    spans: list[Span] = []
    open_label = None
    for (start, end), tag in zip(tokens, tags, strict=True):
        prefix, _, label = tag.partition("-")
        if tag == OUTSIDE:
            open_label = None
            continue
        if label == open_label and prefix in "IEL":
            start = spans.pop().start
        spans.append(Span(start, end, label))
        open_label = label if prefix in "BI" else None
    return tuple(spans)


def tags_from_spans(tokens: Sequence[Offsets], spans: Iterable[Span]) -> list[str]:
    """BIO tags. A token belongs to the first entity that touches it."""
    tags = [OUTSIDE] * len(tokens)
    for span in sorted(spans):
        prefix = "B-"
        index = bisect_right(tokens, span.start, key=lambda token: token[1])
        while index < len(tokens) and tokens[index][0] < span.end:
            if tags[index] == OUTSIDE:
                tags[index], prefix = prefix + span.label, "I-"
            index += 1
    return tags


def types_from_spans(tokens: Sequence[Offsets], spans: Iterable[Span]) -> list[str]:
    """Each token's entity type without a prefix, or `O`."""
    return [tag[2:] or OUTSIDE for tag in tags_from_spans(tokens, spans)]
