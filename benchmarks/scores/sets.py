"""The real data sets, cut as the docs report them.

`test` is scored only with a frozen design. `trial` takes its place while a design is chosen.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise

import regex

from wsub_allennlp.core.tags import spans_from_tags, tags_from_spans
from wsub_allennlp.core.values import Example
from wsub_allennlp.data.corpora.amazon import AmazonReader
from wsub_allennlp.data.corpora.blitzer import BlitzerReader
from wsub_allennlp.data.corpora.semeval import SemEvalReader
from wsub_allennlp.data.locations import resolve
from wsub_allennlp.data.readers import ConllReader, FileReader, TextReader

NER = "hf:dslim/bert-base-NER"
SST2 = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
Examples = Sequence[Example]


@dataclass(frozen=True)
class Data:
    train: Examples
    test: Examples
    trial: Examples
    dev: Examples = ()
    unlabelled: Examples = ()
    service: str | None = None


def shuffled(examples: Examples) -> list[Example]:
    distinct = list({one.text: one for one in examples}.values())
    return random.Random(0).sample(distinct, len(distinct))


def crossner(domain: str) -> Data:
    train, dev, test = (
        ConllReader().examples(f"crossner/{domain}/{name}.txt") for name in ("train", "dev", "test")
    )
    return Data(train, test, dev[:400], unlabelled=dev)


def wnut17(label_map: str | None = None) -> Data:
    train, dev, test = (
        ConllReader(label_map).examples(f"wnut17/{name}")
        for name in ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
    )
    return Data(train, test, dev[500:], dev, service=NER if label_map else None)


def wnut16() -> Data:
    """The tweets of the test file that are never scored are unlabelled text too."""
    train, dev, test = (
        shuffled(ConllReader("conll").examples(f"wnut16/{n}")) for n in ("train", "dev", "test")
    )
    unlabelled = shuffled(train[400:] + test[1000:])
    return Data(train[:400], test[:1000], dev[:500], unlabelled=unlabelled, service=NER)


def ritter() -> Data:
    """The splits of `rephrase_bert_twitter.jsonnet`; the tweets that it leaves are the trial."""
    train, dev, test, rest = (
        ConllReader("conll").examples(f"ritter/ner.txt#{share}")
        for share in ("0.4357:0.7843", "0.3486:0.4357", ":0.3486", "0.7843:")
    )
    return Data(train, test, rest, dev, service=NER)


def wnut17_few() -> Data:
    """As in `rephrase_bert_wnut.jsonnet`, only the development sentences are labelled."""
    whole = wnut17("conll")
    return Data(whole.dev, whole.test, shuffled(whole.dev)[:450], service=NER)


def conll(lowercase: bool) -> Data:
    """The service was trained on `eng.train`, so none of that is used."""
    read = ConllReader(lowercase=lowercase).examples
    own, test = (shuffled(read(f"conll2003/eng.{name}")) for name in ("testa", "testb"))
    return Data(own[:200], test[:1000], own[200:700], unlabelled=own[700:], service=NER)


def portuguese() -> Data:
    dev, test = (
        ConllReader().examples(f"multilingual/portuguese/pt_bosque-ud-{name}.iob2")
        for name in ("dev", "test")
    )
    return Data(dev[:300], test[::2], dev[300:800])


def turkish() -> Data:
    own, test = (
        ConllReader().examples(f"multilingual/xsid/tr.{name}.conll") for name in ("valid", "test")
    )
    return Data(own, test, shuffled(own)[:60])


def weibo() -> Data:
    def joined(one: Example) -> Example:
        """Each character of the file has its place in its word appended."""
        characters = [regex.sub(r"(?<=.)\d+$", "", word) for word in one.words]
        places = list(pairwise(accumulate(map(len, characters), initial=0)))
        spans = spans_from_tags(places, tags_from_spans(one.tokens, one.entities or ()))
        return replace(Example.from_text("".join(characters)), entities=spans)

    train, dev, test = (
        [*map(joined, ConllReader().examples(f"multilingual/weibo/weiboNER_2nd_conll.{name}"))]
        for name in ("train", "dev", "test")
    )
    return Data(train, test, dev)


def parallel(texts: str, labels: str) -> list[Example]:
    lines = (resolve(name).read_text().rstrip("\n").split("\n") for name in (texts, labels))
    return [replace(Example.from_text(a), label=b) for a, b in zip(*lines, strict=True)]


def german() -> Data:
    folder = "multilingual/german_sentiment"
    own, test = (
        parallel(f"{folder}/{n}_text.txt", f"{folder}/{n}_labels.txt") for n in ("train", "test")
    )
    return Data(own[:300], test, own[300:900])


def banking(shots: int) -> Data:
    train = parallel(f"banking77/train_{shots}/seq.in", f"banking77/train_{shots}/label")
    whole, test = (FileReader().examples(f"banking77/{name}.csv") for name in ("train", "test"))
    used = {one.text.lower().strip() for one in train}
    rest = shuffled([one for one in whole if one.text.lower().strip() not in used])
    return Data(train, test, rest[:1000], unlabelled=rest[1000:])


def kitchen() -> Data:
    reviews = BlitzerReader().examples("blitzer/sorted_data_acl/kitchen_&_housewares")
    train, rest = reviews[600:1000], reviews[1000:]
    return Data(train, reviews[:600], rest[:300], unlabelled=rest, service=SST2)


def hotels() -> Data:
    """Suggestions: forum labels, a few hotel ones as development data, and hotel text."""
    read = SemEvalReader(4, distinct=True).examples
    trial = shuffled(read("semeval9/SubtaskB_Trial_Test_Labeled.csv"))
    return Data(
        shuffled(read("semeval9/V1.4_Training.csv"))[:1500],
        read("semeval9/SubtaskB_EvaluationData_labeled.csv"),
        trial[200:],
        trial[:200],
        TextReader().examples("hotel_unlabelled/hotel_sentences.txt"),
    )


def drawn(read: Callable[[], Examples], draw: int) -> Data:
    """200 labels and 1,000 test rows, at random."""
    rows = random.Random(draw).sample(examples := read(), 1200)
    used = {one.text for one in rows}
    rest = shuffled([one for one in examples if one.text not in used])
    return Data(rows[:200], rows[200:], rest[:500], unlabelled=rest[500:])


def electronics() -> Examples:
    return BlitzerReader().examples("blitzer/sorted_data_acl/electronics")


def departments() -> Examples:
    read = AmazonReader(balance=False).examples
    names = ("Books", "Clothing", "Electronics", "Grocery", "Pet_Supplies")
    return [replace(one, label=n) for n in names for one in read(f"amazon/2018/test_{n}.json")]


def suggestions() -> Examples:
    return SemEvalReader(4, distinct=True).examples("semeval9/V1.4_Training.csv")


SETS: dict[str, Callable[[], Data]] = {
    **{f"crossner_{name}": partial(crossner, name) for name in ("ai", "literature", "politics")},
    "wnut17": wnut17,
    "wnut17_conll_types": partial(wnut17, "conll"),
    "wnut17_few": wnut17_few,
    "ritter": ritter,
    "conll": partial(conll, False),
    "conll_lower": partial(conll, True),
    **{f"banking_{shots}": partial(banking, shots) for shots in (5, 10)},
    **{one.__name__: one for one in (wnut16, portuguese, turkish, weibo, german, kitchen, hotels)},
    **{
        f"{read.__name__}_{draw}": partial(drawn, read, draw)
        for read in (electronics, departments, suggestions)
        for draw in (1, 2)
    },
}
