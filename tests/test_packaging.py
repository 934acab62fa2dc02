"""Build the source distribution, build the wheel from it, and install that."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("build") / "source"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "runs")
    shutil.copytree(ROOT, source, ignore=ignored)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as archive:
        yield archive


@pytest.mark.parametrize("pattern", ["training_config/**/*sonnet", "fixtures/*/**/*"])
def test_the_wheel_holds_the_configs_and_sample_data(wheel, pattern):
    files = [path for path in ROOT.glob(pattern) if path.is_file() and path.suffix != ".pyc"]
    assert files
    assert {f"wsub_allennlp/{path.relative_to(ROOT)}" for path in files} <= set(wheel.namelist())


def test_an_installed_wheel_finds_its_configs_from_an_empty_directory(wheel, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    wheel.extractall(site)
    # Borrow the dependencies. The hooks in that folder do not run.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "allennlp").write_text("import sys; print(*sys.argv[1:5], sep='\\n')")
    config = min(ROOT.glob("training_config/**/*.jsonnet")).relative_to(ROOT)
    command = ["env/bin/python", "allennlp", "train", config, "--include-package", "wsub_allennlp"]
    arguments = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert arguments == ["train", "-s", f"runs/{config.stem}", str(site / "wsub_allennlp" / config)]
