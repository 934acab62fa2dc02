"""Score the test rows, once, and write the report."""

import gc
import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.rules import Rules
from wsub_allennlp.core.values import Example
from wsub_allennlp.data.rows import Row
from wsub_allennlp.evaluation.report.building import Report, build_report
from wsub_allennlp.evaluation.scoreboard import Scoreboard
from wsub_allennlp.services import OVER_BUDGET, Client
from wsub_allennlp.workflow.fit.outages import require_answers
from wsub_allennlp.workflow.fit.planning import Plan
from wsub_allennlp.workflow.fit.sides import is_picked
from wsub_allennlp.workflow.fit.steps import Decision, Step
from wsub_allennlp.workflow.labelling.doubts import doubtful, write_doubts
from wsub_allennlp.workflow.recipes import RECIPES
from wsub_allennlp.workflow.recipes.base import Parts
from wsub_allennlp.workflow.run import MANIFEST, Run
from wsub_allennlp.workflow.ship.rules import EDITED, rules_edited
from wsub_allennlp.workflow.stored import (
    Outcomes,
    StoredOutcome,
    outcomes_path,
    read_split,
    test_outcomes,
)
from wsub_allennlp.workflow.watching import Watcher

logger = logging.getLogger(__name__)

_UNSENT = Outcome(OVER_BUDGET)
_TIMED, _TIMED_CHARACTERS = 17, 2000
_SHOWN_DOUBTS = 10


def load_report(run: str | os.PathLike[str]) -> Report:
    """The report of a finished fit. It warns if the run's rules are no longer the tested ones."""
    report = described(Report.load(run))
    try:
        if Path(run, MANIFEST).exists() and rules_edited(opened := Run.open(run)):
            logger.warning("%s was edited. %s", opened.rules_path, EDITED)
    except InputError as error:
        logger.warning("%s", error)
    return report


def conclude(parts: Parts, plan: Plan, encoders: list[str], watcher: Watcher) -> Report:
    run, client = parts.run, parts.client
    decision = Decision.load(Decision.path(run))
    choice = decision.choice
    run.manifest.systems, run.manifest.chosen = list(choice.held_out), choice.name
    run.save()
    watcher.note(f"Chose {choice.name}, before any test row was answered.")

    examples, texts = read_split(run, "test"), plan.test_texts
    outcomes: dict[str, list[Outcome]] = {}
    if client:
        client.hold_back(0)
    # If retries have eaten into the reserve, the verdict needs these most.
    first = filter(None, [choice.reference, choice.name, choice.best_paid])
    for name in dict.fromkeys([*first, *run.manifest.systems]):
        if not outcomes_path(run, name).exists():
            with watcher.step(f"Testing {name}", client):
                found = replace(parts, loaded={}).calibrated(name).predict(texts)
                speed = None if RECIPES[name].is_paid else _speed(parts, name, plan)
            if client and name in (choice.reference, choice.name) and RECIPES[name].is_paid:
                require_answers([one.answer for one in found], client)
            by_text = dict(zip(texts, found, strict=True))
            rows = [StoredOutcome.of(by_text.get(one.text, _UNSENT), False) for one in examples]
            Outcomes(rows=rows, texts_per_second=speed).save(outcomes_path(run, name))
            gc.collect()  # Models hold cycles, and the next one needs their memory.
        outcomes[name] = test_outcomes(run, name)
        if name == choice.reference:
            pairs = zip(examples, outcomes[name], strict=True)
            texts = list({one.text: None for one, said in pairs if said.answer.error is None})

    report = _report(run, plan, decision, client, examples, outcomes)
    report = described(report.model_copy(update={"encoders": encoders}))
    report.save(run.folder)
    return report


def _speed(parts: Parts, name: str, plan: Plan) -> float:
    """Texts a second, without the feature cache, and after one text has loaded the weights."""
    system = replace(parts, loaded={}, cached=False).system(name)
    first, *texts = [text[:_TIMED_CHARACTERS] for text in plan.split.texts("train")[:_TIMED]]
    system.predict([first])
    started = time.perf_counter()
    system.predict(texts)
    return len(texts) / (time.perf_counter() - started)


def described(report: Report) -> Report:
    """The report, with its systems in the recipes' words."""
    for name in report.systems.keys() & RECIPES.keys():
        report.systems[name].description = RECIPES[name].description
    return report


def _report(
    run: Run,
    plan: Plan,
    decision: Decision,
    client: Client | None,
    examples: Sequence[Example],
    outcomes: dict[str, list[Outcome]],
) -> Report:
    choice = decision.choice
    outcomes, unpaid = _afforded(outcomes, choice.reference, choice.name)
    names = [name for name in run.manifest.systems if name in outcomes]
    steps = {name: Step.load(Step.path(run, name)) for name in names}
    service, texts = run.service or {}, plan.split.texts("test")
    usd = plan.quote.cost(texts).usd if plan.quote else None
    notes = list(plan.split.notes)
    if client:
        notes += _budget_notes(decision, outcomes["service"], bool(unpaid))
    # This may ask again, if the cache was lost, so it comes before the spending is read.
    unmapped = _unmapped_score(run, client, examples, outcomes["service"]) if client else None
    labelled, doubts = plan.split.rows["train"] + plan.split.rows["dev"], []
    if "local" in steps:
        doubts = doubtful(labelled, steps["local"].fitted([*map(Row.example, labelled)]).held_out)
        write_doubts(run.folder, doubts, run.task.gold_field)
    report = build_report(
        run.task,
        examples,
        {name: outcomes[name] for name in names},
        choice,
        learned=read_split(run, "train") + read_split(run, "dev"),
        leaky=plan.split.leaky,
        caveats=[*(one for step in steps.values() for one in step.caveats), *plan.split.caveats],
        date=date.today(),
        data_file=plan.data_file,
        queries=decision.queries,
        paid_queries=client.paid_queries if client else 0,
        service=_service_name(plan),
        usd_per_1000=usd and 1000 * usd / max(len(texts), 1),
        spent_usd=client.spent_usd if client and plan.settings.price else None,
        fit_queries={name: step.queries for name, step in steps.items()},
        asks_service=[name for name in names if RECIPES[name].asks_service(run)],
        curves={name: step.curve for name, step in steps.items()},
        rules=Rules.load(run.rules_path).rules if service else (),
        speeds={name: Outcomes.load(outcomes_path(run, name)).texts_per_second for name in names},
        calls=steps["stacked"].calls if "stacked" in steps else (),
        learning_curve=steps["local"].learning if "local" in steps else (),
        doubts=doubts[:_SHOWN_DOUBTS],
        picked_rows=sum(map(is_picked, labelled)),
        label_map=service.get("label_map", {}),
        skipped=decision.skipped | dict.fromkeys(unpaid, "the budget ran out in its test"),
        notes=notes,
        splits={name: size for name, size in plan.split.sizes.items() if size},
        sample_data=plan.sample_data,
    )
    mapped = report.systems[choice.reference].score
    if unmapped is not None and mapped - unmapped >= 1:
        note = f"Mapping its labels to yours takes the service from {unmapped:.1f} to {mapped:.1f}."
        if _nothing_else_helps(report, plan, decision):
            note += " The label mapping is the whole problem: no other system adds a proven gain."
        report.label_map_note = note
    return report


def _afforded(
    outcomes: dict[str, list[Outcome]], reference: str, chosen: str
) -> tuple[dict[str, list[Outcome]], list[str]]:
    """A row that the budget did not reach is nobody's mistake.

    It is left out if the chosen system lacks it. Any other system that lacks one is left out.
    """
    raw = [
        _UNSENT if before.answer.error is None and _unsent(after) else before
        for before, after in zip(outcomes[reference], outcomes[chosen], strict=True)
    ]
    scored = [row for row, one in enumerate(raw) if one.answer.error is None]
    unpaid = [name for name, some in outcomes.items() if any(_unsent(some[row]) for row in scored)]
    kept = {name: some for name, some in outcomes.items() if name not in unpaid}
    return kept | {reference: raw}, unpaid


def _budget_notes(decision: Decision, raw: Sequence[Outcome], short: bool) -> list[str]:
    unsent = sum(map(_unsent, raw))
    if decision.out_of_budget or unsent or short:
        notes = ["The budget ran out, so this is the best that was found until then."]
    else:
        notes = ["The budget covered all that the fit had planned to try."]
    if unsent:
        notes.append(f"The budget covered {len(raw) - unsent:,} of the {len(raw):,} test rows.")
    if failed := [one.answer.error for one in raw if one.answer.error and not _unsent(one)]:
        notes.append(f"The service failed on {len(failed):,} test rows, first with: {failed[0]}")
    return notes


def _unmapped_score(
    run: Run, client: Client, examples: Sequence[Example], raw: Sequence[Outcome]
) -> float:
    answered = [one for one, said in zip(examples, raw, strict=True) if said.answer.error is None]
    client.relabel({}, ())
    unmapped = [Outcome(answer) for answer in client.ask([one.text for one in answered])]
    return Scoreboard(run.task, answered, {"raw": unmapped}, "raw").score("raw")


def _nothing_else_helps(report: Report, plan: Plan, decision: Decision) -> bool:
    """Only a fit that has tried something else can say so."""
    tried = len(report.systems) > 1 or (len(plan.stages) > 1 and not decision.out_of_budget)
    return tried and not any(one.interval[0] > 0 for one in report.systems.values())


def _service_name(plan: Plan) -> str | None:
    if not (service := plan.settings.connection()):
        return None
    kind = service["type"]
    if kind == "url":
        return service["endpoint"]
    detail = service.get("model_name") or service.get("model") or service.get("function")
    return f"{kind}:{detail}" if detail else kind


def _unsent(outcome: Outcome) -> bool:
    return outcome.answer == OVER_BUDGET
