"""Any registered classifier or tagger as a member, trained by any registered trainer."""

import random
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Dict, Optional

from allennlp.common import Lazy
from allennlp.data import DataLoader, DatasetReader, Instance, TokenIndexer, Vocabulary
from allennlp.models import Model
from allennlp.training import Trainer

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.spaces import Classes, LabelSpace, Scores
from wsub_allennlp.core.values import Example
from wsub_allennlp.data.readers import ExampleReader
from wsub_allennlp.models.members.base import Member, TrainingSet
from wsub_allennlp.models.outputs import instance_for, model_answers, outputs


@Member.register("wsub_trained")
class TrainedMember(Member):
    """`model` gives `probs` over the vocabulary's `labels`, or `tags`.

    # Parameters

    token_indexers : Those of the dataset reader, if the model reads the field `tokens`.
    warm_trainer : Trains on from the last round's weights. Without it, each round starts afresh.
    replay : `warm_trainer` gets a sample: so many labelled examples, and twice as many others.
    """

    needs_development = True

    def __init__(
        self,
        space: LabelSpace,
        vocab: Vocabulary,
        model: Lazy[Model],
        trainer: Lazy[Trainer],
        data_loader: Lazy[DataLoader],
        token_indexers: Optional[Dict[str, TokenIndexer]] = None,
        warm_trainer: Optional[Lazy[Trainer]] = None,
        replay: Optional[int] = None,
    ) -> None:
        super().__init__(space)
        if "labels" not in vocab.get_namespaces():
            needed = "label_field: true" if isinstance(space, Classes) else "token_indexers"
            raise InputError(f"A wsub_trained member needs {needed} in dataset_reader.")
        self._vocab = vocab
        self._recipe = model
        self._replay = replay
        self._trainer, self._warm_trainer, self._data_loader = trainer, warm_trainer, data_loader
        self._reader = ExampleReader(token_indexers, label_field=True)
        self.model = model.construct(vocab=vocab)

    def fit(
        self, training_sets: Sequence[TrainingSet], development: Sequence[Example], warm: bool
    ) -> None:
        recipe = self._warm_trainer if warm else None
        labelled, pseudo = list(training_sets[0].labelled), list(training_sets[0].pseudo)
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
                validation_data_loader=self._loader(development) if development else None,
                cuda_device=self.device.index if self.device.type == "cuda" else -1,
                local_rank=0,
            ).train()
        self.model.zero_grad()

    def vote(self, examples: Sequence[Example]) -> list[list[Scores]]:
        model, space = self.model.eval(), self.space
        if not isinstance(space, Classes):
            answers = model_answers(model, self._reader, examples, space.task)
            return [[*map(space.scores, examples, answers, strict=True)]]
        columns = [self._vocab.get_token_index(label, "labels") for label in space.labels]
        found = dict(outputs(model, self._reader, examples, "probs"))
        return [self.as_scores(examples, (found[row]["probs"][columns] for row in sorted(found)))]

    def _loader(self, examples: Sequence[Example]) -> DataLoader:
        reader = _Listed([instance_for(self.model, self._reader, one, False) for one in examples])
        loader = self._data_loader.construct(reader=reader, data_path="", quiet=True)
        loader.index_with(self._vocab)
        return loader


class _Listed(DatasetReader):
    def __init__(self, instances: list[Instance]) -> None:
        super().__init__()
        self._instances = instances

    def _read(self, file_path: str) -> list[Instance]:
        return self._instances
