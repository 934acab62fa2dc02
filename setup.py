"""Package metadata, and the files that ship beside the code."""

import runpy
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

# AllenNLP itself is installed with `--no-deps`, because its upper pins no longer resolve.
# These are what it and allennlp-models import, without those pins.
ALLENNLP_REQUIREMENTS = [
    "base58>=2.1.1",
    "cached-path>=1.8",
    "conllu>=4.4.2",
    "dill>=0.3.4",
    "fairscale>=0.4.13",
    "h5py>=3.6",
    "huggingface-hub>=1,<2",
    "jsonnet>=0.22",
    "lmdb>=1.4",
    "nltk>=3.6.5",
    "protobuf>=3.12",
    "py-rouge==1.1",
    "requests>=2.28",
    "sentencepiece>=0.1.96",
    "setuptools>=77,<81",  # py-rouge imports pkg_resources
    "spacy>=3.8,<4",
    "tensorboardX>=1.2",
    "termcolor>=1.1",
    "torchvision>=0.24",
    "tqdm>=4.62",
    "word2number>=1.1",
]
# What predicting, serving, checking a file and reporting import.
REQUIREMENTS = [
    "charset-normalizer>=3.3",
    "defusedxml>=0.7",
    "fastapi>=0.115",
    "filelock>=3.12",
    "h11>=0.14",
    "httpx>=0.27",
    "jinja2>=3.1",
    "jmespath>=1",
    "more-itertools>=10",
    "numpy>=1.26",
    "onnxruntime>=1.20",
    "openpyxl>=3.1",
    "platformdirs>=4",
    "psutil>=5.9",
    "pydantic>=2.7",
    "rapidfuzz>=3",
    "regex>=2024.4",
    "rensa>=0.5,<0.6",  # Another hash could move a row between splits.
    "rich>=13",
    "tenacity>=9",
    "tokenizers>=0.22,<1",
    "typer>=0.15",
    "uvicorn>=0.30",
]
EXTRAS = {
    "train": [
        *ALLENNLP_REQUIREMENTS,
        "ftfy>=6",
        "onnx>=1.17",
        "py3langid>=0.3",
        "scikit-learn>=1.10",
        "scipy>=1.10",
        "torch>=2.9",
        "transformers>=5.5,<6",
    ],
    "aws": ["boto3>=1.34"],
    "azure": ["azure-identity>=1.15"],
    "google": ["google-auth[requests]>=2.20"],
    "parquet": ["pyarrow>=14"],
    "benchmarks": ["gguf", "matplotlib>=3.8"],
    "dev": [
        "azure-ai-textanalytics>=5.4,<6",
        "beautifulsoup4",
        "boto3",
        "build",
        "cryptography",
        "dask[dataframe,distributed]",
        "datasets",
        "google-api-python-client",
        "hypothesis",
        "jsonschema",
        "mypy",
        "openai",
        "packaging",
        "polars",
        "pytest",
        "pytest-xdist",
        "ruff",
    ],
}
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
            shutil.copytree(name, target, ignore=shutil.ignore_patterns("__pycache__"))


setup(
    name="wsub_allennlp",
    version=runpy.run_path("wsub_allennlp/__init__.py")["__version__"],
    description="Learn word substitutions that make a black-box NLP service answer correctly",
    license="Apache-2.0",
    python_requires=">=3.14",
    packages=find_packages(include=["wsub_allennlp", "wsub_allennlp.*"]),
    package_data={"wsub_allennlp": ["py.typed", "evaluation/report/templates/*"]},
    entry_points={
        "console_scripts": ["wsub = wsub_allennlp.commands:main"],
        "spacy_factories": ["wsub = wsub_allennlp.workflow.ship.spacy_component:component"],
    },
    install_requires=REQUIREMENTS,
    extras_require=EXTRAS,
    cmdclass={"build_py": BuildWithHookAndData},
)
