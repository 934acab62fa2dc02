"""A run's student beside its peers: their scores on its test rows, and texts a second.

Set `OMP_NUM_THREADS=1`. Times are processor time, from raw texts to answers, after loading.
`predict` goes from file to file, and includes its loading.
"""

import argparse
import json
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import transformers
from more_itertools import chunked
from spacy.training import Example as Annotated
from spacy.util import filter_spans

import wsub_allennlp
from benchmarks.peers.fine_tuning import FineTuned
from benchmarks.scores.sets import NER, Examples
from wsub_allennlp.core.values import Answer, Example, Span
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.workflow.run import Run
from wsub_allennlp.workflow.stored import read_split

SPACY_EPOCHS, PIPELINE_TEXTS = 20, 100
Answering = Callable[[Examples], Sequence[Answer]]


def with_spacy(train: Examples, labels: Sequence[str]) -> Answering:
    tagging = train[0].entities is not None
    spacy.util.fix_random_seed(0)
    (nlp := spacy.blank("en")).add_pipe("ner" if tagging else "textcat")

    def annotated(one: Example) -> Annotated:
        gold = nlp.make_doc(one.text)
        spans = (
            gold.char_span(s.start, s.end, s.label, alignment_mode="expand")
            for s in one.entities or ()
        )
        gold.set_ents(filter_spans(filter(None, spans)))
        gold.cats = {} if tagging else {label: float(label == one.label) for label in labels}
        return Annotated(nlp.make_doc(one.text), gold)

    rows = list(map(annotated, train))
    optimizer = nlp.initialize(lambda: rows)
    for _ in range(SPACY_EPOCHS):
        for batch in chunked(random.sample(rows, len(rows)), 16):
            nlp.update(batch, sgd=optimizer, drop=0.1)
    return lambda examples: [
        Answer(entities=tuple(Span(e.start_char, e.end_char, e.label_) for e in doc.ents))
        if tagging
        else Answer(max(doc.cats, key=doc.cats.__getitem__))
        for doc in nlp.pipe(one.text for one in examples)
    ]


def rate(texts: int, work: Callable[[], object]) -> str:
    started = time.process_time()
    work()
    return f"{texts / (time.process_time() - started):.1f} texts a second"


def compare(run: Run, scratch: Path) -> None:
    train, test = read_split(run, "train") + read_split(run, "dev"), read_split(run, "test")
    config = json.loads((run.system_folder("student") / "config.json").read_bytes())
    (member,) = config["model"]["members"]
    encoder = member["encoders"][0]["model_name"]
    alone = FineTuned(encoder, train, 10, 8, min(member["schedule"]["tuning_rate"], 2e-4))
    folder = wsub_allennlp.export(run.folder, scratch / "student", "student").folder
    label = wsub_allennlp.load(folder)
    peers: dict[str, Answering] = {
        "student": lambda some: [one.answer for one in label.outcomes([e.text for e in some])],
        "its encoder, on the labels alone": alone.answers,
        "spaCy": with_spacy(train, run.manifest.labels),
    }
    for name, answer in peers.items():
        scores = {k: round(100 * one, 1) for k, one in score(run.task, test, answer(test)).items()}
        print(f"{name}: {rate(len(test), partial(answer, test))}, {scores}", flush=True)
    predict = partial(wsub_allennlp.predict, folder, run.data_path("test"), scratch / "out.jsonl")
    print(f"predict: {rate(len(test), predict)}", flush=True)
    if run.task.name == "tagging":
        pipeline = transformers.pipeline(
            "ner", NER.removeprefix("hf:"), aggregation_strategy="first", device=-1
        )
        texts = [one.text for one in test[:PIPELINE_TEXTS]]
        pipeline(texts[:2])
        print(f"pipeline: {rate(len(texts), partial(pipeline, texts))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    with TemporaryDirectory() as scratch:
        compare(Run.open(parser.parse_args().run), Path(scratch))


if __name__ == "__main__":
    main()
