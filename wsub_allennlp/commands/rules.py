"""`wsub rules`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Column, Table

from wsub_allennlp.commands import options
from wsub_allennlp.commands.console import console, errors, plain, say

if TYPE_CHECKING:
    from wsub_allennlp.core.rules import Rules
    from wsub_allennlp.workflow.ship.rules import Rescored

_SPLITS = {"dev": "development", "train": "training"}


def rules(
    context: typer.Context,
    run: options.Run,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An edited rules file to score.")
    ] = None,
    service: options.Service = None,
    endpoint: options.Endpoint = None,
    max_queries: options.MaxQueries = None,
    max_usd: options.MaxUsd = None,
    price: options.Price = None,
) -> None:
    """List a run's rules. Score FILE, or RUN/rules.json if you have edited it."""
    from wsub_allennlp.workflow.ship.rules import read_rules, rescore_rules

    found = read_rules(run, file)
    if found.rules.rules:
        console.print(_table(found.rules))
    say("\n".join([f"Rules in {found.path}: {len(found.rules.rules):,}.", *found.caveats]))
    if file is not None or found.edited:
        rescored = rescore_rules(**context.params)
        _print_scores(rescored)
        if rescored.over_budget:
            left = f"The budget left out {rescored.over_budget:,} rows."
            say(f"{left} Run this again to score more; answers so far are cached.", errors)
        if rescored.over_budget or not any(split.edited.rows for split in rescored.splits):
            raise typer.Exit(1)


def _table(rules: Rules) -> Table:
    old, new, example = (Column(title, overflow="fold") for title in ("Old", "New", "Example"))
    counts = (Column(title, justify="right") for title in ("Trials", "Fixes", "Breaks"))
    table = Table(old, new, *counts, example, box=box.SIMPLE_HEAD, pad_edge=False)
    for rule in rules.rules:
        cells = rule.old, rule.new or "(deleted)", rule.support, rule.fixes, rule.breaks
        table.add_row(*map(plain, (*cells, rule.example)))
    return table


def _print_scores(rescored: Rescored) -> None:
    from wsub_allennlp.evaluation.report.wording import between, signed

    for split in rescored.splits:
        new, rows = split.edited, f"{split.rows:,} {_SPLITS[split.split]} rows"
        if not new.rows:
            say(f"None of the {rows} could be scored.")
            continue
        say(
            f"On {new.rows:,} of the {rows}, these rules score {new.score:.1f}, the learned ones "
            f"{split.learned.score:.1f} and the raw service {new.service_score:.1f}: a gain of "
            f"{signed(new.gain)} (95% interval {between(new.interval)}), with {new.fixed:,} fixed "
            f"and {new.broken:,} broken."
        )
    say(
        "No test row was used. Rules that were learned from or edited for these rows will do less "
        f"well on new text. Queries sent: {rescored.paid_queries:,}."
    )
