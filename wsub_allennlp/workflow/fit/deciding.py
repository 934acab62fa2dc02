"""Fit every system and choose one. Nothing here reads the test rows."""

import gc
from dataclasses import replace

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.evaluation.verdict import choose
from wsub_allennlp.runtime.calibration import CALIBRATION, Calibration
from wsub_allennlp.services import Client
from wsub_allennlp.services.allowance import Allowance
from wsub_allennlp.workflow.fit.mapping import describe, find_map
from wsub_allennlp.workflow.fit.outages import require_answers
from wsub_allennlp.workflow.fit.planning import Plan, Stage
from wsub_allennlp.workflow.fit.steps import Decision, Step
from wsub_allennlp.workflow.recipes import RECIPES
from wsub_allennlp.workflow.recipes.base import Fitted, Job, Skipped
from wsub_allennlp.workflow.recipes.rewriting import Rewriting, raw_texts
from wsub_allennlp.workflow.stored import StoredOutcome
from wsub_allennlp.workflow.watching import Watcher


class Deciding:
    def __init__(self, job: Job, plan: Plan, client: Client | None, watcher: Watcher) -> None:
        self._job, self._plan, self._client, self._watcher = job, plan, client, watcher
        self._fitted: dict[str, Fitted] = {}

    def decide(self) -> Decision:
        steps, reference = {}, self._plan.stages[0].name
        for stage in self._plan.stages:
            step = steps[stage.name] = self._step(stage)
            if step.skipped and stage.name == reference:
                raise InputError(f"Nothing can be fitted, as {reference} cannot: {step.skipped}.")
            if step.skipped:
                self._watcher.note(f"Skipped {stage.name}: {step.skipped}.")
            else:
                self._fitted[stage.name] = step.fitted(self._job.labelled)
            if self._client:
                self._client.restore_queries(self._client.export_queries() + step.asked)
            for caveat in step.caveats:
                self._watcher.note(caveat)
        held_out = {name: fitted.held_out for name, fitted in self._fitted.items()}
        tuned = {name for name in held_out if steps[name].tuned}
        free = {name for name in held_out if not RECIPES[name].asks_service(self._job.run)}
        return Decision(
            choice=choose(self._job.task, self._job.labelled, held_out, reference, tuned, free),
            skipped={name: step.skipped for name, step in steps.items() if step.skipped},
            queries=self._client.queries if self._client else 0,
            out_of_budget=any(step.out_of_budget for step in steps.values()),
        )

    def _step(self, stage: Stage) -> Step:
        path, stages = Step.path(self._job.run, stage.name), self._plan.stages
        if path.exists():
            return Step.load(path)
        lacking = [name for name in RECIPES[stage.name].builds_on if name not in self._fitted]
        if stage.skipped or lacking:  # This is not stored, as more budget may change it.
            reason = stage.skipped or f"it builds on {lacking[0]}, which was skipped"
            return Step(skipped=reason, out_of_budget=stage.cut)
        title = f"Fitting {stage.name} ({stages.index(stage) + 1} of {len(stages)})"
        with self._watcher.step(title, self._client):
            self._fit(stage).save(path)
        for checkpoint in self._job.run.system_folder(stage.name).glob("*.th"):
            checkpoint.unlink()  # The archive has the weights, and the step is never resumed.
        if RECIPES[stage.name].is_trained:
            gc.collect()  # Models hold cycles, and the next one needs their memory.
        return Step.load(path)

    def _fit(self, stage: Stage) -> Step:
        client, job = self._client, self._job
        if client:
            before = client.queries
            allowance = Allowance(client, before + stage.allowance, self._plan.reserved)
            job = replace(job, allowance=allowance, queries=stage.allowance)
            client.hold_back(self._plan.reserved)
            if stage.name == "service":
                self._map_labels(job)
        try:
            fitted = RECIPES[stage.name].fit(job, self._fitted, job.run.system_folder(stage.name))
        except Skipped as reason:
            step = Step(skipped=str(reason), out_of_budget=stage.cut)
        else:
            self._calibrate(stage.name, fitted)
            step = Step(
                held_out=[StoredOutcome.of(one) if one else None for one in fitted.held_out],
                tuned=fitted.tuned,
                curve=fitted.curve,
                calls=fitted.calls,
                learning=fitted.learning,
                caveats=fitted.caveats,
                out_of_budget=stage.cut and fitted.wanted_more,
            )
        if client:
            step.asked, step.queries = client.export_queries(), client.queries - before
            step.out_of_budget |= allowance.exhausted
        return step

    def _calibrate(self, name: str, fitted: Fitted) -> None:
        """A text that is new to a model need not be new to the service."""
        job, pairs = self._job, zip(self._job.labelled, fitted.held_out, strict=True)
        known = () if isinstance(RECIPES[name], Rewriting) else (*job.labelled, *job.unlabelled)
        held_out = [(one, said.answer) for one, said in pairs if said]
        texts = [one.text for one in known]
        calibration = Calibration.fit(job.task, held_out, texts, RECIPES[name].is_distilled)
        calibration.save(job.run.system_folder(name) / CALIBRATION)

    def _map_labels(self, job: Job) -> None:
        """Look at the service's own labels, even those that its adapter would drop."""
        run, client = job.run, job.client
        defaults, texts = client.service.label_map, raw_texts(job)
        client.relabel({label: label for label in defaults}, ())
        answers = dict(zip(texts, client.ask(texts), strict=True))
        require_answers(list(answers.values()), client)
        examples = [example for example in job.train if example.text in answers]
        said = [answers[example.text] for example in examples]
        labels, given = run.manifest.labels, self._plan.settings.label_map
        label_map = find_map(run.task, examples, said, labels, given, defaults)
        client.relabel(label_map, labels)
        assert run.manifest.service is not None
        run.manifest.service["label_map"] = label_map
        run.save()
        if label_map:
            self._watcher.note(f"The service's labels, mapped to yours: {describe(label_map)}.")
