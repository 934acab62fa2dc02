"""What people call their columns, and when two spellings are one name."""

import unicodedata

import regex

_UNSEEN = regex.compile(r"[\s\p{Cf}]")

TEXT_NAMES = frozenset(
    {"text", "texts", "sentence", "review", "reviewtext", "message", "body", "content"}
    | {"comment", "description", "document", "ticket", "tweet", "utterance", "data"}
)
ENTITY_NAMES = frozenset({"entities", "entity", "ents", "spans"})
# What annotation tools write, whichever other fields stand beside it.
EXPORT_NAMES = frozenset({"labels", "ents", "spans", "annotations", "cats"})
LABEL_NAMES = (
    ENTITY_NAMES
    | EXPORT_NAMES
    | {"label", "sentiment", "class", "category", "intent", "tag", "tags", "gold", "target"}
)


def name_key(name: str) -> str:
    """Equal for headers or labels that differ only in letter case or spaces."""
    return _UNSEEN.sub("", unicodedata.normalize("NFKC", name)).casefold()
