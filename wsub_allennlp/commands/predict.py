"""`wsub predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wsub_allennlp.commands import options
from wsub_allennlp.commands.console import errors, say

if TYPE_CHECKING:
    from wsub_allennlp.workflow.ship.predicting import Prediction

Shipped = Annotated[
    Path,
    typer.Argument(
        metavar="RUN", help="A folder of `wsub fit` or `export`, a model.tar.gz or a rules.json."
    ),
]
Task = Annotated[
    str | None,
    typer.Option("--task", metavar="TASK", help="For a rules.json: tagging or classification."),
]


def predict(
    context: typer.Context,
    run: Shipped,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The rows to label.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT", help="A .jsonl, .csv, .tsv, .xlsx or .parquet."
        ),
    ],
    system: options.System = None,
    text: options.Text = None,
    encoding: options.Encoding = None,
    service: options.Service = None,
    endpoint: options.Endpoint = None,
    max_queries: options.MaxQueries = None,
    max_usd: options.MaxUsd = None,
    price: options.Price = None,
    task: Task = None,
    cuda_device: options.CudaDevice = -1,
) -> None:
    """Label every row of a file. Run again, it resumes and pays for nothing twice."""
    predict_and_report(**context.params)


def predict_and_report(run: Path, file: Path, output: Path, **options: Any) -> None:
    from rich.progress import Progress

    from wsub_allennlp.workflow.ship import predicting

    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        labelling = bar.add_task("Labelling", total=None)

        def show(done: int, total: int) -> None:
            bar.update(labelling, completed=done, total=total)

        result = predicting.predict(run, file, output, on_progress=show, **options)
    answered = f"{result.rows - result.unanswered:,} of {result.rows:,} rows"
    say(f"Wrote {output}: {result.system or Path(run).name} answered {answered}.")
    if result.system == "stacked":
        say(f"The service helped with {result.asked:,}; `answered_by` says which.")
    if result.fell_back:
        say(
            f"Answered locally, in an outage or over the budget: {result.fell_back:,}. "
            "Run this again to ask about only those."
        )
    if result.quoted:
        say(
            f"Cells that a spreadsheet would run have gained a leading ': {result.quoted:,}. "
            "To keep them as they were, write .jsonl, .xlsx or .parquet."
        )
    if result.paid_queries:
        from wsub_allennlp.evaluation.report.wording import dollars

        cost = f" ({dollars(result.spent_usd)})" if result.spent_usd else ""
        lost = f", {result.failed_queries:,} of them lost to failures" * bool(result.failed_queries)
        say(f"Queries sent for this output so far: {result.paid_queries:,}{cost}{lost}.")
    if result.unanswered:
        say("\n".join(_gaps(result)), errors)
        raise typer.Exit(1)


def _gaps(result: Prediction) -> list[str]:
    lines = [f"Rows without an answer: {result.unanswered:,}. Each has its reason under `error`."]
    if result.over_budget:
        lines.append(
            f"Over the budget: {result.over_budget:,}. To finish only those, run this again with a "
            f"larger --max-queries (about {result.paid_queries + result.over_budget:,}) or "
            "--max-usd. The budget counts all that was ever sent for this output."
        )
    if result.failed:
        lines.append(
            f"Failed: {result.failed:,}, first at {result.first_failure}. Run this again to retry "
            "only those."
        )
    if result.unread:
        lines.append(f"Not readable as they stand: {result.unread:,}. Mend or delete those rows.")
    if result.empty:
        lines.append(f"No text: {result.empty:,}. Fill in or delete those rows.")
    return lines
