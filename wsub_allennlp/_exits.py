"""End the `allennlp` command with a message, not a traceback, when the user can fix the cause."""

import logging
import os
import sys
from types import TracebackType
from typing import Any

from allennlp.common import logging as allennlp_logging
from allennlp.common.checks import ConfigurationError

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.services.errors import ServiceError

logger = logging.getLogger("wsub_allennlp")


def install() -> None:
    if os.environ.get("ALLENNLP_DEBUG"):
        return
    prepare_logging = allennlp_logging.prepare_global_logging

    def prepare_logging_and_catch(*args: Any, **kwargs: Any) -> None:
        prepare_logging(*args, **kwargs)  # `train` calls this, and it replaces `sys.excepthook`.
        _catch()

    allennlp_logging.prepare_global_logging = prepare_logging_and_catch
    _catch()


def _catch() -> None:
    fallback = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        if isinstance(error, InputError | ConfigurationError | ServiceError):
            logger.error("%s", error)
            raise SystemExit(1 if isinstance(error, ServiceError) else 2)
        fallback(kind, error, at)

    sys.excepthook = report
