"""Confidence that matches how often held-out answers were right."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import ConfigDict

from wsub_allennlp.core.stored import Stored
from wsub_allennlp.core.tasks import Task
from wsub_allennlp.core.values import Answer, Example

CALIBRATION = "calibration.json"
_BITS = 21
_SHRINKAGE = 1.0
# A student learns its entities' odds from a teacher's, and a few dozen answers would spoil them.
_DISTILLED_SHRINKAGE = 30.0
_RAREST_SHARE = 0.02  # So many of a team's own texts count as partly unfamiliar.
_LEAST_FLOOR = 0.3
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"000000000")

#: The slope and the intercept that turn log odds into better ones (Platt scaling).
Line = tuple[float, float]


class Calibration(Stored):
    """`seen` has a bit for the hash of every four bytes that stood together in a known text.

    Confidence falls towards 0 where the share of a text's that are known is under `floor`.
    From version 2 all digits are alike, as a new number is nothing strange.
    """

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", allow_inf_nan=False)

    version: Literal[1, 2] = 2
    rows: Line = (1.0, 0.0)
    entities: Line = (1.0, 0.0)
    seen: bytes = b""
    floor: float = 0.0

    @classmethod
    def fit(
        cls,
        task: Task,
        held_out: Iterable[tuple[Example, Answer]],
        known: Iterable[str] = (),
        distilled: bool = False,
    ) -> Self:
        """`known` are the texts that a model learned from. A service has none."""
        answered = [(one, said) for one, said in held_out if said.error is None]
        rows = [(said.confidence, task.is_right(one, said)) for one, said in answered]
        entities = [
            (span.confidence, span in (one.entities or ()))
            for one, said in answered
            for span in said.entities or ()
        ]
        shrinkage = _DISTILLED_SHRINKAGE if distilled else _SHRINKAGE
        fitted = cls(rows=_line(rows, _SHRINKAGE), entities=_line(entities, shrinkage))
        if hashes := [np.unique(fitted._hashes(text)) for text in {*known}]:
            counts = np.bincount(np.concatenate(hashes), minlength=2**_BITS)
            shares = [(counts[one] > 1).mean() for one in hashes]
            fitted.floor = max(
                float(np.quantile(shares, _RAREST_SHARE)),
                min(_LEAST_FLOOR, float(np.median(shares))),
            )
            fitted.seen = zlib.compress(np.packbits(counts > 0).tobytes())
        return fitted

    def apply(self, text: str, answer: Answer) -> Answer:
        if answer.error is not None:
            return answer
        trust = min(self._familiarity(text) / self.floor, 1) ** 2 if self.floor else 1
        entities = answer.entities and tuple(
            replace(span, confidence=_scaled(self.entities, span.confidence, trust))
            for span in answer.entities
        )
        confidence = _scaled(self.rows, answer.confidence, trust)
        return replace(answer, entities=entities, confidence=confidence)

    @cached_property
    def _seen(self) -> np.ndarray:
        packed = zlib.decompressobj().decompress(self.seen, 2**_BITS // 8)
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=2**_BITS)

    def _familiarity(self, text: str) -> float:
        return self._seen[self._hashes(text)].mean()

    def _hashes(self, text: str) -> np.ndarray:
        data = f" {' '.join(text.lower().split())} ".encode(errors="replace").ljust(4)
        data = data.translate(_DIGITS_ALIKE if self.version > 1 else None)
        grams = np.ndarray(len(data) - 3, "<u4", data, strides=(1,))
        return (grams * np.uint32(2654435761)) >> (32 - _BITS)


def log_odds(probability: np.ndarray | float) -> np.ndarray:
    clipped = np.clip(probability, 1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))


def _scaled(line: Line, confidence: float | None, trust: float) -> float | None:
    if confidence is None:
        return None
    return round(
        float(trust * (1 + np.tanh((line[0] * log_odds(confidence) + line[1]) / 2)) / 2), 4
    )


def _line(pairs: Sequence[tuple[float | None, bool]], shrinkage: float) -> Line:
    """Few answers leave the confidence near what it was. A surer answer stays the surer."""
    from scipy.optimize import minimize

    sure, right = np.array([one for one in pairs if one[0] is not None], float).reshape(-1, 2).T
    odds, signs = log_odds(sure), 1 - 2 * right

    def loss(line: np.ndarray) -> float:
        pull = shrinkage * np.square(line - (1, 0)).sum()
        return pull + np.logaddexp(0, signs * (line[0] * odds + line[1])).sum()

    slope, intercept = minimize(loss, (1, 0), bounds=[(0.1, None), (None, None)]).x.tolist()
    return slope, intercept
