"""What the tests of `predict`, `rules`, `serve` and `recheck` share."""

from ast import literal_eval

import pytest
from typer.testing import CliRunner

from tests.workflow.shipped import make_run
from wsub_allennlp.commands import app


@pytest.fixture(name="run")
def _run(tmp_path):
    return make_run(tmp_path / "run")


@pytest.fixture(name="sent")
def _sent(run, tmp_path, monkeypatch):
    """Gives the texts that have reached the service since the run was made, in any process."""
    log = tmp_path / "service.log"
    log.touch()
    monkeypatch.setenv("SHIPPED_LOG", str(log))
    return lambda: list(map(literal_eval, log.read_text("utf-8").splitlines()))


def wsub(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
