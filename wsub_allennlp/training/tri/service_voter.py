"""A black-box service as one of tri-training's voters."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Optional

from allennlp.common import FromParams

from wsub_allennlp.core.spaces import LabelSpace, Scores
from wsub_allennlp.core.values import Answer, Example, labels_in
from wsub_allennlp.models.policy import ServiceConfig
from wsub_allennlp.models.service_link import ServiceLink
from wsub_allennlp.runtime.systems import System
from wsub_allennlp.training.splits import check_service_labels

_UNASKED = Answer(error="not asked")


class ServiceVoter(FromParams):
    """It is asked once about each unlabelled text, in order, as far as its budget goes.

    # Parameters

    max_texts : Caps the texts asked, cached or not.
    weight : Its say in a joint vote, as a share of the whole.
    ledger : Names the budget. By default it is the run directory's.
    """

    def __init__(
        self,
        service: ServiceConfig,
        max_texts: Optional[int] = None,
        weight: float = 0.25,
        ledger: Optional[str] = None,
    ) -> None:
        self.weight = weight
        self._service = service
        self._max_texts = max_texts
        self._ledger = ledger
        #: `None` for a text that it did not answer.
        self.votes: list[Scores | None] = []
        self.spending: dict[str, Any] = {}

    def ask(
        self,
        space: LabelSpace,
        unlabelled: Sequence[Example],
        folder: Path,
        load: Callable[[], System] | None,
    ) -> None:
        """Without a system to `load` and ask through, it connects by itself."""
        texts = [example.text for example in unlabelled[: self._max_texts]]
        if load and (client := (system := load()).client):
            answers = [outcome.answer for outcome in system.predict(texts)]
        else:
            link = ServiceLink(self._service, space.task.name, None)
            with link.for_training(self._ledger or str(folder.resolve()), folder) as client:
                answers = client.ask(texts)
        answers += [_UNASKED] * (len(unlabelled) - len(answers))
        pairs = zip(unlabelled, answers, strict=True)
        self.votes = [None if said.error else space.scores(one, said) for one, said in pairs]
        check_service_labels(labels_in(answers), {*space.labels}, "trainer.voter.service")
        self.spending = {
            "service_votes": sum(answer.error is None for answer in answers),
            "queries": client.queries,
            "paid_queries": client.paid_queries,
            "spent_usd": client.spent_usd,
        }
