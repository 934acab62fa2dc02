"""`wsub fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wsub_allennlp.commands.console import console, say
from wsub_allennlp.commands.options import (
    CudaDevice,
    Encoding,
    Endpoint,
    Group,
    Label,
    MaxQueries,
    MaxUsd,
    Price,
    Service,
    Text,
)
from wsub_allennlp.commands.report import print_report
from wsub_allennlp.core.errors import InputError

if TYPE_CHECKING:
    from wsub_allennlp.workflow.options import FitOptions


def fit(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE ...", help="Your labelled texts.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="RUN", help="A new folder, or a run to resume."),
    ] = None,
    service: Service = None,
    endpoint: Endpoint = None,
    dev: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Development rows; else a quarter of the training rows."),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test rows; else a quarter of FILE.")
    ] = None,
    unlabelled: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Texts without labels, for tri-training and the student."
        ),
    ] = None,
    max_unlabelled: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Sample so many of them; else 5,000.")
    ] = None,
    text: Text = None,
    label: Label = None,
    group: Group = None,
    encoding: Encoding = None,
    label_map: Annotated[
        list[str] | None,
        typer.Option(
            metavar="THEIRS=OURS",
            help="Map a label of the service; THEIRS= drops an entity type. Repeat it for more.",
        ),
    ] = None,
    systems: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="Only some of those that --dry-run lists."),
    ] = None,
    max_queries: MaxQueries = None,
    max_usd: MaxUsd = None,
    price: Price = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and its cost, and send nothing.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the split and the training.")] = 0,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="One Hugging Face model in place of the default ones."),
    ] = None,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Smaller encoders, all frozen: faster, and a little worse."),
    ] = False,
    cuda_device: CudaDevice = -1,
) -> None:
    """Fit every system, choose one, and test it once. Run it again to resume."""
    # One --label-map may take several pairs.
    more_labels = [one for one in files[1:] if label_map and "=" in one and not Path(one).exists()]
    paths = [Path(one) for one in files if one not in more_labels]
    file = paths[0] if len(paths) == 1 else paths
    from wsub_allennlp.workflow.options import FitOptions

    options: Any = {name: context.params[name] for name in FitOptions.__annotations__}
    options["label_map"] = _label_map([*(label_map or ()), *more_labels])
    options["systems"] = None if systems is None else systems.replace(",", " ").lower().split()
    if dry_run:
        from wsub_allennlp.commands.dry_run import print_plan
        from wsub_allennlp.workflow.fit.planning import plan

        print_plan(plan(file, **options))
    elif output is None:
        raise InputError("Name a folder for the run with -o RUN.")
    else:
        fit_and_report(file, output, options, cuda_device)


def fit_and_report(
    file: Path | list[Path], output: Path, options: FitOptions, cuda_device: int = -1
) -> None:
    from wsub_allennlp.commands.progress import Progress
    from wsub_allennlp.evaluation.report.building import PAGE
    from wsub_allennlp.workflow.fit import fitting

    report = fitting.fit(file, output, cuda_device=cuda_device, watcher=Progress(), **options)
    console.print()
    print_report(report)
    say(f"The full report, which quotes your text: {output / PAGE}")


def _label_map(pairs: list[str]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for pair in pairs:
        theirs, equals, ours = map(str.strip, pair.partition("="))
        if not theirs or not equals:
            raise InputError(f"--label-map takes THEIRS=OURS, such as PERSON=name, not {pair!r}.")
        if found.setdefault(theirs, ours or None) != (ours or None):
            raise InputError(f"--label-map maps {theirs} twice. Keep one of them.")
    return found
