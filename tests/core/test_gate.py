"""Which texts `stacked` asks about."""

import numpy as np
import pytest

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.spaces import Classes, Scores, Spans
from wsub_allennlp.core.tasks import task_named
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.runtime.calibration import Calibration
from wsub_allennlp.runtime.stacking import Gate
from wsub_allennlp.workflow.recipes.stacked import Asking


@pytest.mark.parametrize(
    ("entities", "asks"),
    [([], False), ([0.9] * 12, False), ([0.99, 0.6], True), ([0.99, 0.25], True)],
)
def test_one_real_doubt_asks_and_many_slight_ones_do_not(entities, asks):
    units = [(2 * n, 2 * n + 1) for n in range(len(entities))]
    scores = Scores(units, np.array([[1 - sure, sure] for sure in entities]))
    own = Outcome(Spans(["LOC"]).answer(scores), scores=scores)
    assert Gate(calibration=Calibration(), ask_below=0.8).asks("a " * 12, own) == asks


@pytest.mark.parametrize(
    ("fixed", "broken", "asked"),
    [((), (), 10), ((3, 25), (), 30), ((), (3,), 0), ((3, 4), (50,), 10)],
)
def test_it_asks_as_little_as_keeps_the_gain_and_not_at_all_if_that_harms(fixed, broken, asked):
    """The rows are in order of sureness. The service mends the `fixed`, and spoils the `broken`."""
    examples, own, both = [], [], []
    for row, sure in enumerate(np.linspace(0.51, 0.99, 100)):
        right, wrong = "ab" if row % 2 else "ba"
        examples.append(Example.from_text("text", right))
        said = wrong if row in fixed else right
        scores = Scores([(0, 4)], np.array([[sure if one == said else 1 - sure for one in "ab"]]))
        own.append(Outcome(Classes("ab").answer(scores), scores=scores))
        both.append(Outcome(Answer(wrong if row in broken else right)))
    asking = Asking(task_named("classification"), examples, own, both, Calibration())
    gate = Gate(calibration=Calibration(), ask_below=asking.threshold(np.ones(100, bool)))
    assert sum(gate.asks("text", one) for one in own) == asked
    held_out = asking.held_out(np.arange(100) % 5)
    assert any(one is said for one, said in zip(both, held_out, strict=True)) == bool(asked)
