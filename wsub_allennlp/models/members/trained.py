"""Any registered classifier or tagger as a member, trained by any registered trainer."""

import random
from collections.abc import Sequence
from inspect import signature
from tempfile import TemporaryDirectory
from typing import Any, Dict, Optional

import numpy as np
from allennlp.common import Lazy
from allennlp.data import DataLoader, DatasetReader, Instance, TokenIndexer, Vocabulary
from allennlp.models import Model
from allennlp.training import Trainer

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.schemes import Scheme
from wsub_allennlp.core.tags import spans_from_tags
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.data.readers import ExampleReader
from wsub_allennlp.models.members.base import Lesson, Member, Probabilities
from wsub_allennlp.modules.transformer import example_batches


@Member.register("wsub_trained")
class TrainedMember(Member):
    """`model` gives `probs` over the vocabulary's `labels`, or `tags`.

    # Parameters

    token_indexers : Those of the dataset reader, if the model reads the field `tokens`.
    warm_trainer : Trains on from the last round's weights. Without it, each round starts afresh.
    replay : `warm_trainer` gets a sample: so many labelled examples, and twice as many others.
    """

    def __init__(
        self,
        scheme: Scheme,
        vocab: Vocabulary,
        model: Lazy[Model],
        trainer: Lazy[Trainer],
        data_loader: Lazy[DataLoader],
        token_indexers: Optional[Dict[str, TokenIndexer]] = None,
        warm_trainer: Optional[Lazy[Trainer]] = None,
        replay: Optional[int] = None,
    ) -> None:
        super().__init__(scheme)
        if "labels" not in vocab.get_namespaces():
            needed = "token_indexers" if scheme.tagging else "label_field: true"
            raise InputError(f"A wsub_trained member needs {needed} in dataset_reader.")
        self._vocab = vocab
        self._recipe = model
        self._replay = replay
        self._trainer, self._warm_trainer, self._data_loader = trainer, warm_trainer, data_loader
        self._reader = ExampleReader(token_indexers, label_field=True)
        self.model = model.construct(vocab=vocab)

    def fit(self, lessons: Sequence[Lesson], development: Sequence[Example], warm: bool) -> None:
        recipe = self._warm_trainer if warm else None
        labelled, pseudo = list(lessons[0].labelled), list(lessons[0].pseudo)
        if recipe and self._replay is not None:
            labelled = random.sample(labelled, min(self._replay, len(labelled)))
            pseudo = random.sample(pseudo, min(2 * self._replay, len(pseudo)))
        if recipe is None:
            self.model = self._recipe.construct(vocab=self._vocab).to(self.device)
        # A stock trainer resumes from any checkpoint in its folder, so each fit gets a new one.
        with TemporaryDirectory(prefix="wsub-member-") as folder:
            (recipe or self._trainer).construct(
                model=self.model,
                serialization_dir=folder,
                data_loader=self._loader(labelled + pseudo),
                validation_data_loader=self._loader(development),
                cuda_device=self.device.index if self.device.type == "cuda" else -1,
                local_rank=0,
            ).train()
        self.model.zero_grad()

    def vote(self, examples: Sequence[Example]) -> list[Probabilities]:
        votes: Probabilities = [np.zeros(0)] * len(examples)
        self.model.eval()
        for rows in example_batches(examples):
            bare = [Example(examples[row].text, examples[row].tokens) for row in rows]
            outputs = self.model.forward_on_instances([*map(self._instance, bare)])
            for row, output in zip(rows, outputs, strict=True):
                votes[row] = self._read(examples[row], output)
        return [votes]

    def _read(self, example: Example, output: dict[str, Any]) -> np.ndarray:
        needed = "tags" if self.scheme.tagging else "probs"
        if needed not in output:
            raise InputError(
                f"A member of this ensemble must give {needed}; {self.model} does not."
            )
        if self.scheme.tagging:
            spans = spans_from_tags(example.tokens, output["tags"][: len(example.tokens)])
            return self.scheme.probabilities(example, Answer(entities=spans))
        known = self._vocab.get_token_to_index_vocabulary("labels")
        return output["probs"][None, [known[label] for label in self.scheme.labels]]

    def _instance(self, example: Example) -> Instance:
        instance = self._reader.instance(example)
        if "example" not in signature(self.model.forward).parameters:
            del instance.fields["example"]
        return instance

    def _loader(self, examples: Sequence[Example]) -> DataLoader:
        reader = _Listed([*map(self._instance, examples)])
        loader = self._data_loader.construct(reader=reader, data_path="", quiet=True)
        loader.index_with(self._vocab)
        return loader


class _Listed(DatasetReader):
    def __init__(self, instances: list[Instance]) -> None:
        super().__init__()
        self._instances = instances

    def _read(self, file_path: str) -> list[Instance]:
        return self._instances
