"""Which texts would teach the most: varied ones, and among those a model's least sure."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from more_itertools import chunked
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

from wsub_allennlp.core.progress import tracked
from wsub_allennlp.core.tokens import WORD
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.modules.pieces import SentenceEncoder
from wsub_allennlp.workflow.fit.language import language_of

_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
_OTHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_CHARACTERS, _AT_ONCE = 400, 1024
_TEXTS_A_CLUSTER = 40  # Clustering more than this for each pick finds the same centres.
_MOST_SCORED = 600  # The run's own model is slow, so it reads only a shortlist.


def pick(
    texts: Sequence[str],
    count: int,
    labelled: Sequence[Example],
    answer: Callable[[list[str]], list[Answer]] | None,
    encoder: str | None,
    cuda_device: int,
    seed: int,
) -> list[int]:
    """`count` of the texts, which are more than that, and in a random order.

    `answer` is a model that has learned `labelled`.
    """
    model = SentenceEncoder(encoder or (_ENGLISH if language_of(texts) == "en" else _OTHER))
    model.to(cuda_device if cuda_device >= 0 else "cpu").cached = True
    if answer is None:
        return _centres(_vectors(model, texts[: _TEXTS_A_CLUSTER * count]), count, seed)
    listed = min(max(min(4 * count, _MOST_SCORED), 2 * count), len(texts))
    if labelled[0].entities is None:
        vectors = _vectors(model, texts)
        learned = _vectors(model, [one.text for one in labelled])
        ranks = _margins(learned, [one.label for one in labelled], vectors)
        rows = ranks.argsort(kind="stable")[: 4 * listed]
        vectors = vectors[rows]
    else:
        rows = (-_novelty(texts, labelled)).argsort(kind="stable")[: 4 * listed]
        vectors = _vectors(model, [texts[row] for row in rows])
    varied = _centres(vectors, listed, seed)
    sure = [one.confidence or 0 for one in answer([texts[rows[n]] for n in varied])]
    unsure = np.array(varied)[np.argsort(sure, kind="stable")]
    unsure = unsure[: (3 * count + 1) // 2]
    return rows[unsure[_centres(vectors[unsure], count, seed)]].tolist()


def _vectors(encoder: SentenceEncoder, texts: Sequence[str]) -> np.ndarray:
    found = [
        one.float().numpy()
        for chunk in tracked(list(chunked(texts, _AT_ONCE)))
        for one in encoder([Example(text[:_CHARACTERS], ()) for text in chunk])
    ]
    return normalize(np.concatenate(found))


def _margins(learned: np.ndarray, labels: list[Any], vectors: np.ndarray) -> np.ndarray:
    """The lead of each text's likeliest class over its next, by a quick model."""
    model = LogisticRegression(alpha=0.05, max_iter=200, class_weight="balanced").fit(
        learned, labels
    )
    top = np.sort(model.predict_proba(vectors), 1)
    return top[:, -1] - top[:, -2]


def _novelty(texts: Sequence[str], labelled: Sequence[Example]) -> np.ndarray:
    """The words of each text that no label has shown, with those that look like names doubled."""
    seen = {word for one in labelled for word in WORD.findall(one.text.lower())}
    words = ({*WORD.findall(text[:_CHARACTERS])} for text in texts)
    new = ([w for w in some if w.isalpha() and w.lower() not in seen] for some in words)
    return np.array([len(some) + sum(map(str.istitle, some)) for some in new])


def _centres(vectors: np.ndarray, count: int, seed: int) -> list[int]:
    """The row nearest to each of `count` clusters' centres. Others fill in if some coincide."""
    nearest: list[int] = []
    if count < len(np.unique(vectors, axis=0)):
        centres = (
            KMeans(count, n_init=1, max_iter=20, random_state=seed).fit(vectors).cluster_centers_
        )
        nearest = pairwise_distances_argmin(centres, vectors).tolist()
    return list(dict.fromkeys([*nearest, *range(len(vectors))]))[:count]
