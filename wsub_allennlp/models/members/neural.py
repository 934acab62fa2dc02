"""Members that are one hidden layer over encoders, which may be frozen or fine-tuned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, List, Optional, Self

import numpy as np
import torch
from allennlp.common import FromParams
from more_itertools import chunked
from torch.nn.functional import cross_entropy

from wsub_allennlp.core.batches import packed_batches
from wsub_allennlp.core.progress import stages
from wsub_allennlp.core.spaces import LabelSpace, Scores
from wsub_allennlp.core.values import Example
from wsub_allennlp.models.members.base import Member, TrainingSet, count_pieces
from wsub_allennlp.modules.encoder import TEXTS_AT_ONCE, Encoder
from wsub_allennlp.modules.heads import Head, minimise
from wsub_allennlp.modules.pieces import Pieces
from wsub_allennlp.runtime.reading import Reader, Whole

_SAMPLE = 200  # The texts by which inputs are standardised.
_CHECKED = 32
_MOST_GROWTH = 4


@dataclass(frozen=True)
class Schedule(FromParams):
    """`tuning_rate` is the learning rate of fine-tuned encoders. Past `brisk_steps`, it falls.

    Past `max_steps`, batches grow, up to four times; and then epochs are cut short. Fine-tuning
    stops once it has learned `max_pieces` pieces of text, or after one epoch if that is later.
    """

    epochs: float = 20
    batch_size: int = 8
    max_steps: int = 1000
    max_pieces: int = 100_000
    learning_rate: float = 2e-3
    tuning_rate: float = 3e-3
    brisk_steps: Optional[int] = None
    weight_decay: float = 4.0
    label_smoothing: float = 0.1

    def reduced(self, share: float) -> Self:
        """Shorter, and gentler."""
        names = ("epochs", "max_pieces", "learning_rate", "tuning_rate")
        return replace(self, **{name: share * getattr(self, name) for name in names})

    def epochs_over(self, texts: int, tuned_pieces: int) -> float:
        by_pieces = max(self.max_pieces / tuned_pieces, 1) if tuned_pieces else self.epochs
        return min(self.epochs, by_pieces, _MOST_GROWTH * self.batch_size * self.max_steps / texts)


class NeuralMember(Member):
    """`reader` cuts a text into the parts that are encoded, and turns their logits into scores."""

    def __init__(
        self,
        reader: Reader,
        encoders: List[Encoder],
        hidden_dim: int,
        dropout: float,
        schedule: Optional[Schedule],
    ) -> None:
        super().__init__(reader.space)
        self.reader = reader
        self.encoders: Any = torch.nn.ModuleList(encoders)
        dim = sum(encoder.dim for encoder in encoders) + reader.input_dim
        self.head = Head(dim, hidden_dim, reader.output_dim, dropout)
        self.schedule = schedule or Schedule()

    def learning_cost(self, examples: Sequence[Example]) -> float:
        tuning, pieces = self.tuning_cost, count_pieces(examples)
        epochs = self.schedule.epochs_over(len(examples), pieces if tuning else 0)
        return epochs * pieces * (tuning + 4 * self.head.hidden.weight.numel())

    def parts(self, examples: Sequence[Example]) -> Sequence[Example]:
        return [part for example in examples for _, part in self.reader.parts(example)]

    def _targets(self, part: Example, start: int, scores: Scores) -> np.ndarray:
        """(units, ..., labels) for the part of a text that begins at `start`."""
        raise NotImplementedError

    def _loss(self, logits: torch.Tensor, targets: Sequence[torch.Tensor]) -> torch.Tensor:
        raise NotImplementedError

    def fit(
        self, training_sets: Sequence[TrainingSet], development: Sequence[Example], warm: bool
    ) -> None:
        self.learn(training_sets[0], self.schedule, warm and self.is_fine_tuned)

    def learn(self, given: TrainingSet, schedule: Schedule, warm: bool) -> None:
        """If fine-tuning collapses, it starts afresh, on the member's own schedule and gently."""
        parts, targets = zip(*self._taught(given), strict=True)
        with stages(1e6 * count_pieces(parts), self.learning_cost(parts)) as next_stage:
            read = [one for some in chunked(parts, TEXTS_AT_ONCE) for one in self._read(some)]
            next_stage()
            self._learn(read, targets, schedule, warm)
        checked = given.labelled[:: len(given.labelled) // _CHECKED + 1]
        if self.is_fine_tuned and self._has_collapsed(checked):
            gentle = replace(self.schedule, tuning_rate=self.schedule.tuning_rate / 4)
            self._learn(read, targets, gentle, warm=False)

    def _has_collapsed(self, learned: Sequence[Example]) -> bool:
        """Now and then, fine-tuning ends in one answer for every text."""
        answers = {
            (one.label, one.entities) for one in map(self.space.answer, self.vote(learned)[0])
        }
        return len(answers) == 1 < len({(one.label, one.entities) for one in learned})

    def _taught(self, given: TrainingSet) -> Iterator[tuple[Example, torch.Tensor]]:
        """A teacher's soft scores are not smoothed again."""
        hard = given.examples[: len(given.examples) - len(given.soft)]
        scores = [*(self.space.scores(one, one) for one in hard), *given.soft]
        for row, (example, known) in enumerate(zip(given.examples, scores, strict=True)):
            smoothing = self.schedule.label_smoothing * (row < len(hard))
            for start, part in self.reader.parts(example):
                sure = self._targets(part, start, known)
                smooth = (1 - smoothing) * sure + smoothing * sure.mean(-1, keepdims=True)
                yield part, torch.tensor(smooth, dtype=torch.float32)

    def _learn(
        self, read: Sequence[Any], targets: Sequence[torch.Tensor], plan: Schedule, warm: bool
    ) -> None:
        def loss(rows: torch.Tensor) -> torch.Tensor:
            logits = self.head(self._inputs([read[row] for row in rows.tolist()]))
            return self._loss(logits, [targets[row] for row in rows.tolist()])

        if not warm:
            for encoder in self.encoders:
                encoder.restart()
            self.head.restart(self.eval()._inputs(read[:: len(read) // _SAMPLE + 1]))
        sizes = np.array([sum(len(p.states) for p in row if isinstance(p, Pieces)) for row in read])
        epochs = plan.epochs_over(len(read), int(sizes.sum()))
        growth = np.clip(epochs * len(read) / plan.batch_size / plan.max_steps, 1, _MOST_GROWTH)
        steps = min(epochs * len(read) / plan.batch_size, plan.max_steps)
        self.train()
        minimise(
            self.head,
            loss,
            torch.arange(len(read)),
            epochs,
            round(plan.batch_size * growth),
            plan.learning_rate,
            plan.weight_decay,
            plan.max_steps,
            list(self.encoders.parameters()),
            plan.tuning_rate * min((plan.brisk_steps or steps) / steps, 1) ** 0.75,
            lambda rows: (rows[some] for some in packed_batches(sizes[rows.numpy()].tolist())),
        )
        self.eval()

    @torch.no_grad()
    def vote(self, examples: Sequence[Example]) -> list[list[Scores]]:
        def logits(parts: Sequence[Example]) -> list[np.ndarray]:
            inputs = self.eval()._inputs(self._read(parts))
            # One text at a time, since a matrix product's rounding can depend on its shape.
            texts = inputs.split([len(part.tokens) for part in parts])
            return [self.head(one).cpu().numpy() for one in texts]

        return [self.reader.scores(examples, logits)]

    def _read(self, parts: Sequence[Example]) -> list[tuple[Any, ...]]:
        own = [torch.from_numpy(self.reader.inputs(part)) for part in parts]
        return list(zip(*(encoder.read(parts) for encoder in self.encoders), own, strict=True))

    def _inputs(self, read: Sequence[tuple[Any, ...]]) -> torch.Tensor:
        """(units, dim), the texts end to end."""
        *columns, own = zip(*read, strict=True)
        vectors = [one.vectors(some) for one, some in zip(self.encoders, columns, strict=True)]
        return torch.cat([one.to(self.head.mean) for one in (*vectors, torch.cat(own))], 1)


@Member.register("wsub_classifier")
class Classifier(NeuralMember):
    """Reads the mean of a text's pieces, from `wsub_fine_tuned` and other encoders of raw text.

    With `balance`, each class counts alike in the loss, as it does in macro F1.
    """

    def __init__(
        self,
        space: LabelSpace,
        encoders: List[Encoder],
        hidden_dim: int = 256,
        dropout: float = 0.1,
        schedule: Optional[Schedule] = None,
        balance: bool = False,
    ) -> None:
        super().__init__(Whole(space), encoders, hidden_dim, dropout, schedule)
        self.require_classes()
        self._balance = balance
        self._class_weights = torch.ones(len(space.columns))

    def _targets(self, part: Example, start: int, scores: Scores) -> np.ndarray:
        return scores.probabilities

    def _learn(
        self, read: Sequence[Any], targets: Sequence[torch.Tensor], plan: Schedule, warm: bool
    ) -> None:
        if self._balance:
            counts = torch.cat(list(targets)).sum(0).clamp(min=1)
            self._class_weights = counts.mean() / counts
        super()._learn(read, targets, plan, warm)

    def _loss(self, logits: torch.Tensor, targets: Sequence[torch.Tensor]) -> torch.Tensor:
        wanted = torch.cat(list(targets)) * self._class_weights
        return cross_entropy(logits, wanted.to(logits))
