import logging
import sys

import pytest


@pytest.fixture(autouse=True)
def _undo_allennlp_logging(monkeypatch):
    """`train_model` replaces the root logger's handlers and the exception hook."""
    root = logging.getLogger()
    monkeypatch.setattr(root, "handlers", list(root.handlers))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    level = root.level
    yield
    root.setLevel(level)
