"""The start-up hook, in real processes. A script named `allennlp` prints what it was given."""

import json
import subprocess
import sys

import pytest

from wsub_allennlp.data.locations import bundled

INCLUDE = ["--include-package", "wsub_allennlp"]
REPORT = """
import json, sys
print(json.dumps([sys.argv[1:], [m for m in sys.modules if m.split(".")[0] == "wsub_allennlp"]]))
"""


@pytest.fixture
def launch(tmp_path):
    def run(program, *arguments):
        (tmp_path / "allennlp").write_text(REPORT)
        (tmp_path / "other.py").write_text(REPORT)
        command = [sys.executable, *program.split(), *arguments]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    return run


@pytest.mark.parametrize("include", [INCLUDE, ["=".join(INCLUDE)]])
@pytest.mark.parametrize("program", ["allennlp", "-u -X utf8 allennlp"])
def test_the_run_directory_is_named_after_the_config(launch, program, include):
    given = ["-o", '{"a": "b.json"}', "my/x.jsonnet", *include]
    arguments, _ = launch(program, "train", *given)
    assert arguments == ["train", "-s", "runs/x", *given]


@pytest.mark.parametrize("option", [["-s", "out"], ["-sout"], ["--serialization-dir=out"]])
def test_a_given_run_directory_is_kept(launch, option):
    given = ["train", "x.jsonnet", *option, *INCLUDE]
    assert launch("allennlp", *given)[0] == given


@pytest.mark.parametrize(
    ("program", "given"),
    [
        ("allennlp", ["predict", "model.tar.gz", "x.json", *INCLUDE]),
        ("allennlp", ["train", "wsub_allennlp", "x.jsonnet", "--include-package", "other"]),
        ("other.py", ["train", "x.jsonnet", *INCLUDE]),
        ("-m other", ["allennlp", "train", "x.jsonnet", *INCLUDE]),
    ],
)
def test_other_commands_keep_their_arguments(launch, program, given):
    assert launch(program, *given)[0] == given


@pytest.mark.parametrize("program", ["allennlp", "other.py"])
def test_nothing_is_imported_unless_the_package_is_included(launch, program):
    assert launch(program, "train", "x.jsonnet") == [["train", "x.jsonnet"], []]


def test_python_m_allennlp_counts_as_the_command(tmp_path):
    (tmp_path / "allennlp.py").write_text(REPORT)
    command = [sys.executable, "-m", "allennlp", "train", "x.json", *INCLUDE]
    arguments, _ = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert arguments[:3] == ["train", "-s", "runs/x"]


def test_a_bundled_config_is_found_unless_the_user_has_their_own(launch, tmp_path):
    shipped = min(bundled("training_config").rglob("*.jsonnet"))
    config = shipped.relative_to(bundled("training_config").parent)
    assert str(shipped) in launch("allennlp", "train", str(config), *INCLUDE)[0]
    (tmp_path / config).parent.mkdir(parents=True)
    (tmp_path / config).write_text("{}")
    assert str(config) in launch("allennlp", "train", str(config), *INCLUDE)[0]
