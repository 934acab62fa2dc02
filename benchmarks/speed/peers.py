"""Two models beside their peers, from raw texts to answers, in one thread's processor time."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from allennlp_models.tagging.models.crf_tagger import CrfTagger
from more_itertools import chunked

from benchmarks.speed.process import Figures
from wsub_allennlp.archives.opening import open_archive
from wsub_allennlp.core.tags import spans_from_tags
from wsub_allennlp.core.tasks import Tagging
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.data.formats.jsonl import read_jsonl
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.outputs import model_answers
from wsub_allennlp.modules.transformer import fastest_dtype

PIPELINE_BATCHES = (1, 2, 4, 16)
TAGGER_BATCHES = (8, 32, 128, 512)

if os.environ.get("ATEN_CPU_CAPABILITY") == "avx2":
    torch.cpu._is_avx512_bf16_supported = lambda: False  # It asks the processor, not the limit.


def tagger(path: Path, file: Path) -> Figures:
    archive = open_archive(path)
    model, reader = archive.model, archive.validation_dataset_reader
    stock = CrfTagger(model.vocab, model.embedder, model.encoder, label_encoding="BIO").eval()
    stock.tag_projection_layer._module, stock.crf = model.projection, model.crf

    def peer(batch_size: int, texts: list[str]) -> list[Answer]:
        answers = []
        for batch in chunked(_examples(texts), batch_size):
            outputs = stock.forward_on_instances(list(map(reader.instance, batch)))
            for one, output in zip(batch, outputs, strict=True):
                answers.append(Answer(entities=spans_from_tags(one.tokens, output["tags"])))
        return answers

    def ours(texts: list[str]) -> list[Answer]:
        return model_answers(model, reader, _examples(texts), task=Tagging())

    return _compare(file, ours, peer, TAGGER_BATCHES) | {"precision": "float32"}


def policy(path: Path, file: Path) -> Figures:
    model = open_archive(path).model
    model.editing.fill_(True)  # A policy that did not beat the raw service would skip all its work.
    pipeline = transformers.pipeline(
        "ner", "dslim/bert-base-NER", aggregation_strategy="first", device=-1
    )
    return _compare(
        file,
        lambda texts: model.rewrite(_examples(texts)),
        lambda batch_size, texts: pipeline(texts, batch_size=batch_size),
        PIPELINE_BATCHES,
    )


def _examples(texts: list[str]) -> list[Example]:
    return list(map(Example.from_text, texts))


def _compare(
    file: Path, ours: Callable[..., list], peer: Callable[..., list], batch_sizes: Sequence[int]
) -> Figures:
    gold = [row.example() for row in read_jsonl(file)]
    texts = [one.text for one in gold]
    ours(texts[:4]), peer(2, texts[:4])  # Models load on first use.
    trial = texts[: max(batch_sizes)]
    best = max(batch_sizes, key=lambda size: _timed(partial(peer, size), trial)[0])
    (rate, answers), (peer_rate, expected) = _timed(ours, texts), _timed(partial(peer, best), texts)
    figures = {
        "texts_per_s": rate,
        "peer_texts_per_s": peer_rate,
        "peer_batch": best,
        "precision": str(fastest_dtype(torch.device("cpu"))).removeprefix("torch."),
    }
    if isinstance(answers[0], Answer):
        figures["same"] = sum(map(Answer.__eq__, answers, expected, strict=True)) / len(texts)
        for name, given in (("f1", answers), ("peer_f1", expected)):
            figures[name] = 100 * score(Tagging(), gold, given)["f1"]
    return figures


def _timed(work: Callable[[list[str]], list], texts: list[str]) -> tuple[float, list[Any]]:
    start = time.process_time()
    results = work(texts)
    return len(texts) / (time.process_time() - start), results
