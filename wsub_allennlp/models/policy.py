"""What every substitution policy has: a task, a service, and a way to rewrite a text."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Dict, List, Optional, Union

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.progress import tracked
from wsub_allennlp.core.protection import Protection
from wsub_allennlp.core.tasks import task_named
from wsub_allennlp.core.values import Edit, Example
from wsub_allennlp.models.service_link import ServiceLink
from wsub_allennlp.modules.transformer import example_batches

ServiceConfig = Union[str, Dict[str, Any]]


class Policy(Model):
    """`protect` holds the arguments of `Protection`. While `editing` is off, nothing is edited."""

    default_predictor = "wsub_rewrite"
    editing: torch.Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        task: str,
        service: ServiceConfig,
        protect: Optional[Dict[str, Any]],
        serialization_dir: Optional[str],
    ) -> None:
        super().__init__(vocab)
        self.task = task_named(task)
        self.service = ServiceLink(service, task, serialization_dir)
        self.protection = Protection.from_settings(protect)
        self.register_buffer("editing", torch.tensor(True))

    def get_extra_state(self) -> dict[str, Any]:
        return {"english_only": self.protection.settings["english_only"]}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.protection = Protection.from_settings(self.protection.settings | state)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """An archive from before other languages were protected edits what it edited."""
        state.setdefault(f"{prefix}_extra_state", {"english_only": True})
        super()._load_from_state_dict(state, prefix, *rest)

    @torch.no_grad()
    def rewrite(self, examples: Sequence[Example]) -> list[Rewrite]:
        edits: list[list[Edit]] = [[] for _ in examples]
        if self.editing:
            for rows in tracked([*example_batches(examples)]):
                chosen = self._edits([examples[row] for row in rows])
                for row, found in zip(rows, chosen, strict=True):
                    edits[row] = self.protection.allowed(examples[row].text, found)
        return [Rewrite(one.text, found) for one, found in zip(examples, edits, strict=True)]

    def rewrite_texts(self, texts: Sequence[str]) -> list[Rewrite]:
        return self.rewrite([Example.from_text(text) for text in texts])

    def _edits(self, examples: Sequence[Example]) -> list[list[Edit]]:
        raise NotImplementedError

    def forward(self, example: List[Example]) -> Dict[str, Any]:
        rewrites = self.rewrite(example)
        return {
            "sent": [rewrite.sent for rewrite in rewrites],
            "edits": [[asdict(edit) for edit in rewrite.edits] for rewrite in rewrites],
        }
