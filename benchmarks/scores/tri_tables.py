"""The tri-training tables of docs/results.md, from the runs that configs.py has gathered."""

import json
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.scores.tables import Results, table
from wsub_allennlp.core.tasks import Classification
from wsub_allennlp.core.values import Answer
from wsub_allennlp.data.corpora.semeval import read_semeval
from wsub_allennlp.data.formats.jsonl import read_jsonl
from wsub_allennlp.data.locations import resolve
from wsub_allennlp.evaluation.scores import f1, tally
from wsub_allennlp.evaluation.significance import majority, mcnemar, t_interval

ROWS = ("dan_glove", "dan_bert", "dan_bert_plain", "cnn", "cnn_plain", "cnn_tritrain")
PAIRS = (("dan_glove", "dan_bert"), ("dan_bert", "cnn"), ("cnn", "cnn_tritrain"))
DOMAINS = ("books", "dvd", "electronics", "kitchen")


def over_seeds(results: Results, pattern: str, key: str) -> str:
    values = [100 * run[key] for run in results.runs(pattern)]
    return (
        "{:.1f} ± {:.1f}".format(*t_interval(values)) if values[1:] else results.score(pattern, key)
    )


def answers(folder: Path, pattern: str) -> list[list[str]]:
    paths = sorted(folder.glob(f"{pattern}/test.jsonl"))
    return [[row.label or "" for row in read_jsonl(path)] for path in paths]


def gold(subtask: str) -> list:
    path = resolve(f"semeval9/Subtask{subtask.upper()}_EvaluationData_labeled.csv")
    return [row.example() for row in read_semeval(path) if row.key]


def over_rows(folder: Path, pattern: str, subtask: str) -> str:
    """The 95% bootstrap interval of test F1 over the sentences, averaged over the seeds."""
    bounds = []
    for labels in answers(folder, pattern):
        counts = tally(Classification(), gold(subtask), list(map(Answer, labels)), "1")
        draws = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
        bounds.append(np.percentile(100 * f1(counts[draws].sum(1)), [2.5, 97.5]))
    return "{:.1f} to {:.1f}".format(*np.mean(bounds, 0)) if bounds else "-"


def paper_tables(results: Results) -> None:
    names = [f"{subtask}_{row}" for subtask in "ab" for row in ROWS] + ["b_cnn_tritrain_yelp"]
    keys = ("best_validation_f1", "test_precision", "test_recall", "test_f1")
    for group in ("suggestions", "authors"):
        table(
            f"Table 1: {group}",
            "Row | Development F1 | Precision | Recall | Test F1",
            ([n, *(over_seeds(results, f"{group}/{n}_[0-9]", key) for key in keys)] for n in names),
        )
    pairs = [(s, *pair) for s in "ab" for pair in PAIRS]
    rows = []
    for subtask, *pair in [*pairs, ("b", "cnn_tritrain", "cnn_tritrain_yelp")]:
        seeds = [answers(results.folder, f"suggestions/{subtask}_{n}_[0-9]") for n in pair]
        if all(seeds):
            labels = [example.label for example in gold(subtask)]
            rows.append([subtask, *pair, f"{mcnemar(labels, *map(majority, seeds)):.2g}"])
    table("Suggestions, Table 3", "Subtask | First | Second | p", rows)


def print_tables(folder: Path) -> None:
    results = Results(folder)
    paper_tables(results)
    runs = [("best/a_[0-9]", "a"), ("best/b_[0-9]", "b"), ("best/b_learned_[0-9]", "b")]
    runs += [(name, "b") for name in results.names("variants")]
    table(
        "Beyond the paper",
        "Run | Development F1 | Test F1 | Interval over sentences",
        (
            [
                name,
                *(over_seeds(results, name, key) for key in ("best_validation_f1", "test_f1")),
                over_rows(folder, name, subtask),
            ]
            for name, subtask in runs
        ),
    )
    for group in ("blitzer", "source_only"):
        key = "test_accuracy"
        if runs := results.runs(f"{group}/*"):
            table(
                f"{group}: mean accuracy {100 * mean(run[key] for run in runs):.1f}",
                " | ".join(["Source", *DOMAINS]),
                ([s, *(results.score(f"{group}/{s}_{t}", key) for t in DOMAINS)] for s in DOMAINS),
            )
    table(
        "A service as a voter",
        "Run | Development F1 | Test F1 | Queries",
        (
            [
                f"voter/{run['name']}",
                *(f"{100 * run[k]:.1f}" for k in ("best_validation_f1", "test_f1")),
                run.get("queries", 0),
            ]
            for run in results.runs("voter/*")
        ),
    )
    for path in folder.glob("suggestions/*/speed.json"):
        print(f"\n{path}: {json.loads(path.read_text())}")
