"""Which texts `stacked` asks about."""

import numpy as np
import pytest

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.spaces import Scores, Spans
from wsub_allennlp.runtime.calibration import Calibration
from wsub_allennlp.runtime.stacking import Gate


@pytest.mark.parametrize(
    ("entities", "asks"),
    [([], False), ([0.9] * 12, False), ([0.99, 0.6], True), ([0.99, 0.25], True)],
)
def test_one_real_doubt_asks_and_many_slight_ones_do_not(entities, asks):
    units = [(2 * n, 2 * n + 1) for n in range(len(entities))]
    scores = Scores(units, np.array([[1 - sure, sure] for sure in entities]))
    own = Outcome(Spans(["LOC"]).answer(scores), scores=scores)
    assert Gate(calibration=Calibration(), ask_below=0.8).asks("a " * 12, own) == asks
