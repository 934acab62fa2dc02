"""`wsub report`."""

from typing import TYPE_CHECKING

from rich import box
from rich.table import Table

from wsub_allennlp.commands.console import console, errors, plain, say
from wsub_allennlp.commands.options import Run

if TYPE_CHECKING:
    from wsub_allennlp.evaluation.report.building import Report


def report(run: Run) -> None:
    """Show a run's scores and verdict, and write its page again."""
    from wsub_allennlp.workflow.fit.concluding import load_report

    loaded = load_report(run)
    print_report(loaded)
    try:
        page = loaded.save_page(run)
    except OSError as error:
        say(f"The page could not be written in {run}: {error.strerror}.", errors)
        raise SystemExit(1) from None
    say(f"The full report, which quotes your text: {page}")


def print_report(report: Report) -> None:
    if report.test_size:
        console.print(_table(report), "")
    console.print(plain(report.headline), style="bold")
    lines = [
        *report.explanation,
        report.label_map_note,
        report.can_cancel and f"Can I cancel the vendor? {report.can_cancel}",
        report.next_labels,
        report.doubts and "Labels worth a second look are in the run's doubts.csv.",
        *report.notes,
        *(f"{name} was skipped: {reason}" for name, reason in report.skipped.items()),
        "This is sample data: its scores say nothing about real text." * report.sample_data,
    ]
    for line in filter(None, lines):
        console.print(plain(line))


def _table(report: Report) -> Table:
    from wsub_allennlp.evaluation.report.wording import METRICS, between, dollars, signed

    titles = [METRICS[report.metric], METRICS[report.second_metric], "Gain", "95% interval"]
    titles += ["Fixed", "Broken"]
    priced = any(system.usd_per_1000 for system in report.systems.values())
    if report.has_service:
        titles.append(f"{'Cost' if priced else 'Queries'} per 1,000")
    table = Table(
        box=box.SIMPLE_HEAD,
        caption="* chosen before the test",
        caption_justify="left",
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    table.add_column("System", no_wrap=True)
    for title in titles:
        table.add_column(title.replace(" ", "\n", 1), justify="right", overflow="fold")
    for name, system in report.systems.items():
        chosen = name == report.chosen
        compared = [
            signed(system.gain),
            between(system.interval),
            f"{system.fixed:,}",
            f"{system.broken:,}",
        ]
        cost = dollars(system.usd_per_1000) if priced else f"{system.queries_per_1000:,}"
        table.add_row(
            plain(name) + "*" * chosen,
            f"{system.score:.1f}",
            f"{system.second_score:.1f}",
            *([""] * len(compared) if name == report.reference else compared),
            *([cost] if report.has_service else []),
            style="bold" if chosen else None,
        )
    return table
