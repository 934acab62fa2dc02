"""A run's rules: read them, score an edited file, and write them out."""

import os
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Unpack

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.extras import require_statistics
from wsub_allennlp.core.rules import Rules
from wsub_allennlp.services import ServiceConfig
from wsub_allennlp.workflow.options import ServiceOptions
from wsub_allennlp.workflow.run import Run
from wsub_allennlp.workflow.ship.trust import connect_stored

if TYPE_CHECKING:
    from wsub_allennlp.workflow.ship.comparing import Comparison

EDITED = (
    "These rules differ from those that the run learned. The report's test figures are not theirs."
)


@dataclass(frozen=True)
class RuleFile:
    """`edited` says that the rules are not those that the report tested."""

    path: Path
    rules: Rules
    edited: bool
    chosen: str | None

    @property
    def caveats(self) -> list[str]:
        """What someone who ships these rules should know."""
        notes = [EDITED] * self.edited
        if not self.rules.rules:
            notes.append("There are no rules: applying this file changes no text.")
        if self.chosen != "rules":
            notes.append(
                f"The run chose {self.chosen or 'no system yet'}, not the rules, so its verdict is "
                "not about them. `wsub predict` and `wsub serve` run the chosen system."
            )
        return notes


@dataclass(frozen=True)
class Rescore:
    """A file's rules and the learned ones against the raw service, on the rows of one split.

    `rows` is the split's size. The comparisons leave out those that the budget did not reach.
    """

    split: str
    rows: int
    edited: Comparison
    learned: Comparison


@dataclass(frozen=True)
class Rescored:
    splits: list[Rescore]
    over_budget: int
    paid_queries: int


def read_rules(run: str | os.PathLike[str], file: str | os.PathLike[str] | None = None) -> RuleFile:
    """The run's `rules.json` as it is now, or `file`."""
    opened = Run.open(run)
    if file is None and not opened.rules_path.exists():
        raise InputError(
            f"{run} has no rules. They are learned with the substitution system, which needs a "
            f"service; this run has {', '.join(opened.manifest.systems) or 'no system yet'}."
        )
    path = Path(opened.rules_path if file is None else file)
    rules = Rules.load(path)
    edited = _effect(rules) != _effect(_learned(opened))
    return RuleFile(path, rules, edited, opened.manifest.chosen)


def rules_edited(run: Run) -> bool:
    """Whether `rules.json` no longer does what the report tested."""
    return run.rules_path.exists() and read_rules(run.folder).edited


def export_rules(run: str | os.PathLike[str], output: str | os.PathLike[str]) -> RuleFile:
    """Write the run's rules to a file that `core.rules.Rules` applies without torch."""
    found, output = read_rules(run), Path(output)
    if Path(run).resolve() in output.resolve().parents:
        raise InputError(f"{output} lies among the run's own files. Give -o a path outside it.")
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}. Give -o a file's name in an existing folder.")
    if output.exists() and output.suffix.lower() != ".json":
        raise InputError(f"{output} exists and is no rules file. Give -o a name ending in .json.")
    found.rules.save(output)
    return found


def rescore_rules(
    run: str | os.PathLike[str],
    file: str | os.PathLike[str] | None = None,
    *,
    service: ServiceConfig | None = None,
    **options: Unpack[ServiceOptions],
) -> Rescored:
    """Score `file`, or the run's `rules.json`, on the development rows and then the training rows.

    The test rows are never used, since rules edited to suit them would prove nothing. The budget
    is this call's own, and only texts that were never sent cost anything.
    """
    from wsub_allennlp.workflow.ship.comparing import ask_together, compare
    from wsub_allennlp.workflow.stored import read_split

    require_statistics()
    opened, rules = Run.open(run), read_rules(run, file).rules
    learned = _learned(opened)
    splits = {name: read_split(opened, name) for name in ("dev", "train")}
    scores, over_budget = [], 0
    with connect_stored(opened, None, service=service, **options) as client:
        versions = {"service": Rules([]), "edited": rules, "learned": learned}
        askers = {
            name: lambda texts, one=one: client.ask_rewritten(map(one.rewrite, texts))
            for name, one in versions.items()
        }
        for split, examples in splits.items():
            Random(0).shuffle(examples)  # So that a short budget reaches a fair sample.
            rows, outcomes = ask_together(examples, askers, client)
            over_budget += len(examples) - len(rows)
            new, old = (
                compare(opened, rows, outcomes["service"], outcomes[name])
                for name in ("edited", "learned")
            )
            scores.append(Rescore(split, len(examples), new, old))
        return Rescored(scores, over_budget, client.paid_queries)


def _learned(run: Run) -> Rules:
    """The rules that the report tested: none, unless that system was fitted."""
    if "rules" not in run.manifest.systems:
        return Rules([])
    return Rules.load(run.system_folder("substitution") / "rules.json")


def _effect(rules: Rules) -> object:
    return {(rule.old, rule.new) for rule in rules.rules}, rules.protection.settings
