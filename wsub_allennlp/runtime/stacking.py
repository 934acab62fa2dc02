"""A logistic regression over two opinions, with so few weights that a hundred rows can fit it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from wsub_allennlp.core.outcomes import Outcome
from wsub_allennlp.core.spaces import LabelSpace, Scores, Spans
from wsub_allennlp.core.stored import Stored
from wsub_allennlp.core.tokens import Offsets
from wsub_allennlp.core.values import Example
from wsub_allennlp.runtime.calibration import Calibration, log_odds

_PRIOR = np.array([1.0, 0.0, 0.0])  # The local model, as it is.
_BLANK = Example("", ())
_LEAST = 1e-3
_SHRINKAGE = 0.5
_CONFUSION_SHRINKAGE = 2.0


class Gate(BaseModel):
    """The service is asked where the model's `sureness` is at most `ask_below`."""

    calibration: Calibration
    ask_below: float

    def asks(self, text: str, own: Outcome) -> bool:
        sure = sureness(self.calibration, text, own)
        return sure is not None and sure <= self.ask_below and bool(text.strip())


def sureness(calibration: Calibration, text: str, own: Outcome) -> float | None:
    """The confidence in a text's most doubtful unit.

    A whole text's falls with its length, though a service seldom changes a slight doubt.
    """
    assert own.scores is not None
    least = min(map(max, own.scores.probabilities), default=1.0)
    return calibration.apply(text, replace(own.answer, confidence=least)).confidence


class Stacker(Stored):
    """`confusion[given][label]` adds to a label's logit when the service gives another.

    `local` and `paid` name the systems that it stands on. Without a `gate`, it always asks.
    """

    weights: list[float]
    confusion: list[list[float]]
    gate: Gate | None = None
    local: Literal["local", "tri_training", "student"] = "local"
    paid: Literal["service", "recase", "rules", "substitution"] = "service"

    def combine(self, space: LabelSpace, own: Outcome, theirs: Outcome) -> Outcome:
        if theirs.answer.error is not None:
            return theirs
        units, inputs = _evidence(space, own, theirs)
        logits = _logits(inputs, np.array(self.weights), np.array(self.confusion))
        scores = Scores(units, np.exp(_normalised(logits)))
        answer = replace(space.answer(scores), extra=theirs.answer.extra)
        if answer.entities:
            extras = {(one.start, one.end): one.extra for one in theirs.answer.entities or ()}
            spans = (
                replace(one, extra=extras.get((one.start, one.end))) for one in answer.entities
            )
            answer = replace(answer, entities=tuple(spans))
        return Outcome(answer, theirs.rewrite, "both", scores)

    @classmethod
    def fit(cls, space: LabelSpace, rows: Sequence[tuple[Example, Outcome, Outcome]]) -> Self:
        """From labelled examples, each with the model's held-out outcome and the service's."""
        from scipy.optimize import minimize

        found = [(example, *_evidence(space, own, theirs)) for example, own, theirs in rows]
        inputs = np.concatenate([some for _, _, some in found])
        targets = np.array([n for one, units, _ in found for n in space.targets(units, one)], int)
        columns = inputs.shape[1]
        gold = targets[:, None] == np.arange(columns)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights, confusion = flat[:3], flat[3:].reshape(columns, columns)
            logs = _normalised(_logits(inputs, weights, confusion))
            errors = np.exp(logs) - gold
            pull = np.append(_SHRINKAGE * (weights - _PRIOR), _CONFUSION_SHRINKAGE * confusion)
            slopes = np.append(np.tensordot(errors, inputs, 2), inputs[..., 1].T @ errors)
            return -logs[gold].sum() + pull @ (flat - start) / 2, slopes + pull

        start = np.append(_PRIOR, np.zeros(columns**2))
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
        return cls(weights=best[:3].tolist(), confusion=best[3:].reshape(columns, -1).tolist())


def _evidence(
    space: LabelSpace, own: Outcome, theirs: Outcome
) -> tuple[Sequence[Offsets], np.ndarray]:
    """The units, and for each column: the local log-probability, the service's choice, how sure."""
    assert own.scores is not None
    said = theirs.answer
    # The service may have found a range that the model gave no thought to.
    votes = [own.scores, space.scores(_BLANK, said)] if isinstance(space, Spans) else [own.scores]
    both = space.aligned(votes)
    units, local = both.units, both.probabilities[0] + _LEAST * isinstance(space, Spans)
    chosen = np.array(space.targets(units, said), int)[:, None] == np.arange(local.shape[1])
    is_sure = said.label is not None and said.confidence is not None
    sure = log_odds(said.confidence) if is_sure else 0.0  # type: ignore[arg-type]
    return units, np.stack([np.log(local + 1e-6), chosen, chosen * sure], 2)


def _normalised(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, 1, keepdims=True)


def _logits(inputs: np.ndarray, weights: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    return inputs @ weights + inputs[..., 1] @ confusion
