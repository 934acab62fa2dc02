"""The predictors of `allennlp predict`. Each gives one row for each input row, in order."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, List, Optional

from allennlp.common import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.tasks import Classification, Tagging, Task
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.data.fields import example_of
from wsub_allennlp.data.readers import ExampleReader
from wsub_allennlp.models.policy import Policy
from wsub_allennlp.models.tagger import Tagger
from wsub_allennlp.predictors.archive_service import model_answers
from wsub_allennlp.services import OVER_BUDGET

_NO_TEXT = Answer(error='the row has no string under "text"')

Outcome = tuple[Answer, Optional[Rewrite]]  # The rewrite is what a service was sent.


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
            self._row(row, example, (_NO_TEXT, None) if text is None else outcome)
            for row, text, example, outcome in zip(inputs, texts, examples, outcomes, strict=True)
        ]

    def predict_batch_instance(self, instances: List[Instance]) -> List[JsonDict]:
        examples = list(map(example_of, instances))
        return [
            self._row(self._input_fields(example), example, outcome)
            for example, outcome in zip(examples, self._predict(examples), strict=True)
        ]

    def _input_fields(self, example: Example) -> JsonDict:
        gold = Answer(example.label, example.entities)
        labels = self._task.output(example, gold) if self._task.is_labelled(example) else {}
        return {"text": example.text, **example.fields, **labels}

    def _row(self, given: JsonDict, example: Example, outcome: Outcome) -> JsonDict:
        answer, rewrite = outcome
        ours = {
            **self._task.output(example, answer),
            "sent": rewrite.sent if rewrite else None,
            "edits": [asdict(edit) for edit in rewrite.edits] if rewrite else [],
            "error": answer.error,
        }
        row = {}
        for name, value in given.items():
            if name in ours:
                while name in given or name in ours:
                    name = f"input_{name}"
            row[name] = value
        return row | ours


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
        rewrites = self.client.sendable(self._model.rewrite(examples))
        answers = self.client.ask([rewrite.sent for rewrite in rewrites])
        return [
            (rewrite.restore(answer), rewrite if _was_sent(rewrite, answer) else None)
            for rewrite, answer in zip(rewrites, answers, strict=True)
        ]


def _was_sent(rewrite: Rewrite, answer: Answer) -> bool:
    held = answer is OVER_BUDGET or (answer.error or "").startswith("not sent")
    return bool(rewrite.sent.strip()) and not held


@Predictor.register("wsub_model")
class ModelPredictor(RowPredictor):
    """Runs a tagger or classifier by itself."""

    def __init__(self, model: Model, dataset_reader: DatasetReader) -> None:
        task = Tagging() if isinstance(model, Tagger) else Classification()
        super().__init__(model, dataset_reader, task)

    def _predict(self, examples: Sequence[Example]) -> list[Outcome]:
        raw = [Example.from_text(example.text) for example in examples]
        tagging = isinstance(self._task, Tagging)
        return [
            (one, None) for one in model_answers(self._model, self._dataset_reader, raw, tagging)
        ]
