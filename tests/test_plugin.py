"""The real `allennlp` command with the package included."""

import json
import subprocess
import sys

import pytest

# Stands in for the `allennlp` script. It adds a reader that fails, and forbids NLTK's downloads.
SCRIPT = """
import sys, nltk
nltk.data.path.clear()
nltk.download = lambda *args: sys.exit("NLTK tried to download")

from allennlp.__main__ import run
from allennlp.data import DatasetReader
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.services import ServiceError

@DatasetReader.register("failing")
class Failing(DatasetReader):
    def _read(self, path):
        raise globals()[path]("what went wrong")

run()
"""


@pytest.mark.parametrize(("error", "status"), [("InputError", 2), ("ServiceError", 1)])
def test_a_known_error_ends_training_with_its_message(tmp_path, error, status):
    config = {
        "dataset_reader": "failing",
        "train_data_path": error,
        "data_loader": {"batch_size": 1},
        "model": {"type": "simple_tagger"},
        "trainer": {},
    }
    (tmp_path / "x.json").write_text(json.dumps(config))
    (tmp_path / "allennlp").write_text(SCRIPT)
    command = [sys.executable, "allennlp", "train", "x.json", "--include-package", "wsub_allennlp"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "what went wrong" in done.stderr
    assert "Traceback" not in done.stderr
    assert done.returncode == status
    assert "what went wrong" in (tmp_path / "runs/x/out.log").read_text()


def test_without_allennlp_the_plugin_prints_the_line_that_adds_it():
    code = "import sys; sys.modules['allennlp'] = None; import wsub_allennlp.plugin"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install --no-deps allennlp==2.10.1" in done.stderr
    assert "Traceback" not in done.stderr
    assert done.returncode == 1
