"""Time the `hf:` service against the `transformers` pipeline on CoNLL and WNUT17 sentences.

WSUB_DATA=FOLDER python -m benchmarks pipeline
"""

import argparse
import os
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers

from wsub_allennlp.core.tags import types_from_spans
from wsub_allennlp.core.values import Answer, Example, Span
from wsub_allennlp.data.formats.conll import read_conll
from wsub_allennlp.data.locations import resolve
from wsub_allennlp.modules.transformer import fastest_dtype
from wsub_allennlp.predictors.hf_service import HuggingFaceService

FILES = ["conll2003/eng.testb", "wnut17/emerging.test.annotated"]
Ask = Callable[[list[str]], list[Answer]]


def sample(count: int) -> list[Example]:
    generator = random.Random(0)
    rows = [
        row for name in FILES for row in generator.sample(read_conll(resolve(name)), count // 2)
    ]
    generator.shuffle(rows)
    return [row.example() for row in rows]


def ask_pipeline(pipeline: Any, batch_size: int, texts: list[str]) -> list[Answer]:
    return [
        Answer(entities=tuple(Span(e["start"], e["end"], e["entity_group"]) for e in entities))
        for entities in pipeline(texts, batch_size=batch_size)
    ]


def timed(ask: Ask, texts: list[str]) -> tuple[float, list[Answer]]:
    """Texts a second, after a warm-up, and the answers."""
    ask(texts[:4])
    # One thread's processor time stays meaningful on a busy machine.
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    answers = ask(texts)
    return len(texts) / (clock() - start), answers


def token_types(examples: list[Example], answers: list[Answer]) -> list[str]:
    return [
        kind
        for example, answer in zip(examples, answers, strict=True)
        for kind in types_from_spans(example.tokens, answer.entities or ())
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="dslim/bert-base-NER")
    parser.add_argument("--texts", type=int, default=300)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--float32-only", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    transformers.logging.set_verbosity_error()
    examples = sample(options.texts)
    texts = [example.text for example in examples]

    pipeline = transformers.pipeline("ner", options.model, aggregation_strategy="first", device=-1)
    trials = {n: timed(partial(ask_pipeline, pipeline, n), texts[:32])[0] for n in (1, 2, 4, 8, 32)}
    best = max(trials, key=trials.__getitem__)
    print("pipeline, texts/s by batch size:", {n: round(rate, 1) for n, rate in trials.items()})
    baseline, answers = timed(partial(ask_pipeline, pipeline, best), texts)
    expected = token_types(examples, answers)
    print(f"pipeline, batches of {best}: {baseline:.1f} texts/s on {len(expected)} tokens")

    native = not options.float32_only and fastest_dtype(torch.device("cpu")) == torch.bfloat16
    for precision in ("float32", "bfloat16") if native else ("float32",):
        service = HuggingFaceService("tagging", options.model, precision)
        rate, answers = timed(service.answer, texts)
        agreeing = sum(map(str.__eq__, token_types(examples, answers), expected, strict=True))
        # The logits are compared, because labels would hide a change in rounding.
        together = [windows[0].logits for windows in service._read(texts)]
        alone = [next(service._read([text]))[0].logits for text in texts[:32]]
        same = sum(torch.equal(a, b[: len(a)]) for a, b in zip(alone, together, strict=False))
        print(
            f"hf: {precision}: {rate:.1f} texts/s ({rate / baseline:.2f}x), "
            f"{agreeing / len(expected):.2%} of tokens agree, "
            f"{same} of {len(alone)} texts have the same logits alone as in the batch"
        )
    print(f"{torch.get_num_threads()} threads, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
