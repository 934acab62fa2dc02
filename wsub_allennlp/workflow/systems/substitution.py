"""The search learner's policy, trained as `allennlp train` would."""

import json
from base64 import b64decode
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.values import Edit, Example
from wsub_allennlp.data.jsonl import write_examples
from wsub_allennlp.workflow.archives import evaluate_config, train_on, trainers_service
from wsub_allennlp.workflow.steps import Step
from wsub_allennlp.workflow.systems.base import Fitted, Job, Skipped
from wsub_allennlp.workflow.systems.rewriting import Rewriting
from wsub_allennlp.workflow.trust import open_archive

MOST_SEARCHED = 1000
QUERIES_PER_TEXT = 10


class Substitution(Rewriting):
    name = "substitution"
    builds_on = ("service",)
    is_large = True

    def rewrite(self, texts: Sequence[str]) -> list[Rewrite]:
        return self._policy.rewrite([Example.from_text(text) for text in texts])

    def fit(self, job: Job) -> Fitted:
        """The policy's local model has seen the development labels; its trainer's rewrites not."""
        metrics = train_on(self.run, job, self._config(job), self.folder)
        left = json.loads((self.folder / "development.json").read_bytes())
        rewrites = [
            Rewrite(one.text, (Edit(*edit) for edit in left["edits"].get(one.text, ())))
            for one in job.dev
        ]
        epochs = [json.loads(path.read_bytes()) for path in self.folder.glob("metrics_epoch_*")]
        curve = sorted((one["validation_queries"], one["validation_f1"]) for one in epochs)
        if not curve:
            raise Skipped(metrics["stopped"])
        return Fitted(
            self._on_development(job, rewrites),
            asked=b64decode(left["asked"]),
            curve=[(len(job.dev), metrics["best_validation_service_f1"]), *curve],
            tuned=True,
            wanted_more="budget" in metrics["stopped"],
        )

    def _config(self, job: Job) -> dict[str, Any]:
        assert job.allowance is not None
        service = json.dumps(trainers_service(job), ensure_ascii=False)
        config = evaluate_config(
            f"{{model: {{task: '{self.run.task.name}'}}}} + (import 'search.libsonnet')({service})"
        )
        # The trainer counts the raw development texts again, which have been paid for.
        cap = job.allowance + len({example.text for example in job.dev})
        config["trainer"] |= {
            "ledger": job.ledger,
            "queries_per_example": cap / (len(job.train) + len(job.dev)),
            "max_searched": MOST_SEARCHED,
            "patience": 1,
        }
        if job.encoder:
            self._use_one_model(config, job)
        return config | {
            "type": "wsub_substitution",
            "include_in_archive": ["files/*", "rules.json"],
        }

    def _use_one_model(self, config: dict[str, Any], job: Job) -> None:
        """Not every encoder fills masks, so the lexicon goes by texts that the service knows."""
        rankers = [{"type": "wsub_multilingual", "model_name": job.encoder}]
        raw = Step.load(Step.path(self.run, "service")).held_out
        if known := [
            Example.from_text(example.text)
            for example, said in zip(job.train, raw, strict=False)
            if said and self.run.task.is_right(example, said.answer)
        ]:
            source = self.folder / "source.jsonl"
            source.parent.mkdir(parents=True, exist_ok=True)
            write_examples(source, known)
            config["trainer"]["source"] = {"reader": {"type": "wsub_jsonl"}, "path": str(source)}
            rankers.append({"type": "wsub_source_context"})
        for proposer in config["model"]["proposers"]:
            if proposer["type"] == "wsub_lexicon":
                proposer["rankers"] = rankers

    @cached_property
    def _policy(self) -> Any:
        return open_archive(self.folder / "model.tar.gz", self.cuda_device).model.eval()
