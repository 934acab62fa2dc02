"""The tagger of whole entities."""

from random import Random

import pytest
import torch

from wsub_allennlp.core.spaces import Spans
from wsub_allennlp.core.values import Example, Span
from wsub_allennlp.models.members import neural
from wsub_allennlp.models.members.base import TrainingSet
from wsub_allennlp.models.members.neural import Schedule
from wsub_allennlp.models.members.span_tagger import SpanTagger
from wsub_allennlp.modules.fine_tuning import FineTunedEncoder
from wsub_allennlp.modules.pieces import PieceEncoder

FRAMES = ["a {}-based ship.", "it is in {} to you.", "{}에서 왔다.", "ฉันไป{}มา."]
NAMES = ["London", "Paris", "John Street", "서울", "ปารีส"]


def marked(seed, count):
    generator = Random(seed)
    for _ in range(count):
        frame, name = generator.choice(FRAMES), generator.choice(NAMES)
        start = frame.index("{")
        yield Example.from_text(
            frame.format(name), entities=[Span(start, start + len(name), "LOC")]
        )


@pytest.mark.parametrize("tuned", [False, True])
def test_it_marks_any_range_that_the_labels_do(tiny_bert, tuned):
    torch.manual_seed(0)
    encoder = FineTunedEncoder(tiny_bert, 1) if tuned else PieceEncoder(tiny_bert, [2])
    schedule = Schedule(epochs=12, learning_rate=1e-2, weight_decay=0.1)
    tagger = SpanTagger(Spans(["LOC"]), [encoder], dropout=0.1, schedule=schedule)
    tagger.fit([TrainingSet([*marked(0, 120)])], (), warm=False)
    new = [*marked(1, 40)]
    answers = map(tagger.space.answer, tagger.vote(new)[0])
    assert sum(a.entities == one.entities for a, one in zip(answers, new, strict=True)) >= 36
    assert any(one.any() for name, one in encoder.named_parameters() if "up" in name) == tuned


def test_fine_tuning_that_collapses_starts_again(tiny_bert, monkeypatch):
    minimise = neural.minimise

    def collapse_once(head, *rest):
        head.output.weight.data.zero_()
        head.output.bias.data.fill_(-9)
        monkeypatch.setattr(neural, "minimise", minimise)

    monkeypatch.setattr(neural, "minimise", collapse_once)
    test_it_marks_any_range_that_the_labels_do(tiny_bert, tuned=True)
