"""Tell a service that is down from a budget that is spent."""

from collections.abc import Sequence

from wsub_allennlp.core.values import Answer
from wsub_allennlp.services import OVER_BUDGET, ServiceError

_MOST_REJECTED = 3


def require_answers(answers: Sequence[Answer], paid: int) -> None:
    """Stop, so that the step is not stored, if `paid` queries got not one of these answered.

    Retries can use up a small budget before the client sees that nothing will be answered.
    """
    if not paid or any(answer.error is None for answer in answers):
        return
    reasons = [answer.error or "" for answer in answers if answer != OVER_BUDGET]
    if all(reason.startswith("no answer") for reason in reasons):
        raise ServiceError(
            f"The service is down: it failed {paid:,} queries and answered none. Run this again "
            "when it is back. Failed queries count, so the budget may need raising."
        )
    if len(reasons) > _MOST_REJECTED:
        raise ServiceError(f"The service answered none of {len(reasons):,} texts: {reasons[0]}")
