"""The query-efficient learner: try single edits, remember every answer, train on the memory."""

import zlib
from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common import FromParams, Tqdm
from allennlp.data import DataLoader, DatasetReader
from allennlp.models import Model
from allennlp.training import Trainer
from more_itertools import chunked

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.rules import Rules
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.candidates import FOLDS, CandidatePolicy, Menu
from wsub_allennlp.modules.evidence import word_arms
from wsub_allennlp.modules.heads import minimise
from wsub_allennlp.modules.proposers.base import Material
from wsub_allennlp.modules.scorer import K
from wsub_allennlp.modules.vectors import whole_words
from wsub_allennlp.modules.vocabularies import read_source
from wsub_allennlp.services import OVER_BUDGET
from wsub_allennlp.training.bandits import Bandit, Thompson, posterior, shape_arm
from wsub_allennlp.training.distil import distil
from wsub_allennlp.training.loop import Metrics
from wsub_allennlp.training.objectives import Objective, Regression
from wsub_allennlp.training.substitution import SubstitutionTrainer
from wsub_allennlp.training.trials import Trial, credit

_CHUNK = 256
_RACE_TEXTS = 240
SPACING = 2  # Tokens between the edits of one probe, so that each has neighbours of its own.
_EDIT_COST = 0.003  # An edit that changes no answer is not worth making.


class SourceText(FromParams):
    """Unlabelled text like that which the service was trained on."""

    def __init__(self, reader: DatasetReader, path: str) -> None:
        self.examples = read_source(reader, path)


@Trainer.register("wsub_search")
class SearchTrainer(SubstitutionTrainer):
    """Trains a `wsub_candidates` policy. Each epoch searches, then refits the policy.

    # Parameters

    probes : The queries that an epoch spends on a text that the service gets wrong.
    right_share : The share of the other texts that are probed, to price the harm of an edit.
    edits_per_probe : Edits tried in one query, far enough apart to be credited singly.
    max_searched : The training texts that are ever sent. The local model learns from all.
    """

    model: CandidatePolicy

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        validation_data_loader: Optional[DataLoader] = None,
        source: Optional[SourceText] = None,
        bandit: Optional[Bandit] = None,
        objective: Optional[Objective] = None,
        probes: int = 1,
        right_share: float = 0.5,
        edits_per_probe: int = 6,
        max_searched: int = 4000,
        num_epochs: int = 3,
        patience: Optional[int] = None,
        queries_per_example: Optional[float] = 10,
        evidence: float = 1.0,
        cuda_device: int = -1,
    ) -> None:
        if not isinstance(model, CandidatePolicy):
            raise InputError('the trainer wsub_search needs a model of type "wsub_candidates"')
        super().__init__(
            model,
            serialization_dir,
            data_loader,
            validation_data_loader,
            num_epochs=num_epochs,
            patience=patience,
            queries_per_example=queries_per_example,
            evidence=evidence,
            cuda_device=cuda_device,
        )
        # A repeated text counts once, so that no copy of it lies in another fold.
        held_out = {example.text for example in self._development}
        distinct = {one.text: one for one in self._training if one.text not in held_out}
        self._training = [*distinct.values()]
        np.random.default_rng(self._seed).shuffle(self._training)
        if len(self._training) < FOLDS:
            raise InputError(
                f"train_data_path needs at least {FOLDS} texts that the development data lacks."
            )
        self._source_text = source.examples if source else []
        self._bandit = bandit or Thompson()
        self._objective = objective or Regression()
        self._probes = probes
        self._right_share = right_share
        self._edits_per_probe = edits_per_probe if model.task.name == "tagging" else 1
        self._searched = self._training[:max_searched]
        self._trials: list[Trial] = []
        self._tried: set[tuple[int, int]] = set()
        self._out_of_candidates = False

    def _begin(self) -> Metrics:
        metrics = super()._begin()
        self._prepare()
        return metrics

    def _learn(self, epoch: int) -> Metrics:
        self.model.editing.fill_(True)
        if epoch == 0:
            return {"leader": self._race()}
        rng = np.random.default_rng([self._seed, epoch])
        known = len(self._trials)
        with Tqdm.tqdm(total=len(self._searched), desc=f"epoch {epoch}", unit="text") as bar:
            for rows in chunked(range(len(self._searched)), max(len(self._searched) // 8, 16)):
                self._search(rows, rng, K["mix"] if epoch == 1 else 0.0)
                bar.update(len(rows))
        offered = sum(len(menu.candidates) for menu in self._menus)
        self._out_of_candidates = len(self._tried) == offered
        if self._trials:
            self._fit_scorer()
        gains = np.array([trial.gain for trial in self._trials[known:]] or [0.0])
        return {
            "trials": len(self._trials),
            "candidates_per_text": offered / max(len(self._searched), 1),
            "zero_gain_rate": float((gains == 0).mean()),
        }

    def _prepare(self) -> None:
        """Ask for the unedited texts, then fit the local model and the proposers."""
        policy = self.model
        # On a small budget, leave at least two more queries for each text that is sent.
        self._searched = self._searched[: self._allowance() // 3]
        if not self._searched:
            self._out_of_queries = True
            return
        answers = self._within_budget([Rewrite(example.text) for example in self._searched])
        words = [word for example in self._source_text for word in example.words]
        policy.source.fit(words or whole_words(next(iter(policy.encoders.values())).transformer))

        labelled = [*self._training, *self._development]
        unasked = [None] * (len(self._training) - len(answers))
        inputs = self._opinion_inputs(labelled)
        said = [*answers, *unasked, *self._raw_development]
        policy.opinion.fit(inputs, labelled, said, self._folds(labelled))
        del inputs

        material = Material(
            self._task,
            policy.opinion.labels,
            self._training,
            list(zip(self._searched, answers, strict=True)),
            self._source_text,
            policy.source,
            policy.encoders,
            lambda texts: self._within_budget([Rewrite(text) for text in texts]),
        )
        for proposer in policy.proposers:
            proposer.fit(material)

    def _race(self) -> Optional[str]:
        """Choose the kind of edit that the policy starts from, by successive halving.

        Edits help each other: one capital in a lower-case text does less than all of them. A search
        of single edits can miss that, so each kind is first tried with all its likely edits at once.
        """
        runners: list[Optional[str]] = [None, *(one.kind for one in self.model.proposers)]
        size = min(len(self._searched), _RACE_TEXTS)
        for texts, survivors in ((size // 4, 2), (size, 1)):
            scores = {kind: self._lead(kind, range(texts)) for kind in runners}
            runners = sorted(runners, key=lambda kind: -scores[kind])[:survivors]
        self.model.scorer.follow(runners[0])
        return runners[0]

    def _lead(self, kind: Optional[str], rows: Sequence[int]) -> float:
        self.model.scorer.follow(kind)
        answers = self._try_policy({row: self.model.choose(self._menus[row]) for row in rows})
        r= score(self._task, [self._searched[row] for row in rows], answers)["f1"]
        if K.get("v"): print("R ", kind, len(rows), round(r,3))
        return r

    def _try_policy(self, chosen: dict[int, list[int]]) -> list[Answer]:
        """The answers to these rewrites. Each is remembered beside the unedited text's."""
        raw = self._answers([(row, []) for row in chosen])
        answers = self._answers(list(chosen.items()))
        for row, before, after in zip(chosen, raw, answers, strict=True):
            self._remember(row, [], before, chosen[row], after, weight=1.0)
        return answers

    def _opinion_inputs(self, examples: Sequence[Example]) -> torch.Tensor:
        rows = []
        for chunk in Tqdm.tqdm(list(chunked(examples, _CHUNK)), desc="encoding"):
            encoded = self.model.encode(chunk, remember=True)
            rows.append(torch.cat(list(map(self.model.opinion_inputs, chunk, encoded))))
        return torch.cat(rows)

    def _search(self, rows: Sequence[int], rng: np.random.Generator, unedited: float) -> None:
        """Score the policy's own rewrite of each text, then probe around that rewrite."""
        menus = self._menus
        chosen = {row: [] if rng.random() < unedited else self.model.choose(menus[row]) for row in rows}
        probes = []
        for row, answer in zip(rows, self._try_policy(chosen), strict=True):
            right = self._task.is_right(menus[row].example, answer)
            chance = self._right_share if right else 1.0
            if answer.error is None and rng.random() < chance:
                for _ in range(self._probes):
                    if (probe := self._probe(row, chosen[row], rng)) is not None:
                        probes.append((row, probe, answer, 1 / chance))
        answers = self._answers([(row, probe) for row, probe, _, _ in probes])
        for (row, probe, before, weight), after in zip(probes, answers, strict=True):
            self._remember(row, chosen[row], before, probe, after, weight)

    def _probe(self, row: int, chosen: list[int], rng: np.random.Generator) -> Optional[list[int]]:
        """`chosen` with a few untried candidates switched on or off, if any is left."""
        candidates = self._menus[row].candidates
        if not K["rem"]: self._tried.update((row, index) for index in chosen)
        untried = [index for index in range(len(candidates)) if (row, index) not in self._tried]
        mean, error = posterior(self.model.evidence, [candidates[index] for index in untried])
        added: list[int] = []
        for position in np.argsort(-self._bandit.priorities(mean, error, rng)):
            one = candidates[untried[position]]
            if not any(one.overlaps(candidates[other], SPACING) for other in added):
                added.append(untried[position])
                if len(added) == self._edits_per_probe:
                    break
        self._tried.update((row, index) for index in added)
        kept = [i for i in chosen if not any(candidates[i].overlaps(candidates[j]) for j in added)]
        return [i for i in added if i not in chosen] + kept if added else None

    def _answers(self, choices: Sequence[tuple[int, list[int]]]) -> list[Answer]:
        menus = self._menus
        return self._within_budget(
            [Rewrite(menus[row].example.text, menus[row].edits(some)) for row, some in choices]
        )

    def _within_budget(self, rewrites: Sequence[Rewrite]) -> list[Answer]:
        """Repeated texts are free, so send what surely fits, and then look again."""
        answers: list[Answer] = []
        while len(answers) < len(rewrites):
            room = self._allowance() - len(self._development)  # The rules need a pass too.
            if room <= 0:
                self._out_of_queries = True
                return answers + [OVER_BUDGET] * (len(rewrites) - len(answers))
            answers += self._ask(rewrites[len(answers) : len(answers) + room])
        return answers

    def _remember(
        self, row: int, before: list[int], old: Answer, after: list[int], new: Answer, weight: float
    ) -> None:
        if old.error is not None or new.error is not None:
            return
        menu = self._menus[row]
        changes = np.subtract(*(self._task.credit(menu.example, one) for one in (new, old)))
        for added, removed, gain in credit(menu.candidates, before, after, changes.tolist()):
            if (row, added, removed, gain) in self._seen:
                continue
            self._seen.add((row, added, removed, gain))
            trial = Trial(row, added, removed, gain, weight)
            self._trials.append(trial)
            if trial.alone is not None:
                one = menu.candidates[trial.alone]
                for arm in (*word_arms(one), shape_arm(one)):
                    self.model.evidence.add(arm, menu.fold, trial.worth, weight)

    @cached_property
    def _seen(self) -> set[tuple[Any, ...]]:
        return {astuple(trial)[:4] for trial in self._trials}

    def _fit_scorer(self) -> None:
        menus, scorer = self._menus, self.model.scorer
        inputs = torch.from_numpy(np.vstack([self.model.scorer_inputs(menu) for menu in menus]))
        kinds = torch.from_numpy(np.vstack([menu.kinds for menu in menus]))
        starts = np.cumsum([0, *(len(menu.candidates) for menu in menus)])
        members = [
            [(starts[one.text] + index, sign) for sign, side in ((1, one.added), (-1, one.removed)) for index in side]
            for one in self._trials
        ]
        device = self.cuda_device
        gains = torch.tensor(
            [one.gain - _EDIT_COST * (len(one.added) - len(one.removed)) for one in self._trials],
            device=device,
        )
        # A gain that several edits share says less about each.
        sizes = torch.tensor(list(map(len, members)))
        weights = (torch.tensor([one.weight for one in self._trials]) / sizes).to(device)

        def loss(batch: torch.Tensor) -> torch.Tensor:
            rows, signs = torch.tensor([pair for i in batch.tolist() for pair in members[i]]).T
            owners = torch.arange(len(batch)).repeat_interleave(sizes[batch]).to(device)
            scores = scorer(inputs[rows], kinds[rows]) * signs.to(device)
            preferences = scores.new_zeros(len(batch)).index_add(0, owners, scores)
            return (weights[batch] * self._objective.loss(preferences, gains[batch])).mean()

        scorer.restart(inputs)
        minimise(scorer, loss, torch.arange(len(members)), K["ep"], 256, K["lr"], K["wd"])

    def _folds(self, examples: Sequence[Example]) -> list[int]:
        return [self._fold_of[example.text] for example in examples]

    @cached_property
    def _fold_of(self) -> dict[str, int]:
        labelled = [*self._training, *self._development]
        return {example.text: index % FOLDS for index, example in enumerate(labelled)}

    def _cross_fitted(self, examples: Sequence[Example]) -> list[Menu]:
        chunks = chunked(examples, _CHUNK)
        return [menu for some in chunks for menu in self.model.menus(some, True, self._folds(some))]

    @cached_property
    def _menus(self) -> list[Menu]:
        return self._cross_fitted(self._searched)

    @cached_property
    def _development_menus(self) -> list[Menu]:
        return self._cross_fitted(self._development)

    def _rewrite_development(self) -> list[Rewrite]:
        if not self.model.editing:
            return super()._rewrite_development()
        menus = self._development_menus
        return [Rewrite(menu.example.text, menu.edits(self.model.choose(menu))) for menu in menus]

    def _stop_reason(self) -> Optional[str]:
        return super()._stop_reason() or ("the candidates ran out" if self._out_of_candidates else None)

    def _conclude(self) -> Metrics:
        """Write the rules, if development data confirms them, and score the local model."""
        protection, metrics = self.model.protection, {}
        rules = Rules(distil(self._menus, self._trials) if self._trials else [], protection)
        if rules.rules:
            judged = self._judge([rules.rewrite(example.text) for example in self._development])
            metrics["validation_rules_f1"] = judged["f1"]
            if judged["f1"] <= judged["service_f1"]:
                rules = Rules([], protection)
        rules.save(self._folder / "rules.json")
        if self._searched:
            local = [menu.local for menu in self._development_menus]
            metrics["validation_local_f1"] = score(self._task, self._development, local)["f1"]
        return {**metrics, "rules": len(rules.rules)}

    def test(self, examples: Sequence[Example]) -> Metrics:
        metrics = super().test(examples)
        if self._searched:
            local = [menu.local for some in chunked(examples, _CHUNK) for menu in self.model.menus(some, True)]
            scores = score(self._task, examples, local)
            metrics |= {f"test_local_{name}": value for name, value in scores.items()}
        return metrics

    def _state(self) -> dict[str, Any]:
        return {
            **super()._state(),
            "searched": len(self._searched),
            "trials": [astuple(trial) for trial in self._trials],
            "tried": sorted(self._tried),
            "out_of_candidates": self._out_of_candidates,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._searched = self._searched[: state["searched"]]
        self._trials = [Trial(*fields) for fields in state["trials"]]
        self._tried = set(state["tried"])
        self._out_of_candidates = state["out_of_candidates"]
