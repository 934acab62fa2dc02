"""What tagging and classification do differently: how an answer is aligned and rewarded."""

from abc import ABC, abstractmethod
from typing import Any

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tags import OUTSIDE, types_from_spans
from wsub_allennlp.core.tokens import scored_tokens
from wsub_allennlp.core.values import Answer, Example

# To first order, F1 rises by 1 for a true positive and falls by F1 / 2 for every prediction.
PREDICTION_COST = 0.35

#: A place in a text, and the label that it is given.
Item = tuple[Any, str]


class Task(ABC):
    """An answer is judged in units: the tokens for tagging, the whole text for classification."""

    name: str
    gold_field: str

    @abstractmethod
    def units(self, example: Example, answer: Answer | Example) -> list[str]:
        """The label that `answer` gives each unit of `example`."""

    @abstractmethod
    def paper_rewards(self, example: Example, answer: Answer) -> list[float]:
        """Section 5.6's reward at each token."""

    @abstractmethod
    def credit(self, example: Example, answer: Answer) -> list[float]:
        """Each unit's worth to the score, which the search learner credits edits with."""

    @abstractmethod
    def output(self, text: str, answer: Answer) -> dict[str, Any]:
        """The answer's field in a prediction."""

    def items(self, example: Example, answer: Answer | Example) -> set[Item]:
        """What `wsub` scores: the class, or each whole entity."""
        if answer.entities is None:
            return set() if answer.label is None else {(None, answer.label)}
        return {((span.start, span.end), span.label) for span in answer.entities}

    def unit_items(self, example: Example, answer: Answer | Example) -> set[Item]:
        """What the papers score: the class, or each token of an entity."""
        if answer.entities is None:
            return self.items(example, answer)
        types = types_from_spans(scored_tokens(example.text, example.tokens), answer.entities)
        return {(index, label) for index, label in enumerate(types) if label != OUTSIDE}

    def gold(self, example: Example) -> list[str]:
        return self.units(example, example)

    def is_labelled(self, example: Example) -> bool:
        return getattr(example, self.gold_field) is not None

    def is_right(self, example: Example, answer: Answer) -> bool:
        right = self.items(example, answer) == self.items(example, example)
        return right and answer.error is None


class Tagging(Task):
    name = "tagging"
    gold_field = "entities"

    def units(self, example: Example, answer: Answer | Example) -> list[str]:
        return types_from_spans(example.tokens, answer.entities or ())

    def paper_rewards(self, example: Example, answer: Answer) -> list[float]:
        return list(map(tag_reward, self.gold(example), self.units(example, answer), strict=True))

    def credit(self, example: Example, answer: Answer) -> list[float]:
        return [
            0.0 if given == OUTSIDE else (given == gold) - PREDICTION_COST
            for gold, given in zip(self.gold(example), self.units(example, answer), strict=True)
        ]

    def output(self, text: str, answer: Answer) -> dict[str, Any]:
        if answer.entities is None:
            return {"entities": None}
        return {
            "entities": [
                {
                    "start": s.start,
                    "end": s.end,
                    "label": s.label,
                    "text": text[s.start : s.end],
                }
                for s in answer.entities
            ]
        }


class Classification(Task):
    name = "classification"
    gold_field = "label"

    def units(self, example: Example, answer: Answer | Example) -> list[str]:
        return [answer.label or ""]

    def paper_rewards(self, example: Example, answer: Answer) -> list[float]:
        return [1.0 if answer.label == example.label else -1.0] * len(example.tokens)

    def credit(self, example: Example, answer: Answer) -> list[float]:
        # Confidence counts for a little, so that an edit that nearly flips a label is noticed.
        doubt = 0.0 if answer.confidence is None else 0.2 * (1 - answer.confidence)
        return [1 - doubt if answer.label == example.label else doubt]

    def output(self, text: str, answer: Answer) -> dict[str, Any]:
        return {"label": answer.label}


def tag_reward(gold: str, given: str) -> float:
    """+10 for an entity found, +1 for a right `O`, -10 for an entity missed, else -1."""
    if given == gold:
        return 1.0 if gold == OUTSIDE else 10.0
    return -10.0 if given == OUTSIDE else -1.0


def task_named(name: str) -> Task:
    for task in (Tagging(), Classification()):
        if task.name == name:
            return task
    raise InputError(f'unknown task "{name}": use "tagging" or "classification"')
