"""`python:MODULE:FUNCTION`."""

import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer
from wsub_allennlp.services.adapters.protocol import SHAPE_ERRORS, describe_shape_error, read_result
from wsub_allennlp.services.base import Rows, Service
from wsub_allennlp.services.errors import Refused, ServiceError, TryAgain


class FunctionService(Service):
    """A function from a list of texts to a list of our protocol's results."""

    def __init__(self, task: str, function: str) -> None:
        super().__init__(task)
        self._name = function
        self._function = _resolve(function)

    def identity(self) -> dict[str, Any]:
        """Editing the named module, or the one that defines the function, starts a new cache."""
        modules = (sys.modules[self._name.partition(":")[0]], inspect.getmodule(self._function))
        source = hashlib.sha256()
        for module in modules:
            path = getattr(module, "__file__", None)
            if path and Path(path).is_file():
                source.update(Path(path).read_bytes())
        return {"type": "python", "function": self._name, "source": source.hexdigest()}

    def answer(self, texts: Sequence[str]) -> Rows:
        try:
            results = list(self._function(list(texts)))
        except ServiceError, TryAgain, Refused:
            raise
        except Exception as error:
            raise Refused(f"{self._name} failed: {type(error).__name__}: {error}") from error
        if len(results) != len(texts):
            raise Refused(f"{self._name} gave {len(results)} results for {len(texts)} texts")
        return [self._read(text, result) for text, result in zip(texts, results, strict=True)]

    @classmethod
    def guarded_options(cls, options: Mapping[str, Any]) -> set[str]:
        return {"function"}

    def _read(self, text: str, result: Any) -> Answer:
        try:
            return read_result(self.task, text, result)
        except SHAPE_ERRORS as error:
            return Answer(
                error=f'{self._name} must give {{"label"}}, {{"entities"}} or {{"error"}} '
                f"for each text: {describe_shape_error(error)}"
            )


def _resolve(name: str) -> Callable[[list[str]], Any]:
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise InputError(f"Expected python:MODULE:FUNCTION, not python:{name}.")
    # Console scripts do not look in the working directory, where a user's module usually is.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load python:{name}: {error}") from error
    if not callable(function):
        raise InputError(f"python:{name} is not a function.")
    return function
