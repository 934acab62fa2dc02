"""SetFit on the labels of `python -m benchmarks fits`, with its paper's settings.

    pip install setfit

It makes 20 pairs of each kind for each text, and learns them for one epoch in batches of 16. On a
processor that takes hours; `--steps N` stops it early, and the time of all steps is extrapolated.
"""

import argparse
import json
import operator
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

PAIRS, BATCH = 40, 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="one that `fits` wrote, with train and test rows")
    parser.add_argument("--encoder", default="intfloat/e5-base-v2")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=-1)
    parser.add_argument("--answer", action="store_true", help="time its answers after --steps too")
    options = parser.parse_args()
    os.environ["WANDB_MODE"] = "disabled"  # SetFit reports to it whatever `report_to` says.
    train, test = (Dataset.from_json(str(options.folder / f"{n}.jsonl")) for n in ("train", "test"))
    model = SetFitModel.from_pretrained(options.encoder, device=options.device)
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder,
            num_iterations=PAIRS // 2,
            max_steps=options.steps,
            use_amp=options.device != "cpu",
            seed=options.seed,
            save_strategy="no",
            report_to="none",
        )
        trainer = Trainer(model=model, args=arguments, train_dataset=train)
        texts, labels, started = list(train["text"]), list(train["label"]), time.monotonic()
        trainer.train_embeddings(texts, labels, args=arguments)
        seconds = time.monotonic() - started
    if options.steps > 0:
        seconds *= PAIRS * len(train) / BATCH / options.steps
    found = {"contrastive_s": round(seconds)}
    if options.steps <= 0 or options.answer:
        trainer.train_classifier(texts, labels, args=arguments)
        started = time.process_time()
        given = model.predict(list(test["text"]))
        found["texts_per_s"] = round(len(test) / (time.process_time() - started))
        if options.steps <= 0:
            found["accuracy"] = sum(map(operator.eq, given, test["label"], strict=True)) / len(test)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
