"""Importing this imports what `allennlp ... --include-package wsub_allennlp` does."""

import sys
from importlib import import_module
from unittest.mock import patch

from wsub_allennlp import _hook


def start() -> None:
    words = ["allennlp", "predict", "--include-package", "wsub_allennlp"]
    with patch.object(_hook, "RUNNING_ALLENNLP", True), patch.object(sys, "argv", words):
        _hook.start()
    import_module("allennlp.commands").import_plugins()
    import_module("wsub_allennlp.plugin")


start()
