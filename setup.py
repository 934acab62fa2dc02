"""Package metadata, and the files that ship beside the code."""

import runpy
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

# AllenNLP itself is installed with `--no-deps`, because its upper pins no longer resolve.
# These are its requirements without those pins.
ALLENNLP_REQUIREMENTS = [
    "torch",
]
HOOK = "wsub_allennlp.pth"
BUNDLED_FOLDERS = ["fixtures", "training_config"]


class BuildWithHookAndData(build_py):
    """Put the start-up hook beside the package, and the configs and sample data inside it."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            shutil.copy(HOOK, self.get_finalized_command("install").install_lib)
            return
        shutil.copy(HOOK, self.build_lib)
        for name in BUNDLED_FOLDERS:
            target = Path(self.build_lib, "wsub_allennlp", name)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(name, target)


setup(
    name="wsub_allennlp",
    version=runpy.run_path("wsub_allennlp/__init__.py")["__version__"],
    description="Learn word substitutions that make a black-box NLP service answer correctly",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["wsub_allennlp", "wsub_allennlp.*"]),
    install_requires=ALLENNLP_REQUIREMENTS,
    cmdclass={"build_py": BuildWithHookAndData},
)
