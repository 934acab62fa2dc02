"""What all substitution learners share: the client, the budget, and honest scoring."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Optional

import numpy as np
import torch
from allennlp.data import DataLoader

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tags import OUTSIDE
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.evaluation.paired import Paired
from wsub_allennlp.evaluation.scores import score, tally
from wsub_allennlp.models.policy import Policy
from wsub_allennlp.services import OVER_BUDGET, Client
from wsub_allennlp.services.allowance import Allowance, like_rewrites
from wsub_allennlp.training.loop import Loop, Metrics
from wsub_allennlp.training.splits import check_service_labels, labelled_examples

logger = logging.getLogger(__name__)

_LEAST_ROOM = 50  # With fewer queries than this, nothing can be learned.


def require_positive(**options: Optional[float]) -> None:
    for name, value in options.items():
        if value is not None and value <= 0:
            raise InputError(f"trainer.{name} is {value}, but must be above 0.")


class SubstitutionTrainer(Loop):
    """Starts from "edit nothing", which a policy has to beat on the development data.

    # Parameters

    queries_per_example : Caps `queries`, cached or not, at so many for each labelled example.
    evidence : The development gain that a policy must show, in standard errors.
    ledger : The name of a budget that others share. By default it is the folder's own.
    allowance : A share of a connected client, in place of those two. It is no option of a config.
    """

    model: Policy
    #: The passes over the development data that must still be affordable after an epoch.
    passes = 1

    def __init__(
        self,
        model: Policy,
        serialization_dir: str,
        data_loader: DataLoader,
        validation_data_loader: Optional[DataLoader],
        num_epochs: int,
        patience: Optional[int],
        queries_per_example: Optional[float],
        evidence: float,
        cuda_device: int,
        ledger: Optional[str] = None,
        validation_metric: str = "f1",
        allowance: Optional[Allowance] = None,
    ) -> None:
        super().__init__(
            model, serialization_dir, num_epochs, patience, cuda_device, validation_metric
        )
        self.data_loader = data_loader
        self._task = model.task
        self._training = labelled_examples(data_loader, self._task, "train_data_path")
        self._development = labelled_examples(
            validation_data_loader, self._task, "validation_data_path"
        )
        self._evidence = evidence
        self._ledger = ledger or str(self._folder.resolve())
        labelled = len(self._training) + len(self._development)
        self._cap = None if queries_per_example is None else int(queries_per_example * labelled)
        #: Set these before training, so that the budget keeps their share.
        self.test_examples: Sequence[Example] = ()
        self._out_of_queries = False
        self._given_allowance = allowance

    @property
    def client(self) -> Client:
        return self._allowance.client

    @property
    def wants_queries(self) -> bool:
        """Whether the budget has stopped it."""
        return self._out_of_queries or self._allowance.exhausted

    @cached_property
    def _allowance(self) -> Allowance:
        if self._given_allowance:
            return self._given_allowance
        client = self.model.service.for_training(ledger=self._ledger)
        return Allowance.of_run(client, self._texts(1), self.test_examples, self._cap)

    def _texts(self, passes: int) -> list[str]:
        """Stand-ins for so many passes over the development data."""
        return like_rewrites([example.text for example in self._development], passes)

    def train(self) -> Metrics:
        metrics = super().train()
        if not self.model.editing:
            logger.warning("No policy beat the raw service on development data: nothing is edited.")
        self._allowance.hold([])
        return {**metrics, **self._conclude(), "queries": self.client.queries, **self._spending()}

    def _conclude(self) -> Metrics:
        """Work that follows training, with the best weights in place."""
        return {}

    def test(self) -> Metrics:
        """Score the rows whose raw text is answered. A rewrite that fails counts as wrong."""
        examples = self.test_examples
        self.client.hold_back(0)
        rewrites = self.client.sendable(self.model.rewrite(examples))
        pairs = [one for rewrite in rewrites for one in (Rewrite(rewrite.text), rewrite)]
        answers = self._ask(pairs)
        rows = [
            row
            for row in zip(examples, rewrites, answers[::2], answers[1::2], strict=True)
            if row[2].error is None and row[3] is not OVER_BUDGET
        ]
        metrics = {"size": len(rows), "unanswered": len(examples) - len(rows)}
        if rows:
            metrics |= self._compare(*zip(*rows, strict=True))
        return {**{f"test_{name}": value for name, value in metrics.items()}, **self._spending()}

    def close(self) -> None:
        """Release the client, if it connected by itself."""
        if not self._given_allowance:
            self.client.close()

    def _spending(self) -> Metrics:
        return {"paid_queries": self.client.paid_queries, "spent_usd": self.client.spent_usd}

    def _ask(self, rewrites: Sequence[Rewrite]) -> list[Answer]:
        answers = self.client.ask([rewrite.sent for rewrite in rewrites])
        return [one.restore(answer) for one, answer in zip(rewrites, answers, strict=True)]

    def _room(self) -> int:
        return self._allowance.left(self.passes * len(self._development))

    def _stop_reason(self) -> Optional[str]:
        return "the budget ran out" if self.wants_queries else None

    def _begin(self) -> Metrics:
        if self._room() - len(self._development) < _LEAST_ROOM:
            logger.warning(
                "The budget leaves no room to learn: scoring the %d development texts takes %d "
                "queries, and the test takes two for each text. Raise it, or use fewer texts.",
                len(self._development),
                (self.passes + 1) * len(self._development),
            )
        self.model.editing.fill_(False)
        metrics = self._validate()
        self._check_labels()
        return metrics

    def _check_labels(self) -> None:
        """Edits cannot teach a service the user's names for its labels."""
        task = self._task
        ours = {label for one in self._training + self._development for label in task.gold(one)}
        pairs = zip(self._development, self._raw_development, strict=True)
        theirs = {label for pair in pairs for label in task.units(*pair)} - {OUTSIDE, ""}
        check_service_labels(theirs, ours - {OUTSIDE}, "model.service")

    def _validate(self) -> Metrics:
        self._allowance.hold([])
        metrics = self._judge(self._rewrite_development())
        self._allowance.hold(self._texts(self.passes))
        self._out_of_queries |= not self._room()
        return metrics

    def _rewrite_development(self) -> list[Rewrite]:
        return self.model.rewrite(self._development)

    @cached_property
    def _raw_development(self) -> list[Answer]:
        return self.client.ask([example.text for example in self._development])

    def _judge(self, rewrites: Sequence[Rewrite]) -> Metrics:
        """Score rewrites of the development texts. One that gets no answer counts as wrong."""
        raw = self._raw_development
        rows = [row for row, answer in enumerate(raw) if answer.error is None]
        if not rows and not self._allowance.exhausted:
            raise InputError(f"The service answered no development text: {raw[0].error}")
        rewrites = self.client.sendable(rewrites[row] for row in rows)
        examples = [self._development[row] for row in rows]
        metrics = self._compare(examples, rewrites, [raw[row] for row in rows], self._ask(rewrites))
        return {**metrics, "queries": self.client.queries}

    def _replaces(self, metrics: Metrics, best: Metrics) -> bool:
        gain = metrics[self._metric] - metrics[f"service_{self._metric}"]
        is_proven = gain >= self._evidence * metrics["gain_error"]
        return is_proven and super()._replaces(metrics, best)

    def _paired(
        self, examples: Sequence[Example], before: Sequence[Answer], after: Sequence[Answer]
    ) -> Paired:
        spans = self._metric == "span_f1"
        return Paired.of(
            *(tally(self._task, examples, one, spans=spans) for one in (before, after))
        )

    def _compare(
        self,
        examples: Sequence[Example],
        rewrites: Sequence[Rewrite],
        raw: Sequence[Answer],
        answers: Sequence[Answer],
    ) -> Metrics:
        task = self._task
        paired = self._paired(examples, raw, answers)
        edits = [edit for rewrite in rewrites for edit in rewrite.edits]
        edited = sum(len((edit.old or edit.new).split()) for edit in edits)
        return {
            **{f"service_{name}": value for name, value in score(task, examples, raw).items()},
            **score(task, examples, answers),
            "gain_error": min(paired.standard_error / 100, 1.0),
            "gain_interval": [end / 100 for end in paired.interval],
            "edit_rate": edited / max(sum(len(example.tokens) for example in examples), 1),
        }

    def _state(self) -> dict[str, Any]:
        asked = np.frombuffer(self.client.export_queries(), np.uint8)
        return {"asked": torch.from_numpy(asked.copy()), "out_of_queries": self.wants_queries}

    def _restore(self, state: dict[str, Any]) -> None:
        self.client.restore_queries(state["asked"].numpy().tobytes())
        self._out_of_queries = state["out_of_queries"]
        self._allowance.hold(self._texts(self.passes))
