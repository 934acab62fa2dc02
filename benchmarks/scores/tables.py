"""The tables and the plot of docs/results.md, from the metrics that configs.py has gathered."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

Metrics = dict[str, Any]

# Each row of the new learner: its title, and the score that it is judged by.
ROWS = {
    "conll_spa": ("Small, CoNLL-Spanish", "f1"),
    "twitter": ("Small, Twitter", "f1"),
    "wnut": ("Small, WNUT17", "f1"),
    "bert_wnut": ("BERT, WNUT17", "f1"),
    "bert_twitter": ("BERT, Twitter", "f1"),
    "bert_lowercase": ("BERT, lower-cased CoNLL", "f1"),
    "bert_conll": ("BERT, CoNLL", "f1"),
    "kitchen": ("SST-2, kitchen (accuracy)", "accuracy"),
    "clothing": ("IMDB, clothing (macro F1)", "f1"),
}


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def runs(self, pattern: str) -> list[Metrics]:
        paths = sorted(self.folder.glob(f"{pattern}/metrics.json"))
        return [json.loads(path.read_text()) | {"name": path.parent.name} for path in paths]

    def names(self, *groups: str) -> list[str]:
        return [f"{group}/{run['name']}" for group in groups for run in self.runs(f"{group}/*")]

    def epochs(self, name: str) -> list[Metrics]:
        paths = (self.folder / name).glob("metrics_epoch_*.json")
        return sorted((json.loads(path.read_text()) for path in paths), key=lambda m: m["epoch"])

    def score(self, pattern: str, key: str = "test_f1") -> str:
        """The mean over the runs that match, from 0 to 100."""
        values = [run[key] for run in self.runs(pattern) if key in run]
        return f"{100 * mean(values):.1f}" if values else "-"

    def count(self, pattern: str, key: str = "queries") -> str:
        values = [run[key] for run in self.runs(pattern)]
        return f"{mean(values):,.0f}" if values else "-"


def table(title: str, header: str, rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {header} |\n|{' --- |' * (header.count('|') + 1)}")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|")


def search_tables(results: Results) -> None:
    scores, details = [], []
    for name, (title, key) in ROWS.items():
        seeds, test = f"search/{name}_[0-9]", f"test_{key}"
        others = (
            results.score(f"{kind}/{name}", test) for kind in ("meaning", "reinforce", "recase")
        )
        raw, local = (results.score(seeds, f"test_{kind}_{key}") for kind in ("service", "local"))
        scores.append(
            [title, raw, results.score(seeds, test), *others, local, results.count(seeds)]
        )
        if runs := results.runs(seeds):
            low, high = (100 * mean(run["test_gain_interval"][i] for run in runs) for i in (0, 1))
            details.append(
                [
                    title,
                    ", ".join(f"{100 * run[test]:.1f}" for run in runs),
                    f"{low:+.1f} to {high:+.1f}",
                    " → ".join(results.score(seeds, f"test_{k}span_f1") for k in ("service_", "")),
                    results.score(seeds, "test_edit_rate"),
                    *(results.count(f"{kind}/{name}") for kind in ("meaning", "reinforce")),
                    max(run["training_duration"][2:7] for run in runs),
                    f"{max(run['peak_worker_0_memory_MB'] for run in runs) / 1024:.1f}",
                ]
            )
    header = "Raw | Search | Meaning kept | REINFORCE | Recasing | Local | Queries"
    table("The search learner", f"Service, target | {header}", scores)
    header = "Seeds | 95% interval of the gain | Span F1 | Edited, % | Queries, meaning kept"
    table("Details", f"Service, target | {header} | Queries, REINFORCE | Fit, min | GB", details)

    curves = results.names("ablation", "tuning", "all_labels", "paper")
    table(
        "Development F1 by epoch, from 0",
        "Run | Raw | Epochs | Queries at the best",
        (
            [
                name,
                results.score(name, "best_validation_service_f1"),
                ", ".join(f"{100 * epoch['validation_f1']:.1f}" for epoch in results.epochs(name)),
                results.count(name, "best_validation_queries"),
            ]
            for name in curves
        ),
    )


def paper_tables(results: Results) -> None:
    table(
        "Table 1",
        "Test | Large | Small | Weak",
        (
            [
                name,
                *(results.score(f"table1/{size}_{name}") for size in ("large", "small", "paper")),
            ]
            for name in ("conll", "conll_spa", "twitter", "wnut")
        ),
    )
    names = [run["name"] for run in results.runs("table3/*")]
    table("Table 3", "Source, target | F1", ([n, results.score(f"table3/{n}")] for n in names))
    names = results.names("paper", "few_queries")
    table(
        "Tables 2 and 4, and section 7.1",
        "Run | Raw | Untrained | Trained | Best epoch | Queries",
        (
            [
                name,
                results.score(name, "test_service_f1"),
                results.score(name.replace("paper/", "untrained/")) if "paper/" in name else "-",
                results.score(name),
                results.count(name, "best_epoch"),
                results.count(name),
            ]
            for name in names
        ),
    )


def plot(results: Results, path: Path) -> None:
    """Development F1 against queries, for the first seed of each row."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 8), layout="constrained")
    for axes, (name, (title, _)) in zip(figure.subplots(3, 3).flat, ROWS.items(), strict=True):
        learners = {
            "Search": f"search/{name}_1",
            "Meaning kept": f"meaning/{name}",
            "REINFORCE": f"reinforce/{name}",
        }
        for color, (label, run) in enumerate(learners.items()):
            if epochs := results.epochs(run):
                queries = [epoch["validation_queries"] for epoch in epochs]
                scores = [100 * epoch["validation_f1"] for epoch in epochs]
                axes.plot(queries, scores, "o-", color=f"C{color}", label=label, markersize=4)
                raw = 100 * epochs[0]["validation_service_f1"]
                axes.axhline(raw, color="grey", linestyle=":", label=None if color else "Raw")
        axes.set(title=title.partition(" (")[0], xlim=(0, None))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel("Queries")
    figure.supylabel("Development F1")
    figure.savefig(path, dpi=80)


def print_tables(folder: Path) -> None:
    results = Results(folder)
    search_tables(results)
    paper_tables(results)
    plot(results, folder / "queries.png")
