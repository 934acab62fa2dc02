"""Every system of a real fit ships: from a copy of its run, and the small ones as a folder."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from fastapi.testclient import TestClient

import wsub_allennlp
from tests.workflow.fit_toys import wsub
from tests.workflow.shipped import SERVICE, rows
from wsub_allennlp.core.outcomes import prediction_row
from wsub_allennlp.core.rules import Rule, Rules
from wsub_allennlp.core.values import Example
from wsub_allennlp.data.formats.jsonl import write_examples
from wsub_allennlp.workflow import stored
from wsub_allennlp.workflow.recipes import RECIPES
from wsub_allennlp.workflow.recipes.base import Parts
from wsub_allennlp.workflow.run import Run

WITHOUT_TRAINING = (
    "import sys; lacking = 'torch', 'transformers', 'allennlp', 'scipy'; "
    "sys.modules.update(dict.fromkeys(lacking)); from wsub_allennlp.commands import main; main()"
)


@pytest.fixture(scope="module")
def run(tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    file, unlabelled = folder / "rows.jsonl", folder / "more.txt"
    write_examples(file, [row.example() for row in rows("name", 120)])
    unlabelled.write_text("\n".join(row.text for row in rows("other")))
    options = {"unlabelled": unlabelled, "encoder": tiny_bert, "systems": [*RECIPES]}
    wsub_allennlp.fit(file, folder / "fitted", service=SERVICE, **options)
    return Run.open(shutil.move(folder / "fitted", folder / "moved"))


@pytest.fixture(scope="module")
def texts(run):
    return [example.text for example in stored.read_split(run, "test")]


@pytest.fixture(scope="module")
def student(run, tmp_path_factory):
    return wsub_allennlp.export(run.folder, tmp_path_factory.mktemp("out") / "s", "student").folder


def as_tested(run, name, texts):
    pairs = zip(texts, stored.test_outcomes(run, name), strict=True)
    return [prediction_row(run.task, {"text": text}, text, one) for text, one in pairs]


def standing_on(run, tmp_path, **changes):
    copy = shutil.copytree(run.folder, tmp_path / "copy")
    path = copy / "systems/stacked/weights.json"
    weights = json.loads(path.read_text())
    weights["gate"]["ask_below"] = changes.pop("ask_below")
    path.write_text(json.dumps(weights | changes))
    return copy


def without_training(*words):
    command = [sys.executable, "-c", WITHOUT_TRAINING, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ)


def test_each_system_answers_as_it_did_in_the_test(run, texts, tmp_path):
    assert set(run.manifest.systems) >= RECIPES.keys() - {"recase"}
    assert not [*run.folder.rglob("*.th")]
    for name in run.manifest.systems:
        tested = as_tested(run, name, texts)
        labeller = wsub_allennlp.load(run.folder, name, SERVICE)
        assert pickle.loads(pickle.dumps(labeller))(texts) == tested, name
        assert len(labeller(["", "\ud800", None])) == 3
        if name in ("local", "tri_training", "substitution"):
            archive, out = run.system_folder(name) / "model.tar.gz", tmp_path / f"{name}.jsonl"
            wsub_allennlp.predict(archive, run.data_path("test"), out, service=SERVICE)
            found = [json.loads(line)["entities"] for line in out.read_text().splitlines()]
            for ours, row in zip(found, tested, strict=True):
                assert [one["text"] for one in ours] == [one["text"] for one in row["entities"]]

    rechecked = wsub_allennlp.recheck(run.folder, service=SERVICE)
    assert not rechecked.moved and rechecked.now == rechecked.then
    assert not wsub_allennlp.export_rules(run.folder, tmp_path / "rules.json").edited


def test_the_student_learns_and_onnx_agrees_with_torch_on_long_texts_too(run, texts):
    assert wsub_allennlp.load_report(run.folder).systems["student"].score > 80
    parts = Parts(run, None)
    model, scorer = parts.model(run.system_folder("student")), parts.system("student").scorer
    examples = [*map(Example.from_text, [*texts[:8], " ".join(texts[:9])])]
    for ours, theirs in zip(scorer.scores(examples), model.scores(examples), strict=True):
        assert (
            np.abs(np.diff(model.space.aligned([ours, theirs]).probabilities, axis=0)).max() < 0.2
        )


def test_an_export_answers_alone_whatever_the_batch(run, student, texts, tmp_path):
    label, tested = wsub_allennlp.load(student), as_tested(run, "student", texts)
    assert [row for text in texts for row in label([text])] == tested
    (tmp_path / "new.txt").write_text("\n".join(texts))
    done = without_training("predict", student, tmp_path / "new.txt", "-o", tmp_path / "o.jsonl")
    assert done.returncode == 0, done.stderr
    assert [*map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())] == tested
    with TestClient(
        wsub_allennlp.create_app(student), "http://localhost", client=("::1", 1)
    ) as web:
        (served,) = web.post("/", json={"texts": texts[:1]}).json()["results"]
    assert served["entities"] == tested[0]["entities"] and served["answered_by"] == "local"


def test_a_command_that_needs_more_prints_the_line(run, tmp_path):
    predict = "predict", run.folder, run.data_path("test"), "-o", tmp_path / "o.csv"
    fit = "fit", run.data_path("train"), "-o", tmp_path / "new"
    for done in (without_training(*predict, "--system", "local"), without_training(*fit)):
        assert done.returncode == 2 and "[train]" in done.stderr and "--no-deps" in done.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["check", "report", "rules", "fit"])
def test_what_a_plain_install_does(run, command):
    given = run.data_path("train") if command in ("check", "fit") else run.folder
    done = without_training(command, given, *["--dry-run"] * (command == "fit"))
    assert done.returncode == 0 and done.stdout, done.stderr


def test_unfamiliar_text_is_not_confident(student, texts):
    strange, *usual = (
        row["confidence"] for row in wsub_allennlp.load(student)(["asdf qwer", *texts])
    )
    assert strange < 0.2 and np.median(usual) > 0.6


def test_an_export_holds_no_training_text_and_replaces_only_an_export(run, student, tmp_path):
    copy = standing_on(run, tmp_path, ask_below=1, local="student", paid="rules")
    learned = [one.text for one in stored.read_split(run, "train")]
    Rules([Rule("Marg", "Street", example=learned[0])]).save(copy / "rules.json")
    for _ in range(2):
        assert wsub("export", copy, "-o", tmp_path / "out", "--system", "stacked")[0] == 0
    content = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert not any(text.encode() in content for text in learned)
    assert "Span F1" in (tmp_path / "out/README.md").read_text()
    with pytest.raises(wsub_allennlp.InputError, match="run its author's code"):
        wsub_allennlp.load(tmp_path / "out")
    (row,) = wsub_allennlp.load(tmp_path / "out", service=SERVICE)(["near Nimbu Marg"])
    assert (row["sent"], row["answered_by"]) == ("near Nimbu Street", "both")

    (tmp_path / "out/notes.txt").write_text("mine")
    assert wsub("export", copy, "-o", tmp_path / "out", "--system", "student")[0] == 2
    status, output = wsub("export", copy, "-o", tmp_path / "large", "--system", "local")
    assert status == 2 and "--system student" in output


def test_stacked_asks_only_when_unsure_and_answers_locally_over_budget(run, texts, tmp_path):
    copy = standing_on(run, tmp_path, ask_below=0.1, paid="service")
    with wsub_allennlp.load(copy, "stacked", SERVICE) as label:
        answered = [row["answered_by"] for row in label(["asdf qwer", *texts])]
        assert answered[0] == "both" and label.client.paid_queries == answered.count("both") < 9

    (file := tmp_path / "new.txt").write_text("\n".join(f"zxcv {n} qwer" for n in range(5)))
    words = "predict", copy, file, "-o", tmp_path / "o.jsonl", "--system", "stacked"
    for budget, expected in ((2, ["both"] * 2 + ["local"] * 3), (9, ["both"] * 5)):
        status, output = wsub(*words, "--service", SERVICE, "--max-queries", budget)
        found = map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())
        assert status == 0 and [row["answered_by"] for row in found] == expected
        assert ("over the budget: 3" in output) == (budget == 2)


def test_the_spacy_component(run, student, texts):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("wsub", config={"folder": str(student)})
    expected = [
        [one["text"] for one in row["entities"]] for row in as_tested(run, "student", texts)
    ]
    assert any(expected) and [[one.text for one in doc.ents] for doc in nlp.pipe(texts)] == expected


def test_the_report_shows_what_running_it_takes(run):
    report = wsub_allennlp.load_report(run.folder)
    assert report.coverage[-1][1] == 100 and report.calls[0][0] == 0 and report.calls[-1][0] == 100
    assert (
        report.systems["student"].texts_per_second and not report.systems["rules"].texts_per_second
    )
    assert [labels for labels, _ in report.learning_curve][-1] == 2 * (120 - report.test_size)


def test_a_student_through_allennlp(run, tiny_bert, tmp_path):
    from wsub_allennlp.archives.training import train
    from wsub_allennlp.runtime.onnx import OnnxScorer

    with tarfile.open(run.system_folder("student") / "model.tar.gz") as archive:
        config = json.load(archive.extractfile("config.json"))
    config = json.loads(json.dumps(config).replace("/fitted/data", "/moved/data"))
    config["trainer"]["teacher"] = str(run.system_folder("local") / "model.tar.gz")
    trainer = train(config, tmp_path, tmp_path / "model.tar.gz")
    assert trainer.history[0]["span_f1"] > 0.7 and OnnxScorer(tmp_path).space.labels
