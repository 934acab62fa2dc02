"""Whole fits with a tiny encoder."""

import json
import shutil
from random import Random

import pytest

from tests.workflow.fit_toys import (
    addresses,
    chatter,
    complaints,
    moods,
    places,
    report,
    write,
    wsub,
)
from wsub_allennlp import fit, load, plan, predict
from wsub_allennlp.services.config import validate
from wsub_allennlp.workflow.recipes import RECIPES
from wsub_allennlp.workflow.recipes.stacked import Asking


def test_substitution_shares_the_budget_and_its_archive_loads_in_allennlp(
    tmp_path, start_vendor, tiny_bert
):
    from allennlp.predictors import Predictor

    file, run = write(tmp_path / "rows.jsonl", addresses(120)), tmp_path / "run"
    vendor = start_vendor(places, lasts=200)
    options = {"service": vendor.url, "systems": ["rules"], "encoder": str(tiny_bert)}
    flags = ["--service", vendor.url, "--systems", "rules", "--encoder", tiny_bert]
    assert wsub("fit", file, "-o", run, *flags, "--max-queries", 700)[0] == 1
    vendor.lasts = None
    result = fit(file, run, max_queries=700, **options)

    assert result.chosen in ("substitution", "rules") and result.verdict == "better"
    tested = result.test_size
    assert tested == plan(file).split.sizes["test"]
    assert len(set(vendor.sent)) == len(vendor.sent) <= result.paid_queries <= 700
    assert len(vendor.sent) - 3 * tested <= result.queries <= len(vendor.sent) - tested
    for stage in plan(file, max_queries=700, **options).stages:
        assert result.systems[stage.name].fit_queries <= stage.cost.queries
    folder = run / "systems/substitution"
    assert "test_data_path" not in json.loads((folder / "config.json").read_text())
    assert (run / "rules.json").read_text() == (folder / "rules.json").read_text()
    predictor = Predictor.from_path(folder / "model.tar.gz")
    row = predictor.predict_json({"text": "send it to Nimbu Marg, pls chk"})
    assert [(one["text"], one["label"]) for one in row["entities"]] == [("Nimbu Marg", "place")]


def test_every_system_is_fitted_for_any_labels(tmp_path, start_vendor, tiny_bert):
    labels, words = ["None", "X [c]", "null", "Y", "O", "n\u00e9gatif \U0001f620"], Random(0)
    rows = [{"text": f"{n % 6} {chatter(words)}", "label": labels[n % 6]} for n in range(120)]
    file = write(tmp_path / "rows.jsonl", rows)
    more = write(tmp_path / "more.jsonl", [{"text": f"{n % 6} and {n}"} for n in range(30)])
    vendor = start_vendor(lambda text: {"label": "L" + "".join(filter(str.isdigit, text))[:1]})
    options = {"service": vendor.url, "unlabelled": more, "encoder": str(tiny_bert)}
    options |= {"systems": [*RECIPES], "quick": True}
    result = fit(file, run := tmp_path / "run", **options)
    assert list(result.skipped) == ["recase"] and result.verdict == "change_nothing"
    assert result.systems["substitution"].score == 100
    assert len(vendor.sent) <= plan(file, **options).total.queries
    metrics = {
        name: json.loads((run / "systems" / name / "metrics.json").read_text())
        for name in ("tri_training", "substitution")
    }
    assert metrics["tri_training"]["service_votes"] == 30
    assert metrics["substitution"]["best_validation_service_f1"] == 1
    assert metrics["tri_training"]["best_epoch"] == 3
    for name in result.systems:
        with load(run, name) as label:
            assert {row["label"] for row in label(row["text"] for row in rows)} <= set(labels)


@pytest.mark.parametrize(("threshold", "is_paid"), [(-1.0, False), (0.0, True)])
def test_stacked_is_free_only_if_it_can_never_ask(
    tmp_path, start_vendor, tiny_bert, monkeypatch, threshold, is_paid
):
    monkeypatch.setattr(Asking, "threshold", lambda self, rows: threshold)
    file = write(tmp_path / "rows.jsonl", addresses(120))
    options = {"systems": ["stacked"], "encoder": str(tiny_bert), "quick": True}
    result = fit(file, run := tmp_path / "run", service=start_vendor(places).url, **options)
    assert result.systems["stacked"].queries_per_1000 == is_paid
    choice = json.loads((run / "choice.json").read_text())["choice"]
    assert (choice["best_paid"] == "stacked") == is_paid and result.chosen == "local"


def test_teachers_learn_half_of_a_development_file_of_another_kind(tmp_path, tiny_bert):
    words = Random(0)

    def rows(name, count, cues):
        made = [
            {"text": f"{cues[n % 2]} {chatter(words)}", "label": "ab"[n % 2]} for n in range(count)
        ]
        return write(tmp_path / name, words.sample(made, count))

    old, new = ["1 1 1", "7 7 7"], ["7 7 7 ? ?", "1 1 1 ! !"]
    options = {name: rows(f"{name}.jsonl", 40, new) for name in ("dev", "test", "unlabelled")}
    options |= {"systems": ["tri_training"], "encoder": str(tiny_bert), "quick": True}
    fit(rows("rows.jsonl", 90, old), tmp_path / "run", **options)
    held_out = json.loads((tmp_path / "run/choice.json").read_text())["choice"]["held_out"]
    assert held_out["tri_training"]["rows"] == 20 and held_out["tri_training"]["score"] > 70
    # Round 4 has every label, which the local model's members have learned already.
    log = (tmp_path / "run/systems/tri_training/out.log").read_text()
    assert "Round 4: training member 0" not in log and "Round 5: training member 0" in log


@pytest.mark.parametrize("option", [("--cuda-device", 99), ("--encoder", "no/such-model")])
def test_a_wrong_device_or_encoder_costs_nothing(tmp_path, start_vendor, option):
    file, vendor = write(tmp_path / "rows.jsonl", complaints(40)), start_vendor(moods)
    status, output = wsub("fit", file, "-o", tmp_path / "run", "--service", vendor.url, *option)
    assert status == 2 and str(option[1]) in output
    assert not vendor.requests and not (tmp_path / "run").exists()


def test_a_chat_models_labels_survive_allennlp():
    from allennlp.common import Params

    config = Params({"type": "openai", "model": "m", "labels": ["None", "1"]}).as_dict(quiet=True)
    assert validate(config)[1]["labels"] == ["None", "1"]


@pytest.mark.parametrize("budget", [0, 3])
def test_a_tiny_budget_with_every_system(tmp_path, start_vendor, tiny_bert, budget):
    file, vendor = write(tmp_path / "rows.jsonl", complaints(40)), start_vendor(moods)
    result = fit(
        file, tmp_path / "run", service=vendor.url, max_queries=budget, encoder=str(tiny_bert)
    )
    assert len(vendor.sent) == result.test_size == budget and result.chosen == "service"


def test_a_local_model_is_the_reference_and_can_serve_a_run_that_stands_alone(tmp_path, tiny_bert):
    file = write(tmp_path / "rows.jsonl", complaints(40))
    first = fit(file, tmp_path / "first", encoder=str(tiny_bert))
    assert (first.reference, first.chosen, first.paid_queries) == ("local", "local", 0)

    archive = tmp_path / "first/systems/local/model.tar.gz"
    fit(file, tmp_path / "second", service=f"archive:{archive}", systems=[])
    shutil.rmtree(tmp_path / "first")
    moved = (tmp_path / "second").rename(tmp_path / "moved")
    new = write(tmp_path / "new.jsonl", [{"text": "we kept it all"}])
    assert predict(moved, new, tmp_path / "out.jsonl").unanswered == 0


def test_the_demo(tmp_path, tiny_bert):
    status, output = wsub("demo", "-o", tmp_path, "--encoder", tiny_bert)
    assert status == 0 and "toy" in output
    assert report(tmp_path)["sample_data"] and report(tmp_path)["verdict"] == "better"
    assert len((tmp_path / "predictions.jsonl").read_text().splitlines()) == 600
