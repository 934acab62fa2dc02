"""Test rows and mistakes, as the report shows them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from more_itertools import take, unique_everseen

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.tasks import Item
from wsub_allennlp.core.tokens import text_key
from wsub_allennlp.core.values import Answer, Edit, Example
from wsub_allennlp.evaluation.report.results import Case, Confusion, Finding, Piece
from wsub_allennlp.evaluation.scoreboard import Scoreboard

CASES, CONFUSIONS = 5, 8
QUOTED_CHARACTERS = 400
_LEAD_IN = 80


def changed_cases(board: Scoreboard, name: str | None) -> tuple[list[Case], list[Case]]:
    """Rows that a system fixed and broke; without one, the reference's right and wrong ones."""
    right = board.right(board.reference)
    fixed, broken = board.changes(name) if name else (right, ~right)
    name = name or board.reference
    return _first(board, name, fixed), _first(board, name, broken)


def commonest_confusions(board: Scoreboard, names: Sequence[str]) -> list[Confusion]:
    counts = {
        name: Counter(
            chain.from_iterable(map(_confusions, board.gold, board.given[name], strict=True))
        )
        for name in names
    }
    return [
        Confusion(gold=gold, given=given, counts={n: counts[n][gold, given] for n in counts})
        for (gold, given), _ in sum(counts.values(), Counter()).most_common(CONFUSIONS)
    ]


def unseen_by(learned: Sequence[Example]) -> Callable[[Example, Item], bool]:
    """Tells whether an entity's words are new: no entity of the `learned` rows has them."""
    seen = {text_key(one.text[s.start : s.end]) for one in learned for s in one.entities or ()}
    return lambda example, item: text_key(example.text[slice(*item[0])]) not in seen


def _confusions(gold: set[Item], given: set[Item]) -> Iterator[tuple[str | None, str | None]]:
    """A mistake pairs with those that it overlaps. A pair of one type has the wrong edges."""

    def overlap(one: Any, other: Any) -> bool:
        return one is None or (one[0] < other[1] and other[0] < one[1])

    missed, wrong = sorted(gold - given), sorted(given - gold)
    for place, label in missed:
        yield label, next((said for at, said in wrong if overlap(place, at)), None)
    for at, said in wrong:
        if not any(overlap(place, at) for place, _ in missed):
            yield None, said


def _first(board: Scoreboard, name: str, among: np.ndarray) -> list[Case]:
    """The first distinct texts `among` the rows, so that nobody picks the flattering ones."""
    rows = take(CASES, unique_everseen(np.flatnonzero(among), board.clusters.__getitem__))
    triples = (
        (board.examples[row], board.outcomes[board.reference][row], board.outcomes[name][row])
        for row in rows
    )
    return [_case(example, old.answer, new) for example, old, new in triples if old and new]


def _case(example: Example, before: Answer, after: Outcome) -> Case:
    text, edits = example.text, after.rewrite.edits if after.rewrite else ()
    given = set(after.answer.entities or ())
    changed = given ^ set(before.entities or ()) or given ^ set(example.entities or ())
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
