"""A logistic regression over two opinions, with so few weights that a hundred rows can fit it."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, softmax

from wsub_allennlp.core.schemes import Scheme
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.workflow.stored import Stored

_PRIOR = np.array([1.0, 0.0, 0.0])  # The local model, as it is.
_SHRINKAGE = 0.5
_CONFUSION_SHRINKAGE = 2.0


def evidence(scheme: Scheme, example: Example, local: np.ndarray, service: Answer) -> np.ndarray:
    """(units, columns, 3): the local log-probability, the service's choice, and how sure it is."""
    chosen = np.array(scheme.targets(example, service))[:, None] == np.arange(local.shape[1])
    sure = 0.0 if service.confidence is None else logit(np.clip(service.confidence, 1e-4, 1 - 1e-4))
    return np.stack([np.log(local + 1e-6), chosen, chosen * sure], 2)


class Stacker(Stored):
    """`confusion[given][label]` adds to a label's logit when the service gives another."""

    weights: list[float]
    confusion: list[list[float]]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return softmax(_logits(inputs, np.array(self.weights), np.array(self.confusion)), 1)

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray) -> Self:
        columns = inputs.shape[1]
        gold = targets[:, None] == np.arange(columns)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights, confusion = flat[:3], flat[3:].reshape(columns, columns)
            logs = log_softmax(_logits(inputs, weights, confusion), 1)
            errors = np.exp(logs) - gold
            pull = np.append(_SHRINKAGE * (weights - _PRIOR), _CONFUSION_SHRINKAGE * confusion)
            slopes = np.append(np.tensordot(errors, inputs, 2), inputs[..., 1].T @ errors)
            return -logs[gold].sum() + pull @ (flat - start) / 2, slopes + pull

        start = np.append(_PRIOR, np.zeros(columns**2))
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
        return cls(weights=found[:3].tolist(), confusion=found[3:].reshape(columns, -1).tolist())


def _logits(inputs: np.ndarray, weights: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    return inputs @ weights + inputs[..., 1] @ confusion
