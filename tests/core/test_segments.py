"""The lattice of whole entities, against every way of placing them."""

import numpy as np
import pytest

from wsub_allennlp.core.segments import entity_probabilities
from wsub_allennlp.core.spaces import Scores, Spans


def placements(start, atoms, types):
    if start == atoms:
        yield ()
        return
    yield from placements(start + 1, atoms, types)
    for last in range(start, atoms):
        for kind in range(types):
            for rest in placements(last + 1, atoms, types):
                yield ((start, last, kind), *rest)


@pytest.mark.parametrize("seed", range(5))
def test_an_entitys_probability_is_that_of_all_placements_that_hold_it(seed):
    logits = np.random.default_rng(seed).normal(size=(5, 3, 2))
    expected, total = np.zeros((5, 5, 2)), 0
    for entities in placements(0, 5, 2):
        parts = (
            logits[a, 0, k] + logits[b, 1, k] + logits[a : b + 1, 2, k].sum()
            for a, b, k in entities
        )
        total += (weight := np.exp(sum(parts)))
        for entity in entities:
            expected[entity] += weight
    found = np.zeros_like(expected)
    ((ranges, types),) = entity_probabilities([logits])
    found[*ranges.T] = types
    assert found == pytest.approx(expected / total, abs=0.005)


def test_other_texts_change_no_bit_of_a_texts_probabilities():
    random = np.random.default_rng(0)
    texts = [3 * random.normal(size=(atoms, 3, 4)) for atoms in random.integers(1, 90, 80)]
    for text, together in zip(texts, entity_probabilities(texts), strict=True):
        (alone,) = entity_probabilities([text])
        assert len(alone[0]) and all(map(np.array_equal, alone, together, strict=True))


def test_the_surest_of_overlapping_entities_is_given():
    scores = Scores([(0, 4), (0, 9), (12, 15)], np.array([[0.6, 0.4], [0.45, 0.55], [0.9, 0.1]]))
    (span,) = Spans(["LOC"]).answer(scores).entities
    assert (span.start, span.end, span.confidence) == (0, 9, 0.55)
