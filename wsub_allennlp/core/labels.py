"""From one party's labels to another's: a service's or a corpus's to the user's."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from wsub_allennlp.core.errors import InputError

#: A label that maps to `None` is dropped.
LabelTable = Mapping[str, str | None]

_SYNONYMS = {
    name: names[0]
    for names in (
        ("per", "person", "persons", "pers", "people"),
        ("loc", "location", "locations", "place", "gpe", "geoloc"),
        ("org", "organization", "organisation", "organizations", "organisations"),
        ("misc", "miscellaneous"),
        ("pos", "positive"),
        ("neg", "negative"),
        ("neu", "neutral", "neut"),
    )
    for name in names
}


def namesake(label: str, labels: Iterable[str]) -> str | None:
    """The only one of `labels` that is `label` but for case and spacing, or else its synonym."""
    labels = list(labels)
    for form in (str, _folded, lambda name: _SYNONYMS.get(_folded(name), _folded(name))):
        if len(found := [one for one in labels if form(one) == form(label)]) == 1:
            return found[0]
    return None


def _folded(label: str) -> str:
    """A sign stays, so that -1 is not 1."""
    return re.sub(r"[\s_]|(?<=\w)-(?=\D)", "", label).casefold()


class Unmapped(InputError):
    pass


@dataclass(frozen=True)
class LabelMap:
    """A `strict` map refuses a label that its table lacks; any other leaves it as it is."""

    table: LabelTable = field(default_factory=dict)
    strict: bool = False

    def rename(self, label: str) -> str | None:
        if self.strict and label not in self.table:
            raise Unmapped(
                f"the label {label!r} is not mapped. Add it to label_map, which has "
                f"{', '.join(self.table)}"
            )
        return self.table.get(label, label)

    def under(self, table: LabelTable) -> LabelMap:
        """With another table on top, whose keys are this one's keys or its results."""
        renamed = {theirs: ours and table.get(ours, ours) for theirs, ours in self.table.items()}
        return LabelMap({**renamed, **table}, self.strict)
