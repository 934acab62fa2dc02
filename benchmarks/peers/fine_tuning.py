"""An encoder fine-tuned in the usual way: every weight, a linear head, and a tag for each word."""

import argparse
import json
import random
import time
from typing import Any

import torch
import transformers
from more_itertools import chunked

from benchmarks.scores.fits import on_trial
from benchmarks.scores.sets import SETS, Examples
from wsub_allennlp.core.spaces import Classes, LabelSpace, Tags
from wsub_allennlp.core.tags import spans_from_tags
from wsub_allennlp.core.values import Answer, labels_in
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.modules.transformer import mixed_precision

_MOST_PADDED = 128  # Tokens. A batch with a longer text would spend most of its time on padding.


class FineTuned:
    def __init__(self, name: str, train: Examples, epochs: int, batch: int, rate: float) -> None:
        self._tagging = train[0].entities is not None
        self.space: LabelSpace = (Tags if self._tagging else Classes)(labels_in(train))
        head = "Token" if self._tagging else "Sequence"
        auto = getattr(transformers, f"AutoModelFor{head}Classification")
        transformers.set_seed(0)
        self._model = auto.from_pretrained(name, num_labels=len(self.space.columns)).train()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        batches = [
            b for _ in range(epochs) for b in chunked(random.sample(train, len(train)), batch)
        ]
        optimizer = torch.optim.AdamW(self._model.parameters(), rate, fused=True)
        steps = len(batches)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
        for some in batches:
            targets = torch.from_numpy(self.space.gold(some))
            torch.nn.functional.cross_entropy(torch.cat(self._logits(some)), targets).backward()
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        self._model.eval()

    def _logits(self, examples: Examples) -> list[torch.Tensor]:
        """A word's are those of its first piece."""
        if len(examples) > 1 and max(len(one.tokens) for one in examples) > _MOST_PADDED:
            return [own for one in examples for own in self._logits([one])]
        words = [list(one.words) for one in examples]
        given: Any = words if self._tagging else [one.text for one in examples]
        options = {"padding": True, "truncation": True, "return_tensors": "pt"}
        pieces = self._tokenizer(given, is_split_into_words=self._tagging, **options)
        with mixed_precision(torch.device("cpu")):
            logits = self._model(**pieces).logits.float()
        if not self._tagging:
            return list(logits.split(1))
        places = ([pieces.word_to_tokens(n, w) for w in range(len(s))] for n, s in enumerate(words))
        return [
            own[[p.start if p else 0 for p in at]] for own, at in zip(logits, places, strict=True)
        ]

    @torch.no_grad()
    def answers(self, examples: Examples) -> list[Answer]:
        logits = (one for some in chunked(examples, 16) for one in self._logits(some))
        names = ([self.space.columns[n] for n in one.argmax(1)] for one in logits)
        return [
            Answer(entities=spans_from_tags(one.tokens, own)) if self._tagging else Answer(own[0])
            for one, own in zip(examples, names, strict=True)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=SETS, metavar="SET")
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rate", type=float, default=5e-5)
    parser.add_argument("--trial", action="store_true", help="score development rows")
    given = parser.parse_args()
    for name in given.names:
        data, started = on_trial(SETS[name]()) if given.trial else SETS[name](), time.monotonic()
        train = [*data.train, *data.dev]
        model = FineTuned(given.encoder, train, given.epochs, given.batch, given.rate)
        found = {"fit_s": round(time.monotonic() - started)}
        test = sorted(data.test, key=lambda one: len(one.text))
        print(
            name, json.dumps(found | score(model.space.task, test, model.answers(test))), flush=True
        )


if __name__ == "__main__":
    main()
