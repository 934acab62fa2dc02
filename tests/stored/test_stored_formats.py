"""What users have stored must keep opening. Never remake a sample; add one for a new version.

`version1.tar.xz` has an answer cache and ledger, rules, and two policies' archives as release 0.1.0
wrote them; a run of `wsub fit`, with its ensembles' archives; and the tiny encoder that they read.
`runs1.tar.xz` adds a run of classes and an unfinished run, and what release 0.2.0 answered with
every one of these. `runs2.tar.xz` has release 0.3.0's runs, exported folders and rules, and their
answers; its calibrations are of version 1, and `calibration2.json` is of version 2.
"""

import json
import tarfile
from pathlib import Path

import pytest

import wsub_allennlp
from wsub_allennlp import services
from wsub_allennlp.core.rules import Rules
from wsub_allennlp.core.values import Answer
from wsub_allennlp.runtime.calibration import Calibration

SERVICE = "python:tests.learning.toys:streets"
FILMS = "python:tests.learning.toys:films"


@pytest.fixture(autouse=True)
def _in_the_sample(_own_cache, tmp_path, monkeypatch):
    for name in ("version1.tar.xz", "runs1.tar.xz", "runs2.tar.xz"):
        with tarfile.open(Path(__file__).with_name(name)) as sample:
            sample.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("WSUB_CACHE", str(tmp_path / "cache"))


def test_paid_answers_and_the_spent_budget():
    options = {"task": "classification", "ledger": "sample", "max_queries": 1}
    with services.connect("python:stored_service:answer", **options) as client:
        old, new = client.ask(["asked before", "never asked"])
    assert (old.label, new, client.paid_queries) == ("paid for", services.OVER_BUDGET, 1)


@pytest.mark.parametrize("path", ["rules.json", "rules2.json"])
def test_rules(path):
    assert Rules.load(path).rewrite("Nimbu Marg").sent == "Nimbu Street"


def test_every_system_answers_as_it_did():
    tagged, classified = json.loads(Path("answers.json").read_text())
    for stored, service in ((tagged, SERVICE), (classified, FILMS)):
        for name, answers in stored["answers"].items():
            path, _, system = name.partition(" ")
            rows = wsub_allennlp.load(path, system or None, service)(stored["texts"])
            for row, (label, entities, sent) in zip(rows, answers, strict=True):
                spans = [
                    [one["start"], one["end"], one["label"]] for one in row.get("entities", ())
                ]
                assert (row.get("label"), spans, row["sent"]) == (label, entities or [], sent), name


def test_version_2_answers_as_it_did():
    """Sums of 8-bit products differ a little between processors."""
    for path, system, service, stored in json.loads(Path("answers2.json").read_text()):
        rows = wsub_allennlp.load(path, system, service)([row["text"] for row in stored])
        for row, then in zip(rows, stored, strict=True):
            for ours, theirs in zip(
                *([r, *r.get("entities", ())] for r in (row, then)), strict=True
            ):
                assert ours.pop("confidence") == pytest.approx(theirs.pop("confidence"), abs=0.05)
            assert row == then, (path, system)
    assert wsub_allennlp.load_report("entities2").metric == "span_f1"


def test_a_calibration_knows_its_texts():
    calibration = Calibration.load(Path(__file__).with_name("calibration2.json"))
    texts = "refund order 9046 to my card", "refund my parcel", "asdf qwer"
    answers = [calibration.apply(text, Answer("a", confidence=0.9)) for text in texts]
    assert [one.confidence for one in answers] == [0.9, 0.144, 0]


def test_a_finished_run_only_reports_again_and_an_unfinished_one_names_the_way_on():
    options = {"service": FILMS, "unlabelled": "more.jsonl", "encoder": "encoder"}
    again = wsub_allennlp.fit("complaints.jsonl", "classes", **options)
    assert again.headline == json.loads(Path("classes/report.json").read_text())["headline"]
    with pytest.raises(wsub_allennlp.InputError, match=r"earlier release.*new folder.*cache"):
        wsub_allennlp.fit("complaints.jsonl", "unfinished", service=FILMS, systems=[])


def test_a_runs_report_and_rows():
    report = wsub_allennlp.load_report("run")
    assert (report.chosen, report.verdict, report.test_size) == ("local", "better", 30)
    assert report.metric == "token_f1" and "the local model" in report.save_page(".").read_text()
    assert not wsub_allennlp.recheck("run", service=SERVICE).moved
