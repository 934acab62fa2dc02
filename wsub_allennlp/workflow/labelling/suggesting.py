"""`wsub suggest`: the rows to label next, each with a guess."""

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from wsub_allennlp.core.cache import write_whole
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.extras import require_training
from wsub_allennlp.core.tasks import Classification, Tagging, Task, task_named
from wsub_allennlp.core.tokens import text_key
from wsub_allennlp.core.values import Answer
from wsub_allennlp.data.annotations.suggestions import (
    FOR_TEST,
    PICKED,
    as_cell,
    studio_import,
)
from wsub_allennlp.data.files import Record, Records, Source, open_records
from wsub_allennlp.data.names import CONFIRMED, MARK, SUGGESTED, name_key
from wsub_allennlp.data.output import check_output, write_rows
from wsub_allennlp.data.selection import sampled
from wsub_allennlp.services import Client, ServiceConfig, ServiceError, connect
from wsub_allennlp.services.config import parse_config
from wsub_allennlp.services.record import record_beside
from wsub_allennlp.workflow.options import ServiceOptions, check_names
from wsub_allennlp.workflow.recipes.base import Parts
from wsub_allennlp.workflow.run import Run
from wsub_allennlp.workflow.stored import read_split

MOST_ROWS = 5000
_MOST_CONSIDERED = 50_000
_OURS = ("label", "entities", SUGGESTED, CONFIRMED, MARK)
# These do one task, which their first answer shows. A vendor does both.
_ONE_TASK = ("hf", "archive", "python", "url", "hf-api")


@dataclass(frozen=True)
class Suggestions:
    """`rows` were written, `guessed` of them with a guess. `column` is the one to fill in."""

    output: Path
    rows: int
    guessed: int
    column: str
    paid_queries: int = 0
    first_failure: str | None = None


def suggest(
    file: Source,
    count: int,
    output: str | os.PathLike[str],
    *,
    run: str | os.PathLike[str] | None = None,
    service: ServiceConfig | None = None,
    for_test: bool = False,
    task: str | None = None,
    text: str | None = None,
    encoding: str | None = None,
    encoder: str | None = None,
    seed: int = 0,
    cuda_device: int = -1,
    **options: Unpack[ServiceOptions],
) -> Suggestions:
    """Write `count` distinct rows of `file` that `run` has no label for.

    Guesses come from the `service`, within this output's budget; or else from the run.
    """
    check_names(options, ServiceOptions)
    output = Path(output)
    if not 0 < count <= MOST_ROWS:
        raise InputError(
            f"-n must be from 1 to {MOST_ROWS:,}. Label in rounds, and fit after each."
        )
    if output.exists():
        raise InputError(f"{output} exists, and may hold labels. Give -o a new name.")
    check_output(output, count)
    opened = None if run is None else Run.open(run)
    known = {n: read_split(opened, n) for n in ("train", "dev", "test")} if opened else {}
    records = open_records(file, text, encoding)
    pool = _pool(records, {text_key(one.text) for some in known.values() for one in some}, seed)
    kind = opened.task if opened else task_named(task) if task else _task_of(records.columns)

    def connected(task: Task) -> Client:
        labels = _labels(opened, service) if opened and service else {}
        ledger, record = f"suggest:{output.resolve()}", record_beside(output)
        return connect(
            service or "", task=task.name, ledger=ledger, record=record, **labels, **options
        )

    if service:
        kind = kind or _task_served(service, connected, pool[0].text or "")
        connected(kind).close()  # What it lacks shows before the slow part.
    local = _local(opened, cuda_device) if opened else None
    chosen = pool[:count]
    if not for_test and len(pool) > count:
        require_training("Picking rows")
        from wsub_allennlp.workflow.labelling.picking import pick

        name = encoder or os.environ.get("WSUB_ENCODER")
        learned, texts = [*known.get("train", ()), *known.get("dev", ())], _texts(pool)
        chosen = [pool[n] for n in pick(texts, count, learned, local, name, cuda_device, seed)]

    answers, paid = [Answer(error="")] * len(chosen), 0
    if service and kind:
        with connected(kind) as client:
            answers, paid = client.ask(_texts(chosen)), client.paid_queries
    elif local:
        answers = local(_texts(chosen))
    column = (kind or Classification).gold_field
    _write(output, chosen, answers, records.text_column, column, FOR_TEST if for_test else PICKED)
    errors = [one.error for one in answers if one.error is not None]
    failure = next(filter(None, errors), None)
    return Suggestions(output, len(chosen), len(chosen) - len(errors), column, paid, failure)


def _texts(records: Sequence[Record]) -> list[str]:
    return [record.text or "" for record in records]


def _pool(records: Records, labelled: Collection[str], seed: int) -> list[Record]:
    keyed = ((text_key(one.text or ""), one) for one in records)
    pool = sampled(
        ((k, one) for k, one in keyed if k and k not in labelled), _MOST_CONSIDERED, seed
    )
    if not pool:
        raise InputError("Every text is empty or labelled already. Give a file with new texts.")
    return pool


def _local(run: Run, cuda_device: int) -> Callable[[list[str]], list[Answer]] | None:
    """The run's fastest model. Only a run fitted with `--systems` can lack one."""
    run.fitted_system(None)
    if not (names := [name for name in ("student", "local") if name in run.manifest.systems]):
        return None
    system = Parts(run, None, cuda_device, cached=True).system(names[0])
    return lambda texts: [outcome.answer for outcome in system.predict(texts)]


def _labels(run: Run, service: ServiceConfig) -> dict[str, Any]:
    """The run's labels, and its map if that is for this kind of service."""
    given, stored = parse_config(service), run.service or {}
    label_map = stored.get("label_map", {}) if stored.get("type") == given["type"] else {}
    return {
        "known_labels": run.manifest.labels,
        "label_map": label_map | given.get("label_map", {}),
    }


def _task_of(columns: Sequence[str] | None) -> Task | None:
    names = set(map(name_key, columns or ()))
    tasks = [task for task in (Tagging(), Classification()) if task.gold_field in names]
    return tasks[0] if len(tasks) == 1 else None


def _task_served(service: ServiceConfig, connected: Callable[[Task], Client], text: str) -> Task:
    problem = ""
    for task in (Tagging(), Classification()) * (parse_config(service)["type"] in _ONE_TASK):
        try:
            with connected(task) as client:
                if (error := client.ask([text], wait=False)[0].error) is None:
                    return task
            problem = f" It said: {error}"
        except (InputError, ServiceError) as error:
            problem = f" It said: {error}"
    raise InputError(f"Say what to ask the service for: --task tagging or classification.{problem}")


def _write(
    output: Path,
    records: Sequence[Record],
    answers: Sequence[Answer],
    text_column: str,
    column: str,
    mark: str,
) -> None:
    rows = []
    for record, answer in zip(records, answers, strict=True):
        own, text = _own(record.fields, text_column), record.text or ""
        guess = answer if answer.error is None else None
        if output.suffix.lower() == ".json":
            rows.append(studio_import(own | {MARK: mark}, text, guess))
        else:
            guessed = guess and as_cell(text, guess)
            rows.append(own | {column: None, SUGGESTED: guessed, CONFIRMED: None, MARK: mark})
    if output.suffix.lower() == ".json":
        output.parent.mkdir(parents=True, exist_ok=True)
        write_whole(output, json.dumps(rows, indent=1, default=str) + "\n")
    else:
        write_rows(output, rows)


def _own(fields: Mapping[str, Any], text_column: str) -> dict[str, Any]:
    """A column whose name we need gets the prefix `input_`, unless it is empty."""
    return {
        f"input_{name}" if is_ours else name: value
        for name, value in fields.items()
        for is_ours in [name_key(name) in _OURS and name != text_column]
        if not is_ours or value not in (None, "")
    }
