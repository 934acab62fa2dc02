"""What an adapter tells the client about a service."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer
from wsub_allennlp.services.errors import TryAgain

TAGGING = "tagging"
CLASSIFICATION = "classification"

# One per text, in order. A `TryAgain` in a text's place has that text alone sent again.
Rows = Sequence[Answer | TryAgain]


@dataclass(frozen=True)
class Billed:
    """Answers with the units really billed, for services that only tell after the call."""

    rows: Rows
    units: int


class Service(ABC):
    """Turns a batch of texts into answers. The client caches, pays, retries and maps labels.

    The constructor's parameters after `task` are the adapter's options in a config. Keep it cheap
    and load any model in `answer`, which a fully cached run never calls. The defaults below suit
    a local model; set them on the class or the instance.
    """

    #: A paid service is refused until the user sets a budget.
    paid: bool = False
    #: Texts per call, and the most that a user may raise that to.
    batch_size: int = 256
    batch_limit: int | None = None
    #: The longest text, as measured by `size` in `size_unit`.
    max_size: int | None = None
    size_unit: str = "characters"
    #: Calls in flight. At 1, `answer` runs in the thread that asked.
    concurrency: int = 1
    calls_per_second: float | None = None
    #: The service's labels or entity types, and ours for them. `None` drops an entity type.
    label_map: Mapping[str, str | None] = {}
    #: Whether a label that no map covers is its row's error. If not, it is kept as it is.
    closed_labels: bool = False

    def __init__(self, task: str) -> None:
        if task not in (TAGGING, CLASSIFICATION):
            raise InputError(f"The task must be {TAGGING!r} or {CLASSIFICATION!r}, not {task!r}.")
        self.task = task

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Everything besides the task and text that decides an answer, as JSON. Never a key."""

    @abstractmethod
    def answer(self, texts: Sequence[str]) -> Rows | Billed:
        """One call. Give the service's own labels, and offsets in code points.

        A text that the service rejects gets `Answer(error=...)`. If the whole call fails, raise
        `TryAgain`, `Refused` or `ServiceError`.
        """

    def size(self, text: str) -> int:
        """The text's length in the unit of `max_size`."""
        return len(text)

    def units(self, text: str) -> int:
        """The most billing units that the text can cost."""
        return 1

    def read_label(self, cached: str) -> str:
        """The label that a cached one stands for. Options used only here need no new queries."""
        return cached

    @classmethod
    def guarded_options(cls, options: Mapping[str, Any]) -> set[str]:
        """The options that only the user may set, never an archive: they could leak a key."""
        return {name for name in options if name == "endpoint" or name.endswith("_env")}

    def close(self) -> None:  # noqa: B027 (most adapters hold nothing)
        """Release connections or models."""
