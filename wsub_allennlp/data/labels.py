"""Tables that map a data set's entity types to a service's."""

from collections.abc import Mapping
from dataclasses import dataclass

from wsub_allennlp.core.errors import InputError

_CONLL = {
    "PER": ["person"],
    "LOC": ["location", "geo-loc", "facility"],
    "ORG": ["group", "corporation", "company", "sportsteam", "musicartist"],
    "MISC": ["product", "creative-work", "movie", "tvshow", "other"],
}
TABLES = {"conll": {name: ours for ours, theirs in _CONLL.items() for name in [ours, *theirs]}}


@dataclass(frozen=True)
class LabelMap:
    """Renames types. A `strict` map refuses a type that it lacks; any other leaves it as it is."""

    table: Mapping[str, str]
    strict: bool

    @classmethod
    def from_option(cls, option: str | Mapping[str, str] | None) -> "LabelMap":
        if option is None:
            return UNCHANGED
        if not isinstance(option, str):
            return cls(option, strict=True)
        if option not in TABLES:
            raise InputError(
                f"label_map: no table is named {option!r}. Choose from {sorted(TABLES)}, "
                'or give your own, such as {"person": "PER"}.'
            )
        return cls(TABLES[option], strict=True)

    def rename(self, label: str) -> str:
        if self.strict and label not in self.table:
            raise InputError(
                f"the type {label!r} is not in label_map, which has {', '.join(self.table)}. "
                'Give a label_map that holds it; mapping it to "O" drops it.'
            )
        return self.table.get(label, label)


UNCHANGED = LabelMap({}, strict=False)
