"""Test rows as the report quotes them."""

from collections.abc import Sequence

import numpy as np
from more_itertools import take, unique_everseen

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.values import Answer, Edit, Example
from wsub_allennlp.evaluation.results import Case, Finding, Piece
from wsub_allennlp.evaluation.scoreboard import Scoreboard

CASES = 5
QUOTED_CHARACTERS = 400
_LEAD_IN = 80


def first_cases(board: Scoreboard, name: str, among: np.ndarray) -> list[Case]:
    """The first distinct texts `among` the rows, so that nobody picks the flattering ones."""
    rows = take(CASES, unique_everseen(np.flatnonzero(among), board.clusters.__getitem__))
    triples = (
        (board.examples[row], board.outcomes[board.reference][row], board.outcomes[name][row])
        for row in rows
    )
    return [_case(example, old.answer, new) for example, old, new in triples if old and new]


def _case(example: Example, before: Answer, after: Outcome) -> Case:
    text, edits = example.text, after.rewrite.edits if after.rewrite else ()
    changed = set(before.entities or ()) ^ set(after.answer.entities or ())
    focus = min((one.start for one in changed or edits), default=0)
    start = max(min(focus - _LEAD_IN, len(text) - QUOTED_CHARACTERS), 0)
    quoted = range(start, min(start + QUOTED_CHARACTERS, len(text)))
    return Case(
        pieces=_pieces(text, edits, quoted),
        gold=_findings(example, example, quoted),
        before=_findings(example, before, quoted),
        after=_findings(example, after.answer, quoted) if after.answer.error is None else None,
    )


def _pieces(text: str, edits: Sequence[Edit], quoted: range) -> list[Piece]:
    pieces, position = [Piece(text="…" if quoted.start else "")], quoted.start
    for edit in edits:
        if quoted.start <= edit.start <= quoted.stop:
            pieces += [
                Piece(text=text[position : edit.start]),
                Piece(text=_clip(edit.old), new=_clip(edit.new)),
            ]
            position = edit.end
    ending = "…" if max(position, quoted.stop) < len(text) else ""
    pieces.append(Piece(text=text[position : quoted.stop] + ending))
    return [piece for piece in pieces if piece.text or piece.new]


def _findings(example: Example, answer: Answer | Example, quoted: range) -> list[Finding]:
    if example.entities is None:
        return [Finding(label=_clip(answer.label or ""), right=answer.label == example.label)]
    return [
        Finding(
            label=_clip(span.label),
            text=_clip(example.text[span.start : span.end]),
            right=span in example.entities,
        )
        for span in answer.entities or ()
        if span.end > quoted.start and span.start < quoted.stop
    ]


def _clip(text: str) -> str:
    return text if len(text) <= QUOTED_CHARACTERS else text[:QUOTED_CHARACTERS] + "…"
