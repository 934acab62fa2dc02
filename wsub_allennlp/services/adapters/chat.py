"""OpenAI-compatible chat completions, held to a JSON schema."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jmespath
import regex

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer, Span
from wsub_allennlp.services.adapters.remote import RemoteService
from wsub_allennlp.services.adapters.transport import Reply
from wsub_allennlp.services.base import TAGGING, Billed, Rows
from wsub_allennlp.services.options import Label
from wsub_allennlp.services.repair import splits_word

_ENTITY_PROMPT = (
    "List the named entities in the user's text, in order, once for each time they occur. "
    "Copy each exactly as it is written. The types are: {labels}. Reply in JSON."
)
_LABEL_PROMPT = "Label the user's text as one of: {labels}. Reply in JSON."
# These would change the reply's shape, or break the bound on a call's cost.
_FIXED = {"model", "messages", "response_format", "stream", "n", "max_tokens"}
_TEMPLATE_TOKENS = 100


class ChatService(RemoteService):
    """`parameters` are further fields of the request; by default, a temperature of 0."""

    vendor_endpoint = "https://api.openai.com/v1"
    endpoint_variables = ("OPENAI_BASE_URL",)
    key_variables = ("OPENAI_API_KEY",)

    def __init__(
        self,
        task: str,
        model: str,
        endpoint: str | None = None,
        api_key_env: str | None = None,
        labels: list[Label] | None = None,
        prompt: str | None = None,
        max_completion_tokens: int = 512,
        parameters: dict[str, Any] | None = None,
        timeout: float = 120.0,
    ) -> None:
        self._parameters = {"temperature": 0} if parameters is None else parameters
        if fixed := _FIXED & self._parameters.keys():
            raise InputError(f"parameters may not set {', '.join(sorted(fixed))}.")
        if max_completion_tokens < 1:
            raise InputError("max_completion_tokens must be at least 1.")
        base = (endpoint or self.usual_endpoint() or "").rstrip("/")
        super().__init__(task, f"{base}/chat/completions", timeout)
        self.use_key(api_key_env, "Authorization", "Bearer ", required=base == self.vendor_endpoint)
        tagging = task == TAGGING
        self._labels = labels or (
            ["PER", "LOC", "ORG", "MISC"] if tagging else ["positive", "negative", "neutral"]
        )
        prompt = prompt or (_ENTITY_PROMPT if tagging else _LABEL_PROMPT)
        self._prompt = prompt.replace("{labels}", ", ".join(self._labels))
        self._model = model
        self._max_completion_tokens = max_completion_tokens
        self._overhead = len(json.dumps(self.request([""]))) + _TEMPLATE_TOKENS

    def units(self, text: str) -> int:
        """Tokens. None is shorter than a byte, and the reply's `usage` returns the excess."""
        return self._overhead + len(text.encode()) + self._max_completion_tokens

    def request(self, texts: Sequence[str]) -> Any:
        label = {"type": "string", "enum": self._labels}
        if self.task == TAGGING:
            entity = _object(text={"type": "string"}, label=label)
            schema = _object(entities={"type": "array", "items": entity})
        else:
            schema = _object(label=label)
        return self._parameters | {
            "model": self._model,
            "messages": [
                {"role": "system", "content": self._prompt},
                {"role": "user", "content": texts[0]},
            ],
            "max_completion_tokens": self._max_completion_tokens,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
        }

    def read(self, texts: Sequence[str], reply: Any) -> Rows | Billed:
        rows = [self._answer(texts[0], reply["choices"][0])]
        tokens = jmespath.search("usage.total_tokens", reply)
        return Billed(rows, tokens) if isinstance(tokens, int) and tokens > 0 else rows

    def status(self, reply: Reply) -> int:
        code = jmespath.search("error.code", reply.json)
        if code == "insufficient_quota":
            return 402
        # A complaint about any field but the messages would be the same for every text.
        field = jmespath.search("error.param", reply.json)
        if reply.status == 400 and field and not str(field).startswith(("messages", "prompt")):
            return 404
        return reply.status

    def _answer(self, text: str, choice: Mapping[str, Any]) -> Answer:
        if refusal := choice["message"].get("refusal"):
            return Answer(error=f"the model refused: {refusal}")
        if choice["finish_reason"] == "length":
            return Answer(error="the reply was cut off; raise max_completion_tokens")
        if choice["finish_reason"] == "content_filter":
            return Answer(error="the service's content filter withheld the reply")
        content = json.loads(choice["message"]["content"])
        items = content["entities"] if self.task == TAGGING else [content]
        if not isinstance(items, list):
            raise TypeError("entities is not a list")
        for item in items:
            if item["label"] not in self._labels:
                return Answer(error=f"the model gave {item['label']!r}, which is not in labels")
        if self.task == TAGGING:
            return _find_quotes(text, [(item["text"].strip(), item["label"]) for item in items])
        return Answer(label=content["label"])


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _find_quotes(text: str, quotes: Iterable[tuple[str, str]]) -> Answer:
    """Give each quote its next free occurrence. One that is not in the text is an error."""
    spans: list[Span] = []
    for quote, label in quotes:
        places = _occurrences(text, quote)
        if not places:
            return Answer(error=f"the model quoted {quote!r}, which is not in the text")
        free = [(a, b) for a, b in places if not any(a < s.end and s.start < b for s in spans)]
        later = [(a, b) for a, b in free if not spans or a >= spans[-1].end]
        if free:
            spans.append(Span(*(later or free)[0], label))
    return Answer(entities=tuple(spans))


def _occurrences(text: str, quote: str) -> list[tuple[int, int]]:
    """Where the quote stands as whole words; in another case only if it never does in its own."""
    for flags in (0, regex.IGNORECASE) if quote else ():
        matches = regex.finditer(regex.escape(quote), text, flags)
        places = [m.span() for m in matches if not any(splits_word(text, at) for at in m.span())]
        if places:
            return places
    return []
