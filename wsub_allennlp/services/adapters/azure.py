"""Azure AI Language."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer
from wsub_allennlp.services.adapters.entities import Mention, graphemes, locate
from wsub_allennlp.services.adapters.remote import TIMEOUT, RemoteService, in_order
from wsub_allennlp.services.adapters.transport import Reply
from wsub_allennlp.services.base import TAGGING, Rows
from wsub_allennlp.services.errors import TryAgain

_PATH = "/language/:analyze-text?api-version=2023-04-01"
_TYPES = {
    "Person": "PER",
    "Location": "LOC",
    "Address": "LOC",
    "Organization": "ORG",
    **dict.fromkeys(["Event", "Product"], "MISC"),
    **dict.fromkeys(["PersonType", "Skill", "PhoneNumber", "Email", "URL", "IP", "IPAddress"]),
    **dict.fromkeys(["DateTime", "Quantity"]),
}
_LABELS = {label: label for label in ("positive", "negative", "neutral", "mixed")}
_PASSING_ERRORS = ("InternalServerError", "ServiceUnavailable", "Timeout", "TooManyRequests")


class AzureService(RemoteService):
    endpoint_variables = ("AZURE_LANGUAGE_ENDPOINT", "LANGUAGE_ENDPOINT")
    key_variables = ("AZURE_LANGUAGE_KEY", "LANGUAGE_KEY")
    max_size = 5120
    size_unit = "graphemes"
    calls_per_second = 5.0
    closed_labels = True

    def __init__(
        self,
        task: str,
        endpoint: str | None = None,
        api_key_env: str | None = None,
        language: str = "en",
        model_version: str = "latest",
        timeout: float = TIMEOUT,
    ) -> None:
        endpoint = endpoint or self.usual_endpoint()
        if endpoint is None:
            raise InputError("Give your Azure address as endpoint or in AZURE_LANGUAGE_ENDPOINT.")
        super().__init__(task, endpoint.rstrip("/") + _PATH, timeout)
        self.use_key(api_key_env, "Ocp-Apim-Subscription-Key")
        self._language = language
        self._model_version = model_version
        self.batch_size = self.batch_limit = 5 if task == TAGGING else 10
        self.label_map = _TYPES if task == TAGGING else _LABELS

    def size(self, text: str) -> int:
        return len(graphemes(text))

    def units(self, text: str) -> int:
        return math.ceil(self.size(text) / 1000)

    def request(self, texts: Sequence[str]) -> Any:
        documents = [
            {"id": str(index), "language": self._language, "text": text}
            for index, text in enumerate(texts)
        ]
        return {
            "kind": "EntityRecognition" if self.task == TAGGING else "SentimentAnalysis",
            "analysisInput": {"documents": documents},
            "parameters": {
                "modelVersion": self._model_version,
                "stringIndexType": "UnicodeCodePoint",
                "loggingOptOut": True,
            },
        }

    def read(self, texts: Sequence[str], reply: Any) -> Rows:
        results = reply["results"]
        rows = [(int(failed["id"]), _error(failed["error"])) for failed in results["errors"]]
        for document in results["documents"]:
            index = int(document["id"])
            rows.append((index, self._answer(texts[index], document)))
        return in_order(len(texts), rows)

    def status(self, reply: Reply) -> int:
        if b'"QuotaExceeded"' in reply.content and reply.retry_after is None:
            return 402
        return 404 if b'"ModelVersionIncorrect"' in reply.content else reply.status

    def _answer(self, text: str, document: Mapping[str, Any]) -> Answer:
        if any(warning["code"] == "DocumentTruncated" for warning in document.get("warnings", [])):
            return Answer(error="DocumentTruncated: Azure read only part of the text")
        if self.task != TAGGING:
            label = document["sentiment"]
            return Answer(label=label, confidence=document["confidenceScores"].get(label))
        mentions = [
            Mention(e["offset"], e["offset"] + e["length"], e["category"], e["text"])
            for e in document["entities"]
        ]
        return locate(text, mentions)


def _error(error: Mapping[str, Any]) -> Answer | TryAgain:
    detail = error.get("innererror") or error
    reason = f"{detail['code']}: {detail['message']}"
    return TryAgain(reason) if error["code"] in _PASSING_ERRORS else Answer(error=reason)
