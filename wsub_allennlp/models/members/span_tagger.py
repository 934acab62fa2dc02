"""The tagger that decides whole entities."""

from collections.abc import Sequence
from typing import List, Optional

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.segments import NEVER, Lattice
from wsub_allennlp.core.shapes import overlaps
from wsub_allennlp.core.spaces import Classes, LabelSpace, Scores, Spans
from wsub_allennlp.core.values import Example
from wsub_allennlp.models.members.base import Member
from wsub_allennlp.models.members.neural import NeuralMember, Schedule
from wsub_allennlp.modules.encoder import Encoder
from wsub_allennlp.runtime.reading import Atoms, entity_logits


@Member.register("wsub_span_tagger")
class SpanTagger(NeuralMember):
    """Gives each atom the logits of `core.segments`. Its encoders should read raw text."""

    def __init__(
        self,
        space: LabelSpace,
        encoders: List[Encoder],
        hidden_dim: int = 128,
        dropout: float = 0.4,
        schedule: Optional[Schedule] = None,
    ) -> None:
        if isinstance(space, Classes):
            raise InputError("A wsub_span_tagger serves tagging only.")
        super().__init__(Atoms(Spans(space.labels)), encoders, hidden_dim, dropout, schedule)

    def _targets(self, part: Example, start: int, scores: Scores) -> np.ndarray:
        """An entity that cuts an atom is widened to hold it."""
        targets = np.zeros((len(part.tokens), 3, len(self.space.labels)))
        spans, atoms = overlaps(np.array(scores.units, int).reshape(-1, 2) - start, part.tokens)
        for span in np.unique(spans):
            inside, types = atoms[spans == span], scores.probabilities[span, 1:]
            targets[inside[0], 0] += types
            targets[inside[-1], 1] += types
            targets[inside, 2] += types
        return targets

    def _loss(self, logits: torch.Tensor, targets: Sequence[torch.Tensor]) -> torch.Tensor:
        """A stand-in with the gradient of the negative log-likelihood: marginals less targets."""
        logits, lengths = entity_logits(logits), [len(one) for one in targets]
        padded = pad_sequence(list(logits.detach().cpu().split(lengths)), True, NEVER)
        marginals = torch.from_numpy(Lattice.of(padded.numpy()).marginals())
        errors = [
            own[: len(wanted)] - wanted for own, wanted in zip(marginals, targets, strict=True)
        ]
        return (torch.cat(errors).to(logits) * logits).sum() / len(targets)
