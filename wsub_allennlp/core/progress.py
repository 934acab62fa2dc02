"""How much of a long job is done. Loops within loops share out their parent's part."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class _Part(NamedTuple):
    listener: Callable[[float], None]
    start: float
    size: float


_part: ContextVar[_Part | None] = ContextVar("part", default=None)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    """`listener` hears the share that is done, from 0 to 1. It never goes back."""
    token = _part.set(_Part(listener, 0.0, 1.0))
    try:
        yield
    finally:
        _part.reset(token)


def tracked[Item](items: Sequence[Item], costs: Sequence[float] | None = None) -> Iterator[Item]:
    """The items, each of which takes an equal part of the time, or its part of the `costs`.

    They use up the part that they lie in, so put loops that follow each other in `stages`.
    """
    if (whole := _part.get()) is None:
        yield from items
        return
    costs = costs or [1] * len(items)
    start, scale = whole.start, whole.size / (sum(costs) or 1)
    for item, cost in zip(items, costs, strict=True):
        _part.set(_Part(whole.listener, start, cost * scale))
        yield item
        start += cost * scale
        whole.listener(start)
    _part.set(_Part(whole.listener, start, 0.0))


@contextmanager
def stages(*costs: float) -> Iterator[Callable[[], object]]:
    """A block whose stages take these parts of the time. Call the result to begin the next."""
    remaining = tracked(costs, costs)
    next(remaining)
    yield remaining.__next__
    list(remaining)
