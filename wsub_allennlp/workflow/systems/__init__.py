"""The systems that `wsub fit` compares. Each is imported when named, as some need torch."""

import gc
from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.workflow.systems.base import System

# In the order of fitting. A system may use what an earlier one left in the run.
_CLASSES = {
    "service": "rewriting:Raw",
    "recase": "rewriting:Recase",
    "local": "local:Local",
    "stacked": "stacked:Stacked",
    "tri_training": "local:TriTraining",
    "substitution": "substitution:Substitution",
    "rules": "rewriting:Ruled",
}
NAMES = tuple(_CLASSES)


def system_class(name: str) -> type[System]:
    if name not in _CLASSES:
        raise InputError(f"No system is named {name!r}. Choose from {', '.join(NAMES)}.")
    return resolve_name(f"{__name__}.{_CLASSES[name]}")


def free_models(name: str) -> None:
    """Call this once the system is dropped. Models hold cycles, so they outlive it."""
    if system_class(name).is_large:
        gc.collect()


def kept_features(name: str) -> AbstractContextManager[None]:
    """Meanwhile the system's features are cached, so that the next one need not compute them."""
    if not system_class(name).is_large:
        return nullcontext()
    from wsub_allennlp.modules.features import remembering

    return remembering()
