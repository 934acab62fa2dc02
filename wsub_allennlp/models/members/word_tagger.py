"""A member for tagging: one hidden layer over each word's frozen vectors and its shape."""

from collections.abc import Sequence
from typing import List

import torch
from more_itertools import chunked
from torch.nn.functional import cross_entropy

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.shapes import SHAPES
from wsub_allennlp.core.spaces import LabelSpace, Scores, Tags
from wsub_allennlp.core.values import Example
from wsub_allennlp.models.members.base import Member, TrainingSet
from wsub_allennlp.modules.encoder import TEXTS_AT_ONCE, Encoder
from wsub_allennlp.modules.heads import Head, minimise
from wsub_allennlp.modules.spelling import shapes


@Member.register("wsub_word_tagger")
class WordTagger(Member):
    def __init__(self, space: LabelSpace, encoders: List[Encoder], hidden_dim: int = 256) -> None:
        super().__init__(space)
        if not isinstance(space, Tags):
            raise InputError("A wsub_word_tagger serves tagging only.")
        self._encoders = torch.nn.ModuleList(encoders)
        self._dim = sum(encoder.dim for encoder in encoders) + len(SHAPES)
        self.head = Head(self._dim, hidden_dim, len(space.columns), dropout=0.4)

    def fit(
        self, training_sets: Sequence[TrainingSet], development: Sequence[Example], warm: bool
    ) -> None:
        examples = training_sets[0].examples
        inputs = self._inputs(examples)
        targets = torch.from_numpy(self.space.gold(examples)).to(self.device)

        def loss(rows: torch.Tensor) -> torch.Tensor:
            return cross_entropy(self.head(inputs[rows]), targets[rows], label_smoothing=0.02)

        self.head.restart(inputs)
        minimise(self.head, loss, torch.arange(len(inputs)), 8, 512, 2e-3, weight_decay=1.5)

    @torch.no_grad()
    def vote(self, examples: Sequence[Example]) -> list[list[Scores]]:
        texts = self._inputs(examples).split([len(example.tokens) for example in examples])
        # One text at a time, since a matrix product's rounding can depend on its shape.
        found = (self.head.eval()(words).softmax(1).cpu().numpy() for words in texts)
        return [[*map(Scores, (e.tokens for e in examples), found, strict=True)]]

    def _inputs(self, examples: Sequence[Example]) -> torch.Tensor:
        """(words, dim) in float16, the texts end to end."""
        chunks = list(chunked(examples, TEXTS_AT_ONCE))
        sizes = [sum(len(one.tokens) for one in chunk) for chunk in chunks]
        inputs = torch.empty(sum(sizes), self._dim, dtype=torch.float16)
        for chunk, slot in zip(chunks, inputs.split(sizes), strict=True):
            vectors = [torch.cat(encoder(chunk)) for encoder in self._encoders]
            torch.cat([*vectors, shapes([w for one in chunk for w in one.words])], 1, out=slot)
        return inputs
