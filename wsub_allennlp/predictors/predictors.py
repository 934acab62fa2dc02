"""The predictors of `allennlp predict`. Each gives one row for each input row, in order."""

import json
from collections.abc import Sequence
from typing import Any, List, Optional

from allennlp.common import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.outcomes import NO_TEXT, Outcome, prediction_row
from wsub_allennlp.core.tasks import Classification, Tagging, Task
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.data.fields import example_of
from wsub_allennlp.data.readers import ExampleReader
from wsub_allennlp.models.ensemble import Ensemble
from wsub_allennlp.models.policy import Policy
from wsub_allennlp.models.tagger import Tagger
from wsub_allennlp.predictors.archive_service import model_answers


class RowPredictor(Predictor):
    """Keeps a row's own fields, and adds its answer, `sent`, `edits` and `error`."""

    def __init__(self, model: Model, dataset_reader: DatasetReader, task: Task) -> None:
        if isinstance(dataset_reader, ExampleReader):
            dataset_reader.as_given()
        super().__init__(model, dataset_reader)
        self._task = task
        self._rows_read = 0

    def _predict(self, examples: Sequence[Example]) -> list[Outcome]:
        raise NotImplementedError

    def load_line(self, line: str) -> JsonDict:
        self._rows_read += 1
        try:
            row = json.loads(line.removeprefix("\ufeff"))
        except json.JSONDecodeError:
            row = None
        if not isinstance(row, dict):
            raise InputError(
                f'Row {self._rows_read} of the input is not a JSON object like {{"text": "..."}}. '
                "For a file in the training data's format, add --use-dataset-reader."
            )
        return row

    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_json(self, inputs: List[JsonDict]) -> List[JsonDict]:
        texts = [_text_of(row) for row in inputs]
        examples = [Example.from_text(text or "") for text in texts]
        outcomes = self._predict(examples)
        return [
            prediction_row(self._task, row, text or "", NO_TEXT if text is None else outcome)
            for row, text, outcome in zip(inputs, texts, outcomes, strict=True)
        ]

    def predict_batch_instance(self, instances: List[Instance]) -> List[JsonDict]:
        examples = list(map(example_of, instances))
        return [
            prediction_row(self._task, self._input_fields(example), example.text, outcome)
            for example, outcome in zip(examples, self._predict(examples), strict=True)
        ]

    def _input_fields(self, example: Example) -> JsonDict:
        gold = Answer(example.label, example.entities)
        labels = self._task.output(example.text, gold) if self._task.is_labelled(example) else {}
        return {"text": example.text, **example.fields, **labels}


def _text_of(row: JsonDict) -> Optional[str]:
    others = (value for name, value in row.items() if name.strip().lower() == "text")
    text = row.get("text", next(others, None))
    return text if isinstance(text, str) else None


@Predictor.register("wsub_rewrite")
class RewritingPredictor(RowPredictor):
    """Rewrites each text, asks the service once, and puts the answer on the user's own text.

    `ledger` names a budget that outlives the process. `options` are those of `services.connect`,
    such as `service`, `endpoint` and `max_queries`.
    """

    _model: Policy

    def __init__(
        self,
        model: Policy,
        dataset_reader: DatasetReader,
        ledger: Optional[str] = None,
        **options: Any,
    ) -> None:
        super().__init__(model, dataset_reader, model.task)
        self.client = model.service.for_prediction(ledger, **options)

    def _predict(self, examples: Sequence[Example]) -> list[Outcome]:
        return self.client.ask_rewritten(self._model.rewrite(examples))


@Predictor.register("wsub_model")
class ModelPredictor(RowPredictor):
    """Runs a tagger, classifier or ensemble by itself."""

    def __init__(self, model: Model, dataset_reader: DatasetReader) -> None:
        task = Tagging() if isinstance(model, Tagger) else Classification()
        super().__init__(model, dataset_reader, model.task if isinstance(model, Ensemble) else task)

    def _predict(self, examples: Sequence[Example]) -> list[Outcome]:
        raw = [Example.from_text(example.text) for example in examples]
        if isinstance(self._dataset_reader, ExampleReader):
            raw = list(map(self._dataset_reader.prepared, raw))
        if isinstance(self._model, Ensemble):
            return list(map(Outcome, self._model.answers(raw)))
        tagging = isinstance(self._task, Tagging)
        return [
            Outcome(one) for one in model_answers(self._model, self._dataset_reader, raw, tagging)
        ]
