"""The edits that keep a text's meaning."""

import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

from tests.learning import toys
from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.values import Answer, Example, Span
from wsub_allennlp.modules.masked_words import MaskedWords
from wsub_allennlp.modules.proposers.cues import Cues
from wsub_allennlp.modules.proposers.informal import Noise, Slang
from wsub_allennlp.modules.proposers.lexicon import Lexicon
from wsub_allennlp.modules.proposers.rankers import Ranker
from wsub_allennlp.modules.proposers.surface import SplitTags
from wsub_allennlp.modules.proposers.truecase import Truecase
from wsub_allennlp.modules.source import SourceWords


def rewritten(proposer, text, names=()):
    example, source = Example.from_text(text), SourceWords()
    source.fit(["the", "so", "good", "in", "we", "new", "Paris", "York", "bill", "Bill", "NATO"])
    proposer.fit(SimpleNamespace(source_text=[], source=source))
    named = np.array([0.9 if word in names else 0.001 for word in example.words])
    belief = SimpleNamespace(truth=np.column_stack([1 - named, named]))
    reading = SimpleNamespace(example=example, belief=belief, entities=[], source=source)
    likely = [one for one in proposer.propose(reading) if one.prior > 0.5]
    return Rewrite(text, [edit for one in likely for edit in one.edits]).sent


def test_case_is_restored_without_source_text():
    truecase = Truecase({"uncased": SimpleNamespace(dim=2)})
    assert rewritten(truecase, "we bill nato in paris") == "We bill NATO in Paris"
    assert rewritten(truecase, "WE SO BILL", ["BILL"]).startswith("We so")
    assert rewritten(truecase, "we bill zorvath", ["bill", "zorvath"]) == "We Bill Zorvath"


def test_informal_text_is_spelled_out():
    assert rewritten(Slang(), "u r sooooo goood") == "you are so good"
    assert rewritten(Slang(), "Lil Wayne", ["Lil"]) == "Lil Wayne"
    assert rewritten(Noise(), "RT @x: A &amp; B!!! http://t.co/1").strip() == "A & B!"
    tweet = "@al meet @bo at #noon today #fun #yay"
    assert rewritten(Noise(), tweet, ["@bo"]).split() == ["meet", "@bo", "at", "#noon", "today"]
    assert rewritten(SplitTags(guess=True), "in #newyork", ["#newyork"]) == "in New York"


def test_a_full_stop_goes_only_where_it_ends_no_sentence():
    assert rewritten(Noise(), "12. Ask M. Rao", ["M", ".", "Rao"]) == "12 Ask M Rao"
    for text in ("It costs 12. Ask again", "The U.S. team", "I don't. Ask him"):
        assert rewritten(Noise(), text) == text


def test_context_settles_the_case_of_a_doubtful_word():
    class Context(torch.nn.Module):
        def forward(self, words, options):
            return {n: [9 * (words[n - 1] == "Ask"), 4] for n in options}

    truecase = Truecase({"uncased": SimpleNamespace(dim=2)})
    truecase.context = Context()
    assert rewritten(truecase, "ask bill", ["bill"]) == "Ask Bill"
    assert rewritten(truecase, "the bill", ["bill"]) == "The bill"


def test_masked_words_get_the_models_own_logits(tiny_bert):
    masked = MaskedWords(tiny_bert)
    masked.transformer._dtype = torch.float32
    found = masked(["a", "b", "c", "d"], {1: ["B", "b"], 2: ["zzz", "c"], 3: ["b", "7"]})
    tokenizer, model = masked.transformer.tokenizer, transformers.AutoModelForMaskedLM
    logits = model.from_pretrained(tiny_bert)(**tokenizer("a [MASK] c [MASK]", return_tensors="pt"))
    at, ids = logits.logits[0], tokenizer.convert_tokens_to_ids
    assert found == {
        1: pytest.approx(at[2, ids(["B", "b"])].tolist(), abs=1e-3),
        3: pytest.approx(at[4, ids(["b", "7"])].tolist(), abs=1e-3),
    }
    assert [*masked(["a"] * 300, {299: ["A", "a"]})] == [299]


def test_the_lexicon_may_change_part_of_a_name_and_never_a_whole_name():
    lexicon = Lexicon([], wary=True)
    lexicon.learned = {"marg": [("street", 0.9)], "zorvath": [("turkey", 0.9)]}
    example = Example.from_text("Nimbu Marg in zorvath")
    reading = SimpleNamespace(example=example, entities=[(0, 2, 1), (3, 4, 1)])
    assert [(one.old, one.new) for one in lexicon.propose(reading)] == [("Marg", "Street")]


def test_a_capitalised_word_gets_only_a_sure_translation():
    class Dictionary(Ranker):
        def logits(self, found, known, data):
            return torch.tensor([[9.0 * (word == "monday") for word in known]] * len(found))

        def translations(self, words, known, data):
            return {word: "germany" for word in words if word == "Alemania"}

    example, source = Example.from_text("fue Alemania on Viernes"), SourceWords()
    source.fit(["on", "monday", "Germany"])
    data = SimpleNamespace(examples=[example] * 2, unlabelled=[], source_text=[], source=source)
    data.ordinary_words = set
    (lexicon := Lexicon([Dictionary()], count=1, wary=True)).fit(data)
    offered = lexicon.propose(SimpleNamespace(example=example, entities=[(1, 2, 1)]))
    assert {one.old: one.new for one in offered} == {"fue": "monday", "Alemania": "Germany"}


@pytest.mark.parametrize("case", [str, str.lower])
def test_a_cue_word_becomes_one_that_the_service_knows(tmp_path, tiny_bert, case):
    def rows(count, seed):
        yield from toys.addresses(count // 3, seed, "Street")
        yield from toys.addresses(count, seed + 9, case=case)

    cues = {"type": "wsub_cues", "rankers": []}
    shared = toys.config(tmp_path, "streets", rows)
    settings = toys.searching(shared, tmp_path, tiny_bert, [cues], num_epochs=0, source=None)
    settings["model"]["keep_meaning"] = True
    metrics = toys.train(settings, tmp_path)
    assert metrics["test_service_f1"] < 0.5 and metrics["test_f1"] > 0.95
    row = toys.predictor(settings, tmp_path).predict_json({"text": case("aaj Kamdi Marg band hai")})
    assert row["sent"] == "aaj Kamdi Street band hai"


def auditioned(pattern, texts, guesses=()):
    """What `Cues` learns from texts whose entities are in brackets, and the texts that it sent."""

    class Guessing(Ranker):
        def logits(self, found, known, data):
            return -torch.arange(len(known)).expand(len(found), -1)

    def ask(texts):
        sent.extend(texts)
        found = (re.finditer(pattern, text) for text in texts)
        return [Answer(entities=tuple(Span(*m.span(), "X") for m in some)) for some in found]

    sent, source = [], SourceWords()
    source.fit(guesses)
    examples = [
        Example.from_text(
            re.sub(r"[][]", "", t), entities=[Span(t.find("["), t.find("]") - 1, "X")]
        )
        for t in texts
    ]
    answered = list(zip(examples, ask([one.text for one in examples]), strict=True))
    data = SimpleNamespace(examples=examples, answered=answered, unlabelled=[], source=source)
    data.ask, data.ordinary_words = ask, lambda count: {"tower"}
    (cues := Cues([Guessing()], count=1)).fit(data)
    return cues.learned, set(sent[len(texts) :]) - set(sent[: len(texts)])


def test_cues_are_auditioned_and_a_surname_or_an_ordinary_word_is_none():
    def texts(form):
        return [form.format(name) for name in ("Kamdi", "Bunra", "Tirbu")]

    guesses = ["mr", "road", "street"]
    learned, sent = auditioned(r"\w+ (Road|Street)", texts("at [{} Marg]"), guesses)
    assert learned == {"marg": [("last", "X", ["road"])]} and len(sent) == 4
    learned, _ = auditioned(r"(?<=Mr )\w+", texts("ask Shri [{}]"), guesses)
    assert learned == {"shri": [("before", "X", ["mr"])]}
    for some in (texts("at [{} Tower]"), [*texts("ask [{} Rao]"), "ask [Rao]"]):
        assert auditioned(r"\w+ Road", some, guesses) == ({}, set())
    assert (
        auditioned(r"[A-Z]\w+ [A-Z]\w+", [*map(str.lower, texts("at [{} Marg]"))], guesses)[0] == {}
    )


def test_probing_stops_early_where_it_only_breaks_a_good_start(tmp_path, tiny_bert):
    shared = toys.config(tmp_path, "titled", partial(toys.addresses, case=str.lower))
    settings = toys.searching(shared, tmp_path, tiny_bert, [{"type": "wsub_recase", "wary": True}])
    settings["train_data_path"] = toys.write(
        tmp_path / "many.jsonl", toys.addresses(600, 1, case=str.lower)
    )
    settings["model"]["keep_meaning"] = True
    metrics = toys.train(settings, tmp_path)
    assert metrics["test_f1"] > 0.9 and metrics["best_epoch"] == 0
    assert metrics["stopped"] == "more queries were unlikely to help"
    assert metrics["queries"] < 2.4 * 630
