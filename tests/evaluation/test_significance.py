import math

import pytest

from wsub_allennlp.core.tasks import Classification
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.evaluation.significance import majority, mcnemar, t_interval


def test_the_t_interval_of_three_seeds():
    # The standard deviation is 2, and the table gives t = 4.303 for two degrees of freedom.
    assert t_interval([68, 70, 72]) == pytest.approx((70, 4.303 * 2 / math.sqrt(3)), abs=1e-3)
    assert t_interval([70, 70]) == (70, 0)
    assert t_interval([70]) == (70, math.inf)
    with pytest.raises(ValueError, match="at least one"):
        t_interval([])


def test_the_majority_wins_and_the_first_voter_breaks_a_tie():
    assert majority(["aacb", "abbb", "bbaa"]) == list("abcb")
    with pytest.raises(ValueError, match="shorter"):
        majority(["aa", "a"])


def test_mcnemar_counts_only_rows_that_exactly_one_gets_right():
    gold, first, second = "aaaaaaaaa", "aaaaababc", "bbbbbaacb"
    # Five against one: twice (1 + 6) / 64.
    assert mcnemar(gold, first, second) == mcnemar(gold, second, first) == pytest.approx(14 / 64)
    assert mcnemar(gold, first, first) == 1


def test_the_positive_class_is_scored_alone():
    examples = [Example.from_text("text", label) for label in "yyyynnnn"]
    answers = list(map(Answer, "yynnynnn"))
    assert score(Classification(), examples, answers, positive="y") == pytest.approx(
        {"f1": 4 / 7, "precision": 2 / 3, "recall": 1 / 2, "accuracy": 5 / 8}
    )
    assert score(Classification(), examples, answers, positive="absent")["f1"] == 0
