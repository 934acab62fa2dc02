"""Get uncached texts answered: batch, pay, call, retry and store."""

import logging
import random
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from wsub_allennlp.core.values import Answer
from wsub_allennlp.services.base import Billed, Rows, Service
from wsub_allennlp.services.budget import Budget
from wsub_allennlp.services.cache import AnswerCache, digest
from wsub_allennlp.services.checks import checked
from wsub_allennlp.services.errors import Refused, ServiceError, Throttled, TryAgain, Unreachable
from wsub_allennlp.services.options import ClientOptions
from wsub_allennlp.services.pacing import Pacer, Stop, Stopped

logger = logging.getLogger(__name__)

#: The answer to a text that the budget did not cover.
OVER_BUDGET = Answer(error="not sent: the budget is spent (raise max_queries or max_usd)")

_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 300.0
# A service that refuses this many texts and has never answered one is set up wrongly.
_MOST_REFUSALS = 100
_PROBE = "This is a test."
_PROBE_ATTEMPTS = 3


class Dispatcher:
    def __init__(
        self, service: Service, options: ClientOptions, cache: AnswerCache, budget: Budget
    ) -> None:
        self._service = service
        self._options = options
        self._cache = cache
        self._budget = budget
        self._batch_size = options.batch_size or service.batch_size
        self.concurrency = options.concurrency or service.concurrency
        self._calls = threading.Semaphore(self.concurrency)
        self._in_hand: set[str] = set()
        self._released = threading.Condition()
        self._pacer = Pacer(options.calls_per_second or service.calls_per_second)
        self._jitter = random.Random()  # Leaves the seeded global generator alone.
        self._replies = 0
        # Rejected texts are not paid for again while this client lives, and never reach the disk.
        self._rejected: dict[bytes, Answer] = {}

    def send(self, texts: Sequence[str]) -> dict[str, Answer]:
        """A raw answer or an error for each of these distinct texts."""
        with self._claiming(texts):
            keys = {text: digest(text) for text in texts}
            cached = self._cache.get(list(keys.values()))
            answers = {
                text: known
                for text, key in keys.items()
                if (known := cached.get(key) or self._rejected.get(key))
            }
            self._send([text for text in texts if text not in answers], answers, Stop())
        return answers

    @contextmanager
    def _claiming(self, texts: Sequence[str]) -> Iterator[None]:
        """Wait while another thread sends any of these texts, since it will cache the answer."""
        with self._released:
            self._released.wait_for(lambda: self._in_hand.isdisjoint(texts))
            self._in_hand.update(texts)
        try:
            yield
        finally:
            with self._released:
                self._in_hand.difference_update(texts)
                self._released.notify_all()

    def _send(self, texts: Sequence[str], answers: dict[str, Answer], stop: Stop) -> None:
        size = self._batch_size
        batches = [texts[first : first + size] for first in range(0, len(texts), size)]
        if self.concurrency == 1 or len(batches) < 2:
            for batch in batches:
                self._resolve(batch, answers, stop)
            return
        # Leaving the pool waits for the calls in flight, so what was paid for is kept.
        with ThreadPoolExecutor(self.concurrency, "wsub-service") as pool:
            try:
                jobs = [pool.submit(self._work, batch, answers, stop) for batch in batches]
                for job in as_completed(jobs):
                    job.result()
            finally:
                stop.event.set()

    def _work(self, batch: Sequence[str], answers: dict[str, Answer], stop: Stop) -> None:
        try:
            with suppress(Stopped):
                self._resolve(batch, answers, stop)
        except BaseException:
            stop.event.set()
            raise

    def _resolve(self, batch: Sequence[str], answers: dict[str, Answer], stop: Stop) -> None:
        """Fill in `answers`. If the batch fails as a whole, find the text that is to blame."""
        replies = self._replies
        try:
            self._retrying(self._options.retries + 1, stop)(self._attempt, batch, answers, stop)
            return
        except (Refused, TryAgain) as error:
            failure = error
        final = isinstance(failure, Refused)
        if isinstance(failure, TryAgain) and self._replies == replies:
            final = self._blame_the_texts(failure, stop)
        pending = [text for text in batch if text not in answers]
        if len(pending) > 1 and not isinstance(failure, Throttled):
            for text in pending:
                self._resolve([text], answers, stop)
        elif final:
            self._record({pending[0]: Answer(error=str(failure))}, answers)
        else:
            answers.update(dict.fromkeys(pending, Answer(error=f"no answer: {failure}")))

    def _attempt(self, batch: Sequence[str], answers: dict[str, Answer], stop: Stop) -> None:
        pending = [text for text in batch if text not in answers]
        rows = self._call(pending, stop)
        answers.update(dict.fromkeys(pending[len(rows) :], OVER_BUDGET))
        final = {
            text: checked(self._service.task, text, row)
            for text, row in zip(pending, rows, strict=False)
            if isinstance(row, Answer)
        }
        if final:
            self._replies += 1
            self._record(final, answers)
        for row in rows:
            if isinstance(row, TryAgain):
                raise row

    def _call(self, texts: Sequence[str], stop: Stop) -> Rows:
        """Rows for as many of the texts as the budget covers."""
        if self._budget.exhausted and self._budget.remaining == 0:
            return []
        with self._calls:
            self._pacer.wait_turn(stop)
            reserved = self._budget.reserve(texts)
            if not reserved.queries:
                return []
            try:
                rows = self._service.answer(texts[: reserved.queries])
            except Unreachable:
                self._budget.refund(reserved)
                raise
        if isinstance(rows, Billed):
            self._budget.settle(reserved, rows.units)
            rows = rows.rows
        if len(rows) != reserved.queries:
            raise Refused(f"{len(rows)} answers came back for {reserved.queries} texts")
        return rows

    def _record(self, final: dict[str, Answer], answers: dict[str, Answer]) -> None:
        self._cache.put(final)
        answers.update(final)
        for text, answer in final.items():
            if answer.error is not None:
                self._rejected[digest(text)] = answer
                if len(self._rejected) >= _MOST_REFUSALS and self._cache.is_empty():
                    raise ServiceError(
                        f"The service has rejected {_MOST_REFUSALS} texts and answered none. "
                        f"Check its options. The last reason: {answer.error}"
                    )

    def _blame_the_texts(self, failure: TryAgain, stop: Stop) -> bool:
        """Whether the service takes a harmless text. If it fails that too, it is down."""
        if isinstance(failure, Throttled):
            raise ServiceError(
                f"The service keeps throttling: {failure}. Lower calls_per_second, or wait."
            )
        if not isinstance(failure, Unreachable):
            with suppress(TryAgain):
                attempts = min(_PROBE_ATTEMPTS, self._options.retries + 1)
                return self._retrying(attempts, stop)(self._probe, stop)
        raise ServiceError(
            f"The service is down: {failure}. Answers so far are cached; run again to go on."
        )

    def _probe(self, stop: Stop) -> bool:
        """False if the budget cannot pay to find out."""
        try:
            rows = self._call([_PROBE], stop)
        except Refused:
            return True
        if rows and isinstance(rows[0], TryAgain):
            raise rows[0]
        return bool(rows)

    def _retrying(self, attempts: int, stop: Stop) -> Retrying:
        return Retrying(
            retry=retry_if_exception_type(TryAgain),
            stop=stop_after_attempt(attempts),
            after=self._obey_retry_after,
            wait=self._backoff,
            sleep=stop.sleep,
            reraise=True,
        )

    def _obey_retry_after(self, state: RetryCallState) -> None:
        failure = _failure(state)
        logger.debug("Attempt %d failed: %s", state.attempt_number, failure)
        if failure.after is None:
            return
        if failure.after > _LONGEST_RETRY_AFTER:
            raise ServiceError(f"The service asks for a wait of {failure.after:.0f} s: {failure}")
        self._pacer.pause(failure.after)

    def _backoff(self, state: RetryCallState) -> float:
        failure = _failure(state)
        # Quotas are mostly per minute, so a throttle that names no wait must outlast one.
        base = 4 if isinstance(failure, Throttled) and failure.after is None else 2
        seconds = self._options.backoff * base ** min(state.attempt_number - 1, 30)
        return min(seconds, _LONGEST_BACKOFF) * self._jitter.uniform(0.75, 1.0)


def _failure(state: RetryCallState) -> TryAgain:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, TryAgain)
    return failure
