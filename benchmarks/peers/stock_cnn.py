"""Time a CNN tri-training run from an empty cache, beside stock parts that recompute BERT.

    python -m benchmarks.peers.stock_cnn CONFIG FOLDER

The stock model trains for a few epochs on a sample. The time of its forward passes alone, for each
sentence, is then multiplied by the sentences that our run trained on and predicted. Our model
learns the same sample, to compare F1. The figures go to FOLDER/speed.json.
"""

import json
import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

import wsub_allennlp.plugin  # noqa: F401
from wsub_allennlp.archives.training import train

SAMPLE = 768
EPOCHS = 3


@contextmanager
def counting(model: str) -> Iterator[Counter]:
    """The sentences that pass through models of this class, and the seconds of the whole block."""
    counts: Counter = Counter()

    def start(module: Any, inputs: Any) -> None:
        if type(module).__name__ == model:
            counts["forward_cpu"] -= time.process_time()

    def count(module: Any, inputs: Any, output: Any) -> None:
        if type(module).__name__ == model:
            counts["sentences"] += len(output["probs"])
            counts["forward_cpu"] += time.process_time()

    counts.subtract(wall=time.monotonic(), cpu=time.process_time())
    with register_module_forward_pre_hook(start), register_module_forward_hook(count):
        yield counts
    counts.update(wall=time.monotonic(), cpu=time.process_time())


def train_archive(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    folder.mkdir()
    train(config, folder, folder / "model.tar.gz")
    return json.loads((folder / "metrics.json").read_text())


def on_sample(config: dict[str, Any], stock: bool) -> dict[str, Any]:
    config = json.loads(json.dumps(config))
    member = config["model"]["members"][0]
    member["trainer"] |= {
        "num_epochs": EPOCHS,
        "validation_metric": "+accuracy" if stock else "+f1",
    }
    config["model"]["members"] = [member]
    config["trainer"] |= {"num_rounds": 0}
    config |= {
        "train_data_path": f"{config['train_data_path']}#:{SAMPLE}",
        "validation_data_path": "semeval9/SubtaskA_Trial_Test_Labeled.csv#:300",
        "evaluate_on_test": False,
    }
    if stock:
        ours = member["model"]
        bert = {"type": "pretrained_transformer_mismatched", **ours["features"]}
        member["token_indexers"] = {"tokens": bert | {"token_min_padding_length": 5}}
        member["model"] = {
            "type": "basic_classifier",
            "text_field_embedder": {
                "token_embedders": {"tokens": bert | {"train_parameters": False}}
            },
            "seq2vec_encoder": ours["encoder"] | {"type": "cnn"},
            "feedforward": ours["feedforward"],
            "dropout": ours["dropout"],
            "namespace": "tags",
        }
    return config


def main(config: dict[str, Any], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        os.environ["WSUB_CACHE"] = scratch
        with counting("SentenceClassifier") as ours:
            train_archive(config, Path(scratch, "ours"))
        with counting("BasicClassifier") as stock:
            theirs = train_archive(on_sample(config, True), Path(scratch, "stock"))
        cached = train_archive(on_sample(config, False), Path(scratch, "cached"))
        found = {
            "ours": ours,
            "stock_sample": stock,
            "stock_cpu_extrapolated": stock["forward_cpu"] * ours["sentences"] / stock["sentences"],
            "sample_f1": {"stock": theirs["validation_f1"], "ours": cached["validation_f1"]},
        }
        Path(scratch, "ours", "benchmarks.speed.json").write_text(json.dumps(found, indent=2))
        shutil.move(Path(scratch, "ours"), folder)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
