"""Members that are a logistic regression: on pooled vectors or on n-grams."""

from collections.abc import Sequence
from typing import Any, List

import numpy as np
import regex
import torch
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from wsub_allennlp.core.spaces import LabelSpace, Scores
from wsub_allennlp.core.tokens import printable
from wsub_allennlp.core.values import Example
from wsub_allennlp.models.members.base import Member, TrainingSet
from wsub_allennlp.modules.encoder import Encoder
from wsub_allennlp.modules.pooling import MeanVectors

_ABSENT = -20.0  # The logit of a class that the training set lacks.
_NAME_PART = regex.compile(r"\p{Lu}{2,}(?!\p{Ll})|\p{L}[\p{Ll}\p{Lo}\p{M}]+")
_WHITENED_AXES = 300  # An axis that holds less than so small a part of the variance is left alone.


class LinearMember(Member):
    """`strength` is the inverse of the L2 penalty: the lower it is, the smaller the weights."""

    weights: torch.Tensor
    bias: torch.Tensor
    _names = False

    def __init__(self, space: LabelSpace, dim: int, strength: float) -> None:
        super().__init__(space)
        self.require_classes()
        self._strength = strength
        self.register_buffer("weights", torch.zeros(dim, len(space.columns)))
        self.register_buffer("bias", torch.zeros(len(space.columns)))

    def inputs(self, examples: Sequence[Example], fitting: bool) -> Any:
        """A dense or sparse (texts, dim) matrix."""
        raise NotImplementedError

    def fit(
        self, training_sets: Sequence[TrainingSet], development: Sequence[Example], warm: bool
    ) -> None:
        examples = self._with_names(training_sets[0].examples)
        targets = self.space.gold(examples)
        present = np.unique(targets)
        self.weights.zero_()
        self.bias.fill_(_ABSENT)[present.tolist()] = 0
        if len(present) == 1:
            return
        inputs = self.inputs(examples, fitting=True)
        used = np.flatnonzero(abs(inputs).sum(0))
        if not len(used):
            return
        weights, bias = self._regression(inputs[:, used], targets)
        columns = present[-len(bias) :].tolist()  # Two classes share one row of weights.
        self.weights[torch.from_numpy(used)[:, None], columns] = torch.tensor(weights).to(
            self.weights
        )
        self.bias[columns] = torch.tensor(bias).to(self.bias)

    def _with_names(self, examples: list[Example]) -> list[Example]:
        """A class's name, such as `card_arrival`, is one more example of it."""
        names = ((" ".join(_NAME_PART.findall(one)).lower(), one) for one in self.space.labels)
        return examples + [Example.from_text(*pair) for pair in names if pair[0] and self._names]

    def _regression(self, inputs: Any, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Macro F1 counts every class alike, so the loss does too.
        fitted = LogisticRegression(alpha=1 / self._strength, class_weight="balanced", max_iter=500)
        fitted.fit(inputs, targets)
        return fitted.coef_.T, fitted.intercept_

    def vote(self, examples: Sequence[Example]) -> list[list[Scores]]:
        weights, bias = self.weights.cpu().numpy(), self.bias.cpu().numpy()
        logits = self.inputs(examples, fitting=False) @ weights + bias
        return [self.as_scores(examples, softmax(logits, 1))]


@Member.register("wsub_pooled")
class PooledMember(LinearMember):
    """Reads the mean of a text's word vectors, from each of `encoders`.

    # Parameters

    label_names : Learns the words of each class's name too.
    whiten : First shrinks the directions in which the texts of one class differ. That is what
        contrastive training does, in closed form, and it pays where classes are many.
    """

    def __init__(
        self,
        space: LabelSpace,
        encoders: List[Encoder],
        strength: float = 0.003,
        label_names: bool = False,
        whiten: bool = False,
    ) -> None:
        vectors = MeanVectors(encoders)
        super().__init__(space, vectors.dim, strength)
        self.vectors = vectors
        self._names, self._whiten = label_names, whiten

    def _regression(self, inputs: Any, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._whiten:
            return super()._regression(inputs, targets)
        classes, rows = np.unique(targets, return_inverse=True)
        spread = inputs - np.stack([inputs[targets == one].mean(0) for one in classes])[rows]
        variances, axes = np.linalg.eigh(spread.T @ spread / len(spread))
        whitening = axes / np.sqrt(variances + variances.sum() / _WHITENED_AXES + 1e-6)
        whitening /= np.sqrt(np.square(inputs @ whitening).mean())
        weights, bias = super()._regression(inputs @ whitening, targets)
        return whitening @ weights, bias

    def inputs(self, examples: Sequence[Example], fitting: bool) -> np.ndarray:
        return self.vectors(examples, fitting).cpu().double().numpy()


@Member.register("wsub_ngrams")
class NgramMember(LinearMember):
    """TF-IDF over hashed word n-grams.

    A text's start counts as a word, so that it learns patterns such as an opening verb.
    """

    rarity: torch.Tensor
    _DIM = 2**18

    def __init__(self, space: LabelSpace, longest: int = 2, strength: float = 10.0) -> None:
        super().__init__(space, self._DIM, strength)
        self._hasher = HashingVectorizer(
            n_features=self._DIM,
            ngram_range=(1, longest),
            token_pattern=r"\S+",
            alternate_sign=False,
            binary=True,
            norm=None,
        )
        self.register_buffer("rarity", torch.zeros(self._DIM))

    def inputs(self, examples: Sequence[Example], fitting: bool) -> Any:
        counts = self._hasher.transform(printable(" ".join(["^", *e.words])) for e in examples)
        if fitting:
            seen = np.asarray(counts.sum(0)).ravel()
            rarity = (seen > 1) * (1 + np.log(len(examples) / np.maximum(seen, 1)))
            self.rarity.copy_(torch.from_numpy(rarity))
        counts.data *= self.rarity.cpu().numpy()[counts.indices]
        return normalize(counts)
