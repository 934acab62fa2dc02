"""Score the test rows once, and keep all that the page shows."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

from pydantic import ValidationError, computed_field

from wsub_allennlp.core.cache import write_whole
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.rules import Rule
from wsub_allennlp.core.tasks import Tagging, Task
from wsub_allennlp.core.values import Example
from wsub_allennlp.evaluation import wording
from wsub_allennlp.evaluation.cases import first_cases
from wsub_allennlp.evaluation.page import render
from wsub_allennlp.evaluation.results import LabelResult, Results, RuleResult, SystemResult
from wsub_allennlp.evaluation.scoreboard import Scoreboard
from wsub_allennlp.evaluation.scores import f1, span_f1
from wsub_allennlp.evaluation.verdict import Choice, judge, labels_needed

DATA, PAGE = "report.json", "report.html"
LISTED_RULES = 30


class Report(Results):
    @computed_field  # type: ignore[prop-decorator]
    @property
    def headline(self) -> str:
        return wording.headline(self)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def explanation(self) -> list[str]:
        return wording.explanation(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """The data goes last, so a run that has it has the page too."""
        self.save_page(folder)
        write_whole(Path(folder, DATA), self.model_dump_json(indent=2) + "\n")

    def save_page(self, folder: str | os.PathLike[str]) -> Path:
        path = Path(folder, PAGE)
        write_whole(path, render(self))
        return path

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(folder, DATA)
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}. Name the folder of a finished `wsub fit`; running an "
                "unfinished one again resumes it."
            ) from None
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the file"
            raise InputError(
                f"{path} is damaged or from a later release ({place}: {first['msg']})."
            ) from None


def build_report(
    task: Task,
    examples: Sequence[Example],
    outcomes: Mapping[str, Sequence[Outcome]],
    choice: Choice,
    *,
    queries: int,
    paid_queries: int,
    service: str | None = None,
    usd_per_1000: float | None = None,
    spent_usd: float | None = None,
    fit_queries: Mapping[str, int] | None = None,
    asks_service: Collection[str] | None = None,
    curves: Mapping[str, Sequence[tuple[int, float]]] | None = None,
    rules: Sequence[Rule] = (),
    label_map: Mapping[str, str | None] | None = None,
    label_map_note: str | None = None,
    skipped: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    splits: Mapping[str, int] | None = None,
    sample_data: bool = False,
) -> Report:
    """`outcomes` has each system's answers to the test `examples`.

    `usd_per_1000` is what the service charges for 1,000 such texts, and `asks_service` names the
    systems that pay it: all of them, unless given. `curves` has development scores, from 0 to 1,
    after so many queries. `skipped` gives the reason for each system that was not fitted.
    """
    board = Scoreboard(task, examples, outcomes, choice.reference)
    if asks_service is None:
        asks_service = outcomes.keys() if "service" in outcomes else ()
    systems = {
        name: _system_result(
            board, name, choice, (fit_queries or {}).get(name), name in asks_service, usd_per_1000
        )
        for name in outcomes
    }
    chosen, featured = systems[choice.name], _featured(choice, outcomes.keys())
    shown = featured or choice.reference
    fixed, broken = board.changes(shown)
    tagging = isinstance(task, Tagging)
    return Report(
        task="tagging" if tagging else "classification",
        metric="token_f1" if tagging else "macro_f1",
        test_size=len(board.examples),
        queries=queries,
        paid_queries=paid_queries,
        systems=systems,
        chosen=choice.name,
        verdict=judge(choice, chosen.interval),
        reference=choice.reference,
        featured=featured,
        second_metric="span_f1" if tagging else "accuracy",
        test_texts=len(set(board.clusters.tolist())),
        unanswered=len(examples) - len(board.examples),
        labels_needed=labels_needed(chosen.gain, chosen.interval, len(board.examples)),
        labels=_label_results(board),
        fixed_cases=first_cases(board, shown, fixed),
        broken_cases=first_cases(board, shown, broken),
        service=service and _without_secrets(service),
        spent_usd=spent_usd,
        curves={
            name: [(asked, 100 * score) for asked, score in curve]
            for name, curve in (curves or {}).items()
            if curve
        },
        rules=[
            RuleResult.model_validate(rule, from_attributes=True)
            for rule in sorted(rules, key=lambda rule: rule.breaks - rule.fixes)[:LISTED_RULES]
        ],
        rule_count=len(rules),
        label_map=dict(label_map or {}),
        label_map_note=label_map_note,
        skipped=dict(skipped or {}),
        notes=list(notes),
        splits=dict(splits or {}),
        sample_data=sample_data,
    )


def _system_result(
    board: Scoreboard,
    name: str,
    choice: Choice,
    fit_queries: int | None,
    asks_service: bool,
    usd_per_1000: float | None,
) -> SystemResult:
    paired = board.compare(board.reference, name)
    fixed, broken = board.changes(name)
    if isinstance(board.task, Tagging):
        second = span_f1(board.examples, [one.answer for one in board.outcomes[name] if one])
    else:
        second = board.right(name).sum() / max(len(board.examples), 1)
    return SystemResult(
        score=board.score(name),
        interval=(0, 0) if name == board.reference else paired.interval,
        fixed=int(fixed.sum()),
        broken=int(broken.sum()),
        gain=paired.gain,
        second_score=100 * second,
        failed=int((~board.answered(name)).sum()),
        held_out=choice.held_out.get(name),
        fit_queries=fit_queries,
        queries_per_1000=1000 if asks_service else 0,
        usd_per_1000=usd_per_1000 if asks_service else 0,
    )


def _featured(choice: Choice, names: Collection[str]) -> str | None:
    if choice.name != choice.reference:
        return choice.name
    scores = {name: held_out.score for name, held_out in choice.held_out.items()}
    others = [name for name in names if name != choice.reference]
    return max(others, key=lambda name: scores.get(name, 0), default=None)


def _label_results(board: Scoreboard) -> list[LabelResult]:
    counts = {name: board.by_label(name) for name in board.outcomes}
    labels = [
        LabelResult(
            label=label,
            support=int(gold),
            scores={name: 100 * float(f1(own[label][None])) for name, own in counts.items()},
        )
        for label, (_, _, gold) in counts[board.reference].items()
    ]
    return sorted(labels, key=lambda result: -result.support)


def _without_secrets(service: str) -> str:
    """Of a URL only the host is kept, since a key can sit in any other part."""
    return re.sub(r"(\w+://)(?:[^/?#]*@)?([^/?#\s]*)\S*", r"\1\2", service)
