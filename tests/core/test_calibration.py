import numpy as np

from wsub_allennlp.core.tasks import Classification, Tagging
from wsub_allennlp.core.values import Answer, Example, Span
from wsub_allennlp.evaluation.confidence import calibration_error, coverage, judged_rows
from wsub_allennlp.runtime.calibration import Calibration

TASK = Classification()


def boastful(seed, count):
    generator = np.random.default_rng(seed)
    odds = generator.normal(1, 1, count)
    right = generator.random(count) < 1 / (1 + np.exp(-odds))
    examples = [Example.from_text("text", "a" if one else "b") for one in right]
    return examples, [Answer("a", confidence=one) for one in 1 / (1 + np.exp(-2 * odds - 1))]


def test_a_boastful_model_is_calibrated_on_new_rows():
    calibration = Calibration.fit(TASK, zip(*boastful(0, 400), strict=True))
    examples, answers = boastful(1, 3000)
    assert calibration_error(judged_rows(TASK, examples, answers)) > 0.1
    judged = judged_rows(TASK, examples, [calibration.apply("text", one) for one in answers])
    assert calibration_error(judged) < 0.04
    surest, *_, everything = coverage(judged)
    assert everything[1] == 100 and surest[2] > everything[2] + 10


def test_a_few_lucky_entities_hardly_move_a_student_and_many_do():
    def confidence(count, distilled):
        said = Answer(entities=(Span(0, 4, "LOC", 0.65),))
        right, wrong = (Example("Lyon", ((0, 4),), entities=one) for one in (said.entities, ()))
        held_out = [(right if n % 8 else wrong, said) for n in range(count)]
        calibration = Calibration.fit(Tagging(), held_out, distilled=distilled)
        return calibration.apply("Lyon", said).entities[0].confidence

    assert confidence(40, distilled=True) < 0.7 and confidence(40, distilled=False) > 0.8
    assert confidence(4000, distilled=True) > 0.85


def test_an_answer_without_confidence_gets_none():
    calibration = Calibration.fit(TASK, [], ["some text"])
    assert calibration.apply("", Answer("a")).confidence is None


def test_a_new_number_is_familiar_and_a_new_word_is_not():
    calibration = Calibration.fit(TASK, [], [f"order {n} is late" for n in (120455, 553177)])
    number, word = (
        calibration.apply(f"order {one} is late", Answer("a", confidence=0.9)).confidence
        for one in ("908642", "qzwxkv")
    )
    assert number == 0.9 and word < 0.5
