"""Choose a system before the test, judge it after, and say what more labels could show."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.tasks import Task, task_named
from wsub_allennlp.core.values import Example
from wsub_allennlp.evaluation.scoreboard import Scoreboard

Verdict = Literal["better", "not_proven", "change_nothing"]

MOST_LABELS = 100_000
# A gain is proven at 1.96 standard errors. One that truly is 2.8 is proven four times in five.
_PROVEN, _LIKELY_PROVEN = 1.96, 2.8
# The share of rows, or of entities, that just one of two systems is assumed to get right.
_DISAGREEMENT = {"classification": 0.2, "tagging": 0.25}


class HeldOut(BaseModel):
    """A score from 0 to 100 on so many `rows`. It is optimistic if they `tuned` the system."""

    score: float
    rows: int
    tuned: bool = False


class Choice(BaseModel):
    name: str
    reference: str
    held_out: dict[str, HeldOut] = {}


def choose(
    task: Task,
    examples: Sequence[Example],
    held_out: Mapping[str, Sequence[Outcome | None]],
    reference: str,
    tuned: Collection[str] = (),
    free: Collection[str] = (),
) -> Choice:
    """The incumbent is the best system that covers every row untuned.

    Any other must, on its own rows, beat the reference by half a standard error, and beat the
    incumbent: by a whole one, if the incumbent's lead over the reference is beyond chance.
    Ties go to the reference, then to a `free` system, then to the first named.
    """
    board = Scoreboard(task, examples, held_out, reference)
    results = {
        name: HeldOut(score=board.score(name), rows=int(covered.sum()), tuned=name in tuned)
        for name, covered in board.covered.items()
    }
    preferred = sorted(held_out, key=lambda name: (name != reference, name not in free))
    trusted = [
        name
        for name in preferred
        if name == reference or (board.covered[name].all() and name not in tuned)
    ]
    incumbent = max(trusted, key=lambda name: round(results[name].score, 9))
    established = board.compare(reference, incumbent).interval[0] > 0
    leads = {}
    for name in preferred:
        if name in trusted:
            continue
        lead, duel = board.compare(reference, name), board.compare(incumbent, name)
        margin = duel.standard_error if established else 0
        if lead.gain > lead.standard_error / 2 and duel.gain > margin:
            leads[name] = duel.gain
    name = max(leads, key=leads.__getitem__, default=incumbent)
    return Choice(name=name, reference=reference, held_out=results)


def judge(choice: Choice, interval: tuple[float, float]) -> Verdict:
    """`interval` is that of the chosen system's gain on the test rows."""
    if choice.name == choice.reference:
        return "change_nothing"
    return "better" if interval[0] > 0 else "not_proven"


def detectable_gain(task_name: str, test_rows: int, entities: int | None = None) -> float:
    """About the smallest true gain, in points, that so many rows prove four times in five.

    For tagging it depends on the `entities` in those rows: one a row, unless given.
    """
    disagreement = _DISAGREEMENT[task_named(task_name).name]
    units = test_rows if entities is None else min(entities, test_rows)
    if units < 1:
        return 100.0
    # Two systems differ on at least the rows that one gains, which matters when rows are few.
    gain = max(_LIKELY_PROVEN * math.sqrt(disagreement / units), _LIKELY_PROVEN**2 / units)
    return 100 * min(gain, 1.0)


def labels_needed(gain: float, interval: tuple[float, float], test_rows: int) -> int | None:
    """About how many more test rows would prove this gain four times in five, if it is real.

    It is 0 for a proven gain, and `None` if the gain is not positive or needs over `MOST_LABELS`.
    """
    if gain <= 0:
        return None
    if interval[0] > 0:
        return 0
    standard_error = (gain - interval[0]) / _PROVEN
    more = math.ceil(test_rows * ((_LIKELY_PROVEN * standard_error / gain) ** 2 - 1))
    step = 10 ** max(len(str(more)) - 2, 1)
    return math.ceil(more / step) * step if more <= MOST_LABELS else None
