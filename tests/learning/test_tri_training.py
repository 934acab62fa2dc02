"""Tri-training on tiny real runs, and its arithmetic against numbers worked by hand."""

import json
import random

import numpy as np
import pytest
from allennlp.predictors import Predictor

from tests.learning import toys
from wsub_allennlp.archives.training import train
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.folds import assign_folds
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.progress import listening
from wsub_allennlp.core.spaces import Classes, Scores, Tags
from wsub_allennlp.core.values import Answer, Example, Span
from wsub_allennlp.models.members.linear import NgramMember
from wsub_allennlp.modules.encoder import FrozenEncoder
from wsub_allennlp.runtime.stacking import Stacker
from wsub_allennlp.training.tri.pseudo_labels import Pseudo, PseudoLabeller, Round, agreed, balanced
from wsub_allennlp.training.tri.thresholds import estimate_balance, fit_shifts, row_weights

CLASSES = Classes("ab")
NGRAMS = {"type": "wsub_ngrams", "longest": 1}


def reviews(count, seed, old=True, new=False):
    """The source has only the old words, the target only the new, and unlabelled text both."""
    generator = random.Random(seed)
    for index in range(count):
        label, *words = [("negative", "terrible", "leaks"), ("positive", "great", "sturdy")][
            index % 2
        ]
        chosen = [word for word, used in zip(words, (old, new), strict=True) if used]
        yield {"text": " ".join([*chosen, f"item{generator.randrange(10**6)}"]), "label": label}


def settings(folder, members=(NGRAMS,) * 3, **trainer):
    unlabelled = toys.write(folder / "unlabelled.jsonl", reviews(60, 4, new=True))
    return {
        "type": "wsub_tri_training",
        "dataset_reader": {"type": "wsub_jsonl", "label_field": True},
        "train_data_path": toys.write(folder / "train.jsonl", reviews(40, 1)),
        "validation_data_path": toys.write(folder / "dev.jsonl", reviews(20, 2, False, True)),
        "test_data_path": toys.write(folder / "test.jsonl", reviews(20, 3, False, True)),
        "evaluate_on_test": True,
        "data_loader": {"batch_size": 8},
        "model": {"type": "wsub_ensemble", "members": list(members)},
        "trainer": {
            "type": "wsub_tri_training",
            "unlabelled": {"reader": {"type": "wsub_jsonl"}, "path": unlabelled},
            **trainer,
        },
    }


def stock_member(config):
    """AllenNLP's own classifier and trainer. The vocabulary has to know the target's words."""
    indexers = {"tokens": {"type": "single_id"}}
    config["dataset_reader"]["token_indexers"] = indexers
    embedder = {"tokens": {"type": "embedding", "embedding_dim": 8}}
    return {
        "type": "wsub_trained",
        "token_indexers": indexers,
        "model": {
            "type": "basic_classifier",
            "text_field_embedder": {"token_embedders": embedder},
            "seq2vec_encoder": {"type": "boe", "embedding_dim": 8},
        },
        "data_loader": {"batch_size": 8, "shuffle": True},
        "trainer": {"optimizer": {"type": "adam", "lr": 0.05}, "num_epochs": 3},
    }


def round_score(folder, number):
    return json.loads((folder / f"run/metrics_epoch_{number}.json").read_text())["validation_f1"]


@pytest.mark.parametrize("teaching", ["classic", "asymmetric", "multi_task", "self_training"])
def test_unlabelled_text_teaches_the_targets_words(teaching, tmp_path):
    metrics = toys.train(settings(tmp_path, teaching=f"wsub_{teaching}"), tmp_path)
    assert round_score(tmp_path, 0) < 0.5
    assert (metrics["test_f1"], metrics["best_epoch"]) == (1, 1)


def test_a_stock_classifier_is_tri_trained_and_its_archive_predicts(tmp_path):
    config = settings(tmp_path)
    config["model"]["members"] = [stock_member(config)] * 3
    assert toys.train(config, tmp_path)["test_f1"] == 1
    rows = [{"text": "leaks"}, {"text": "sturdy"}, {"text": ""}]
    found = Predictor.from_path(tmp_path / "run/model.tar.gz").predict_batch_json(rows)
    assert [row["label"] for row in found] == ["negative", "positive", None]


def test_the_unlabelled_files_own_labels_are_never_read(tmp_path):
    config = settings(tmp_path)
    lies = ({**row, "label": "positive"} for row in reviews(60, 4, new=True))
    toys.write(tmp_path / "unlabelled.jsonl", lies)
    assert toys.train(config, tmp_path)["test_f1"] == 1


def test_bad_teachers_never_make_the_model_worse(tmp_path):
    wrong = {"type": "wsub_patterns", "patterns": {"negative": ["sturdy"]}, "otherwise": "positive"}
    config = settings(tmp_path, [wrong, wrong, NGRAMS], bootstrap=False)
    config["model"]["weights"] = [0, 0, 1]
    toys.write(tmp_path / "train.jsonl", [*reviews(40, 1), *reviews(4, 5, False, True)])
    toys.write(tmp_path / "unlabelled.jsonl", reviews(60, 4, False, True))
    metrics = toys.train(config, tmp_path)
    assert round_score(tmp_path, 1) < round_score(tmp_path, 0)
    assert (metrics["best_epoch"], metrics["test_f1"]) == (0, 1)


def test_folds_score_each_training_row_without_its_label(tmp_path):
    config = settings(tmp_path, folds=4, finally_learn_development=True, bootstrap=False)
    rows = [*reviews(40, 1), {"text": "great great", "label": "negative"}]
    toys.write(tmp_path / "train.jsonl", rows)
    config["evaluate_on_test"] = False
    trainer = train(config, tmp_path, tmp_path / "model.tar.gz")
    said = [trainer.model.space.answer(one).label for one in trainer.training_held_out]
    assert said == [row["label"] for row in rows[:40]] + ["positive"]
    first, taught = (
        [s.probabilities.max() for s in one[0]] for one in (trainer.first_lessons, trainer.lessons)
    )
    assert len(trainer.first_lessons) == 2 and sum(first) < sum(taught)


def test_the_final_rounds_start_from_members_that_have_learned_the_labels(tmp_path):
    def trained(name, **extras):
        (folder := tmp_path / name).mkdir()
        options = {"finally_learn_development": True, "bootstrap": False, "num_rounds": 0}
        config = settings(folder, **options) | {"evaluate_on_test": False}
        return train(config, folder, folder / "model.tar.gz", **extras).model.members

    state = trained("first")[0].state_dict()
    given, fitted, _ = trained("second", learned=[state | {"weights": -state["weights"]}])
    assert state["weights"].any() and fitted.weights.equal(state["weights"])
    assert given.weights.equal(-state["weights"])


def test_progress_rises_through_every_round_and_fold(tmp_path):
    options = {"folds": 2, "finally_learn_development": True, "keep_every_round": True}
    config, heard = settings(tmp_path, num_rounds=2, patience=None, **options), [0.0]
    with listening(heard.append):
        train(config | {"evaluate_on_test": False}, tmp_path, tmp_path / "model.tar.gz")
    steps = np.diff(heard)
    assert heard[-1] == pytest.approx(1) and steps.min() > -1e-9 and steps.max() < 0.1


def test_a_round_is_recovered_at_the_member_that_it_had_reached(tmp_path, monkeypatch):
    fit, fits = NgramMember.fit, []

    def counted(*arguments):
        fits.append(None)
        if len(fits) == 6:
            raise RuntimeError("the power fails")
        fit(*arguments)

    monkeypatch.setattr(NgramMember, "fit", counted)
    config = settings(tmp_path, num_rounds=1)
    with pytest.raises(RuntimeError, match="power"):
        toys.train(config, tmp_path)
    assert toys.train(config, tmp_path, recover=True)["test_f1"] == 1
    assert len(fits) == 7


def test_a_service_votes_within_its_budget_and_the_archive_never_calls_it(tmp_path):
    service = {"spec": "python:tests.learning.toys:films", "max_queries": 25}
    metrics = toys.train(settings(tmp_path, [NGRAMS] * 2, voter={"service": service}), tmp_path)
    assert len(toys.SENT) == metrics["paid_queries"] == metrics["service_votes"] == 25
    assert metrics["training_pseudo_labels"] == [25, 25]
    assert metrics["test_f1"] == 1
    row = Predictor.from_path(tmp_path / "run/model.tar.gz").predict_json({"text": "it leaks"})
    assert (row["label"], row["sent"], len(toys.SENT)) == ("negative", None, 25)


def test_taggers_take_only_the_sentences_on_which_the_service_agrees(tmp_path, tiny_bert):
    tagger = {"type": "wsub_word_tagger", "encoders": [{"model_name": tiny_bert}]}
    voter = {"service": "python:tests.learning.toys:streets"}
    config = settings(tmp_path, [tagger] * 2, voter=voter, num_rounds=1, bootstrap=False)
    config["model"]["task"] = "tagging"
    for name, seed in (("train", 1), ("dev", 2), ("test", 3)):
        rows = [*toys.addresses(150, seed), *toys.addresses(150, seed, "Street")]
        toys.write(tmp_path / f"{name}.jsonl", rows)
    rows = [*toys.addresses(40, 4), *toys.addresses(20, 5, "Street")]
    toys.write(tmp_path / "unlabelled.jsonl", rows)
    metrics = toys.train(config, tmp_path)
    assert all(10 < count <= 20 for count in metrics["training_pseudo_labels"])
    assert metrics["test_f1"] > 0.9


def test_patterns_teach_what_the_labels_lack(tmp_path):
    patterns = {
        "type": "wsub_patterns",
        "patterns": {"negative": ["LEAK"]},
        "otherwise": "positive",
    }
    config = settings(tmp_path, [patterns, patterns, NGRAMS])
    config["model"]["weights"] = [0, 0, 1]
    toys.write(tmp_path / "unlabelled.jsonl", reviews(60, 4, False, True))
    assert toys.train(config, tmp_path)["test_f1"] == 1 > round_score(tmp_path, 0)


def test_each_text_is_encoded_once_for_all_members_and_rounds(tmp_path, tiny_bert, monkeypatch):
    encode, seen = FrozenEncoder._encode, []
    monkeypatch.setattr(
        FrozenEncoder, "_encode", lambda f, s: seen.extend(e.words for e in s) or encode(f, s)
    )
    encoders = [{"model_name": tiny_bert}]
    members = [{"type": name, "encoders": encoders} for name in ("wsub_pooled", "wsub_multi_task")]
    toys.train(settings(tmp_path, members, teaching="wsub_multi_task"), tmp_path)
    assert len(seen) == len(set(seen)) == 140
    seen.clear()
    Predictor.from_path(tmp_path / "run/model.tar.gz").predict_json({"text": "it leaks"})
    assert seen == [("it", "leaks")]


@pytest.mark.parametrize(
    ("members", "trainer", "message"),
    [
        (2, {}, "three voters"),
        (3, {"unlabelled": None}, "trainer.unlabelled"),
        (3, {"target": {"positive": "good"}}, "Choose from"),
        (3, {"target": {"balance": {"positive": 0.1}}}, "sum to 1"),
        (3, {"teaching": "wsub_asymmetric", "voter": {"service": "google"}}, "never hears"),
    ],
)
def test_a_wrong_config_names_its_fix(members, trainer, message, tmp_path):
    with pytest.raises(InputError, match=message):
        toys.train(settings(tmp_path, [NGRAMS] * members, **trainer), tmp_path)


def mean(votes, weights):
    return Scores(votes[0].units, np.average([one.probabilities for one in votes], 0, weights))


def taught(name, votes, **options):
    """The labels that each of three voters gets for one text, from their probabilities of `b`."""
    scores = [Scores([(0, 1)], np.array([[1 - vote, vote]])) for vote in votes]
    texts, shares = [Example.from_text("x")], {"a": 0.5, "b": 0.5}
    round_ = Round(CLASSES, texts, texts, [scores], 3, shares, np.ones(3), mean)
    training_sets = PseudoLabeller.by_name(f"wsub_{name}")(**options).training_sets(round_)
    return ["".join(one.label for one in training_set.pseudo) for training_set in training_sets]


def test_who_teaches_whom():
    assert taught("classic", [0.9, 0.7, 0.2]) == ["", "", "b"]
    assert taught("classic", [0.9, 0.7, 0.6]) == ["b", "b", "b"]
    assert taught("classic", [0.9, 0.7, 0.6], confidence=0.7) == ["", "b", "b"]
    assert taught("classic", [0.9, 0.7, 0.2], upsample={"b": 3}) == ["", "", "bbb"]
    assert taught("disagreement", [0.9, 0.7, 0.6]) == ["", "", ""]
    assert taught("disagreement", [0.9, 0.7, 0.2]) == ["", "", "b"]
    assert taught("asymmetric", [0.9, 0.7, 0.2]) == ["b", "b", "b"]
    assert taught("self_training", [0.9, 0.7, 0.2]) == ["b", "b", "a"]
    assert taught("consensus", [0.9, 0.4, 0.3]) == ["b", "b", "b"]
    assert taught("consensus", [0.9, 0.7, 0.2], share=0.4) == ["", "", ""]


def test_neighbours_outvote_a_doubtful_text():
    sure = [0.9] * 6 + [0.1] * 5 + [0.6]
    votes = [[Scores([(0, 1)], np.array([[1 - one, one]]))] * 3 for one in sure]
    texts, vectors = [Example.from_text(str(n)) for n in range(12)], np.eye(2).repeat(6, 0)
    round_ = Round(CLASSES, texts, texts, votes, 3, {}, np.ones(3), mean, lambda: vectors)
    for neighbours, label in ((0, "b"), (2, "a")):
        teaching = PseudoLabeller.by_name("wsub_consensus")(share=1, neighbours=neighbours)
        pseudo = teaching.training_sets(round_)[0].pseudo
        assert {one.text: one.label for one in pseudo}["11"] == label


def test_a_class_of_few_labels_that_the_vote_slights_wins_the_close_texts():
    sure = [0.1] * 8 + [0.3, 0.45]
    votes = [[Scores([(0, 1)], np.array([[1 - one, one]]))] * 3 for one in sure]
    texts = [Example.from_text(str(n)) for n in range(10)]
    for labels, count in (("aaaaab", 0), ("ab", 2), ("ab" * 500, 0)):
        labelled = [Example.from_text("x", label) for label in labels]
        round_ = Round(CLASSES, labelled, texts, votes, 3, {}, np.ones(3), mean)
        pseudo = PseudoLabeller.by_name("wsub_consensus")(share=1).training_sets(round_)[0].pseudo
        assert sum(one.label == "b" for one in pseudo) == count


def test_taggers_agree_on_whole_entities():
    space, example = Tags(["LOC"]), Example.from_text("in Le Mans")
    whole, split = (
        space.scores(example, Answer(entities=tuple(Span(*at, "LOC") for at in places)))
        for places in ([(3, 10)], [(3, 5), (6, 10)])
    )
    assert agreed(space, example, [whole, whole]).example.entities == (Span(3, 10, "LOC"),)
    assert agreed(space, example, [whole, split]) is None


def test_balancing_drops_the_least_sure_of_the_larger_class():
    pseudo = [Pseudo(Example.from_text("x", label), n) for n, label in enumerate("aaaaaaab")]
    kept = balanced(pseudo, {"a": 0.75, "b": 0.25})
    assert sorted(one.confidence for one in kept) == [4, 5, 6, 7]
    assert balanced(pseudo[:-1], {"a": 0.5, "b": 0.5}) == []


def scored(count, share, offset, seed):
    rng = np.random.default_rng(seed)
    gold = (rng.random(count) < share).astype(int)
    positive = 1 / (1 + np.exp(-(rng.normal(8 * gold - 4, 2.8) + offset)))
    return np.stack([1 - positive, positive], 1), gold


def test_a_threshold_undoes_a_shift_and_rises_for_a_rare_class():
    probabilities, gold = scored(2000, 0.5, -4, seed=0)
    examples = [Example.from_text("x", "ab"[label]) for label in gold]
    even, rare = (
        fit_shifts(probabilities, gold, row_weights(examples, balance), 1)[1]
        for balance in (None, {"a": 0.9, "b": 0.1})
    )
    assert even == pytest.approx(4, abs=0.7)
    assert rare < even - 1


@pytest.mark.parametrize("share", [0.02, 0.1, 0.8])
def test_the_estimated_balance_lies_between_the_truth_and_the_development_datas(share):
    development, gold = scored(2000, 0.5, -4, seed=0)
    estimate = estimate_balance(scored(2000, share, -4, seed=1)[0], development, gold)[1]
    assert 0 < (estimate - share) / (0.5 - share) < 0.4


def test_folds_spread_each_class_and_keep_copies_together():
    examples = [Example.from_text(f"text {n}", "ab"[n < 5]) for n in range(20)]
    folds = assign_folds([*examples, Example.from_text("TEXT  7", "a")], 5, seed=0)
    assert sorted(folds[:5]) == [0, 1, 2, 3, 4]
    assert folds[7] == folds[20]


def test_stacking_follows_whichever_opinion_is_sure():
    rng, rows = np.random.default_rng(0), []
    for row, (label, guess) in enumerate(rng.integers(2, size=(200, 2))):
        local = np.eye(2)[[label]] * 0.8 + 0.1 if row % 2 else np.eye(2)[[guess]] * 0.1 + 0.45
        said = Answer("ab"[guess], confidence=0.6) if row % 2 else Answer("ab"[label], None, 0.99)
        own = Outcome(Answer(), scores=Scores([(0, 1)], local))
        rows.append((Example.from_text("x", "ab"[label]), own, Outcome(said)))
    stacker = Stacker.fit(CLASSES, rows[:100])
    for example, own, theirs in rows[100:]:
        assert stacker.combine(CLASSES, own, theirs).answer.label == example.label
