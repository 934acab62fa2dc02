"""A black-box service as one of tri-training's voters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Optional

import numpy as np
from allennlp.common import FromParams

from wsub_allennlp.core.cache import replacing
from wsub_allennlp.core.schemes import Scheme
from wsub_allennlp.core.values import Answer, Example, labels_in
from wsub_allennlp.models.policy import ServiceConfig
from wsub_allennlp.models.service_link import ServiceLink
from wsub_allennlp.training.splits import check_service_labels

_UNASKED = Answer(error="not asked")


class ServiceVoter(FromParams):
    """It is asked once about each unlabelled text, in order, as far as its budget goes.

    # Parameters

    max_texts : Caps the texts asked, cached or not.
    ledger : Names the budget. By default it is the run directory's.
    """

    def __init__(
        self, service: ServiceConfig, max_texts: Optional[int] = None, ledger: Optional[str] = None
    ) -> None:
        self._service = service
        self._max_texts = max_texts
        self._ledger = ledger
        self._votes: list[np.ndarray] = []
        self.spending: dict[str, Any] = {}

    def ask(self, scheme: Scheme, unlabelled: Sequence[Example], folder: Path) -> None:
        link = ServiceLink(self._service, scheme.task.name, None)
        with link.for_training(self._ledger or str(folder.resolve())) as client:
            answers = client.ask([example.text for example in unlabelled[: self._max_texts]])
        with replacing(folder / "asked.bin") as draft:
            draft.write_bytes(client.export_queries())
        answers += [_UNASKED] * (len(unlabelled) - len(answers))
        self._votes = list(map(scheme.probabilities, unlabelled, answers))
        check_service_labels(labels_in(answers), {*scheme.labels}, "trainer.voter.service")
        self.spending = {
            "service_votes": sum(answer.error is None for answer in answers),
            "queries": client.queries,
            "paid_queries": client.paid_queries,
            "spent_usd": client.spent_usd,
        }

    def beside(self, votes: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each text's (voters, units, columns) votes, with the service's as the last."""
        return [np.concatenate([a, b[None]]) for a, b in zip(votes, self._votes, strict=True)]
