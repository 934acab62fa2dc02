"""`wsub check`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wsub_allennlp.commands.console import plain, say
from wsub_allennlp.commands.options import Encoding, Group, Label, Text

if TYPE_CHECKING:
    from wsub_allennlp.workflow.fit.checking import Check

_SHOWN = 20


def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file.")],
    text: Text = None,
    label: Label = None,
    group: Group = None,
    encoding: Encoding = None,
    everything: Annotated[
        bool, typer.Option("--all", help=f"Do not cut lists off after {_SHOWN}.")
    ] = False,
) -> None:
    """Show what a labelled file holds, and how small a gain it could prove."""
    from wsub_allennlp.workflow.fit import checking

    found = checking.check(file, text, label, group, encoding)
    most = None if everything else _SHOWN
    say(f"Task: {found.task}. Text from {found.text_column!r}, labels from {found.label_column!r}.")
    if found.encoding:
        say(f"Encoding: {found.encoding}")
    say(f"Rows: {found.kept:,} kept, {len(found.skipped):,} skipped")
    reasons = defaultdict(list)
    for line, reason in found.skipped:
        reasons[reason].append(line)
    _list([f"{_at(found, lines, most)}: {reason}" for reason, lines in reasons.items()], most)
    _list(found.notes, most)
    say(f"\nLabels: {len(found.labels):,}")
    _list([f"{count:>7,}  {name}" for name, count in found.labels.items()], most)
    _print_repeats(found, most)
    say(
        f"\n`wsub fit` would hold out about {found.test_rows:,} independent texts for the test, "
        f"which can prove {_gain(found.detectable_gain)}.\n"
        f"Given as --test, the whole file can prove {_gain(found.detectable_gain_as_test)}."
    )
    if found.documents:
        say(f"Long documents, which a fit cuts into passages: {found.documents:,}.")


def _print_repeats(found: Check, most: int | None) -> None:
    say(f"\nRepeats (texts in several rows, which stay in one split): {len(found.repeats):,}")
    _list([f"{_at(found, one.lines, most)}: {one.text[:60]}" for one in found.repeats], most)
    say(f"Conflicts (repeats whose labels differ): {len(found.conflicts):,}")
    conflicts = [
        f"{_at(found, one.lines, most)}: {' / '.join(dict.fromkeys(one.labels))}"
        for one in found.conflicts
    ]
    _list(conflicts, most)
    if found.groups:
        source = f"the column {found.group_column!r}" if found.group_column else "its documents"
        say(f"Groups (from {source}; --group changes that): {found.groups:,}")
    say(f"Families (near repeats and groups, which stay in one split): {len(found.families):,}")
    _list([f"{_at(found, one.lines, most)}: {one.text[:60]}" for one in found.families], most)


def _gain(points: float) -> str:
    return f"a gain of about {points:.0f} points or more" if points < 100 else "no gain at all"


def _at(found: Check, lines: Sequence[int], most: int | None) -> str:
    shown = lines[:most]
    rest = f" and {len(lines) - len(shown):,} more" if len(shown) < len(lines) else ""
    return f"{found.unit}{'s' * (len(lines) > 1)} {', '.join(map(str, shown))}{rest}"


def _list(items: Sequence[str], most: int | None) -> None:
    for item in items[:most]:
        say(f"  {plain(item)}")
    if most is not None and len(items) > most:
        say(f"  and {len(items) - most:,} more; --all lists them.")
