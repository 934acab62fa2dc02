"""How a network reads a text: its parts, their units, and the scores that their logits give."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from more_itertools import chunked

from wsub_allennlp.core.passages import LONG, passages
from wsub_allennlp.core.segments import entity_probabilities
from wsub_allennlp.core.shapes import SURFACE_DIM, surfaces
from wsub_allennlp.core.spaces import LabelSpace, Scores, Spans
from wsub_allennlp.core.tokens import atoms
from wsub_allennlp.core.values import Example

_PARTS_AT_ONCE = 256


class Reader(ABC):
    """A part's tokens are its units. A network gets `input_dim` more numbers about each."""

    input_dim = 0

    def __init__(self, space: LabelSpace) -> None:
        self.space = space
        self.output_dim = len(space.columns)

    @abstractmethod
    def parts(self, example: Example) -> list[tuple[int, Example]]:
        """Each with its offset in the text."""

    def inputs(self, part: Example) -> np.ndarray:
        return np.zeros((len(part.tokens), 0), np.int8)

    @abstractmethod
    def decoded(self, parts: Sequence[Example], logits: Sequence[np.ndarray]) -> list[Scores]:
        """Each part's scores, from its (units, `output_dim`) logits."""

    def scores(
        self, examples: Sequence[Example], network: Callable[[list[Example]], list[np.ndarray]]
    ) -> list[Scores]:
        texts = list(map(self.parts, examples))
        chunks = chunked((part for parts in texts for _, part in parts), _PARTS_AT_ONCE)
        decoded = (one for chunk in chunks for one in self.decoded(chunk, network(chunk)))
        return [self._joined([(start, next(decoded)) for start, _ in parts]) for parts in texts]

    def _joined(self, parts: Sequence[tuple[int, Scores]]) -> Scores:
        units = [(at + start, at + end) for at, one in parts for start, end in one.units]
        rows = [np.zeros((0, len(self.space.columns))), *(one.probabilities for _, one in parts)]
        return Scores(units, np.concatenate(rows))


class Whole(Reader):
    """For classes: the text is one unit."""

    def parts(self, example: Example) -> list[tuple[int, Example]]:
        return [(0, Example(example.text, (unit,))) for unit in self.space.units(example)]

    def decoded(self, parts: Sequence[Example], logits: Sequence[np.ndarray]) -> list[Scores]:
        weights = (np.exp(one.astype(float) - one.max()) for one in logits)
        return [Scores(p.tokens, w / w.sum()) for p, w in zip(parts, weights, strict=True)]


class Atoms(Reader):
    """For entities: passages of whole sentences, in atoms."""

    input_dim = SURFACE_DIM
    space: Spans

    def __init__(self, space: Spans) -> None:
        super().__init__(space)
        self.output_dim = 3 * len(space.columns)

    def parts(self, example: Example) -> list[tuple[int, Example]]:
        text = example.text
        if len(text) <= LONG:
            return [(0, Example(text, found))] if (found := atoms(text)) else []
        ranges = passages(text, atoms(text), example.entities or ())
        return [(start, Example(text[start:end], atoms(text[start:end]))) for start, end in ranges]

    def inputs(self, part: Example) -> np.ndarray:
        return surfaces(part.text, part.tokens)

    def decoded(self, parts: Sequence[Example], logits: Sequence[np.ndarray]) -> list[Scores]:
        found = entity_probabilities([*map(entity_logits, logits)])
        return [
            Scores(
                [(part.tokens[first][0], part.tokens[last][1]) for first, last in places.tolist()],
                np.concatenate([np.maximum(1 - types.sum(1, keepdims=True), 0), types], 1),
            )
            for part, (places, types) in zip(parts, found, strict=True)
        ]


def entity_logits(outputs: Any) -> Any:
    """(atoms, 3, types). All types share the first column, and entities start out unlikely."""
    outputs = outputs.reshape(len(outputs), 3, -1)
    return outputs[..., 1:] + outputs[..., :1] - 1
