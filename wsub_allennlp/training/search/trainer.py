"""The query-efficient learner: try single edits, remember every answer, train on the memory."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Optional

import numpy as np
from allennlp.common import Tqdm
from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.training import Trainer
from more_itertools import chunked

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.folds import assign_folds
from wsub_allennlp.core.progress import stages
from wsub_allennlp.core.rules import Rules
from wsub_allennlp.core.tasks import PREDICTION_COST
from wsub_allennlp.core.values import Answer
from wsub_allennlp.evaluation.paired import Paired
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.candidates import FOLDS, CandidatePolicy, CandidateSet
from wsub_allennlp.services import OVER_BUDGET
from wsub_allennlp.services.allowance import Allowance
from wsub_allennlp.training.loop import Metrics
from wsub_allennlp.training.search.bandits import Bandit, Thompson
from wsub_allennlp.training.search.memory import Memory
from wsub_allennlp.training.search.objectives import Objective, Regression, fit_scorer
from wsub_allennlp.training.search.preparation import fit_opinion, fit_proposers, fit_source
from wsub_allennlp.training.search.rule_extraction import distil
from wsub_allennlp.training.splits import Text
from wsub_allennlp.training.substitution import SubstitutionTrainer, require_positive

_RACE_TEXTS = 240
_TRIAL_TEXTS = 40  # Those on which one kind of edit is left out, of all that it changes.
_FRUITLESS_TRIALS, _NOTICEABLE = 120, 0.3


@Trainer.register("wsub_search")
class SearchTrainer(SubstitutionTrainer):
    """Trains a `wsub_candidates` policy.

    Epoch 0 chooses a starting policy. Each later one searches around the policy, then refits it.

    # Parameters

    source : Unlabelled text like that which the service was trained on.
    unlabelled : More text like the training data, in which a word can prove common.
    right_share : The share of the texts that the service gets right that are probed, to price the
        harm of an edit. All the others are.
    edits_per_probe : Edits tried in one query when tagging. A class label can credit only one.
    max_searched : The training texts that are ever sent. The local model learns from all.
    """

    model: CandidatePolicy
    passes = 2  # The rules need one too.
    beginning_cost = 1.0

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        validation_data_loader: Optional[DataLoader] = None,
        source: Optional[Text] = None,
        unlabelled: Optional[Text] = None,
        bandit: Optional[Bandit] = None,
        objective: Optional[Objective] = None,
        right_share: float = 0.5,
        edits_per_probe: int = 6,
        max_searched: int = 4000,
        num_epochs: int = 3,
        patience: Optional[int] = None,
        queries_per_example: Optional[float] = 10,
        evidence: float = 1.0,
        cuda_device: int = -1,
        ledger: Optional[str] = None,
        validation_metric: str = "f1",
        allowance: Optional[Allowance] = None,
    ) -> None:
        if not isinstance(model, CandidatePolicy):
            raise InputError('the trainer wsub_search needs a model of type "wsub_candidates"')
        require_positive(edits_per_probe=edits_per_probe, max_searched=max_searched)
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
            ledger=ledger,
            validation_metric=validation_metric,
            allowance=allowance,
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
        self._labelled = [*self._training, *self._development]
        folds = assign_folds(self._labelled, FOLDS, self._seed).tolist()
        self._folds = {one.text: fold for one, fold in zip(self._labelled, folds, strict=True)}
        self._searched = self._training[:max_searched]
        self._source_text = source.examples if source else []
        self._unlabelled = unlabelled.examples if unlabelled else []
        self._bandit = bandit or Thompson()
        self._objective = objective or Regression()
        self._right_share = right_share
        self._edits_per_probe = edits_per_probe if model.task.name == "tagging" else 1
        self._memory = Memory(model)
        self._out_of_candidates = False
        self._probe_gains: list[float] = []
        #: The kept policy's cross-fitted rewrites of the development texts; and of the searched
        #: ones, if it is the starting policy, which took only its kinds of edit from them.
        self.held_out: dict[str, Rewrite] = {}

    def _begin(self) -> Metrics:
        """Ask for the unedited texts, then fit the local model and the proposers."""
        fit_source(self.model, self._source_text)
        for proposer in self.model.proposers:
            proposer.check(has_source_text=bool(self._source_text))
        metrics = super()._begin()
        # On a small budget, leave several more queries for each text that is sent.
        self._searched = self._searched[: self._room() // (1 if self.model.keeps_meaning else 5)]
        if not self._searched:
            self._out_of_queries = True
            return metrics
        answers = self._send([Rewrite(example.text) for example in self._searched])
        unasked = [None] * (len(self._training) - len(answers))
        said = [*answers, *unasked, *self._raw_development]
        with stages(1, 1) as next_stage:
            fit_opinion(self.model, self._labelled, said, self._folds)
            next_stage()
            fit_proposers(
                self.model,
                self._training,
                list(zip(self._searched, answers, strict=True)),
                self._source_text,
                self._unlabelled,
                ask=lambda texts: self._send([Rewrite(text) for text in texts]),
            )
        return metrics

    def _learn(self, epoch: int) -> Metrics:
        self.model.editing.fill_(True)
        if epoch == 0:
            leaders = self._together() if self.model.keeps_meaning else self._race()
            self.model.scorer.follow(leaders)
            return {"leaders": leaders}
        rng = np.random.default_rng([self._seed, epoch])
        known, size = len(self._memory.trials), len(self._searched)
        # The bandit hears each batch's answers before it picks for the next.
        for rows in Tqdm.tqdm(
            list(chunked(range(size), max(size // 8, 16))), desc=f"epoch {epoch}"
        ):
            chosen, answers = self._try_policy(rows)
            if not self._is_fruitless(self._probe_gains[-_FRUITLESS_TRIALS:]):
                self._probe_around(chosen, answers, rng)
        # Fitted to probes that found nothing, the policy would only lose what edits do together.
        if (trials := self._memory.trials) and not self._is_fruitless(self._probe_gains):
            fit_scorer(self.model, self._candidate_sets, trials, self._objective)
        offered = sum(len(candidate_set.candidates) for candidate_set in self._candidate_sets)
        self._out_of_candidates = len(self._memory.probed) == offered
        return {
            "trials": len(trials),
            "candidates_per_text": offered / size,
            "zero_gain_rate": float(np.mean([one.gain == 0 for one in trials[known:]] or [True])),
        }

    def _race(self) -> list[str]:
        """Choose the kind of edit that the policy starts from, in a heat and a final.

        Edits help each other: one capital in a lower-case text does less than its share of all of
        them. A search of single edits can miss that, so each kind first makes all its likely edits.
        """

        def gains(kind: str, texts: int) -> Paired:
            self.model.scorer.follow([kind])
            raw = self._answers({row: [] for row in range(texts)})
            return self._paired(self._searched[:texts], raw, self._try_policy(range(texts))[1])

        size = min(len(self._searched), _RACE_TEXTS)
        # A few texts can make a bold kind look bad, so the heat goes by what each might gain.
        heats = {one.kind: gains(one.kind, max(size // 4, 1)) for one in self.model.proposers}
        hopes = {kind: heat.gain + 1.645 * heat.standard_error for kind, heat in heats.items()}
        finalists = sorted(hopes, key=hopes.__getitem__, reverse=True)[:2]
        results = {None: 0.0} | {kind: gains(kind, size).gain for kind in finalists}
        return [*filter(None, [max(results, key=results.__getitem__)])]

    def _together(self) -> list[str]:
        """Edits that keep the meaning complement each other, so all kinds start together.

        Each is then left out, and stays out unless it is missed: a rough one, by more than a
        standard error. Only changed texts cost a query.
        """

        def is_missed(fewer: list[str], more: list[str], errors: float) -> bool:
            options = []
            for kinds in (fewer, more):
                self.model.scorer.follow(kinds)
                options.append(list(map(self.model.choose, self._candidate_sets)))
            pairs = enumerate(zip(*options, strict=True))
            rows = [row for row, (one, other) in pairs if sorted(one) != sorted(other)]
            rows = rows[:_TRIAL_TEXTS]
            before, after = (self._answers({row: some[row] for row in rows}) for some in options)
            gains = []
            for row, old, new in zip(rows, before, after, strict=True):
                if old.error is None and new.error is None:
                    sides = (options[0][row], old), (options[1][row], new)
                    self._memory.compare(row, self._candidate_sets[row], *sides, 1.0)
                    gains.append(self._worth(row, new) - self._worth(row, old))
            return sum(gains) > errors * math.hypot(*gains)

        kinds = [one.kind for one in self.model.proposers]
        for proposer in reversed(self.model.proposers):
            others = [kind for kind in kinds if kind != proposer.kind]
            if not is_missed(others, kinds, proposer.is_rough):
                kinds = others
        return kinds

    def _worth(self, row: int, answer: Answer) -> float:
        example, task = self._searched[row], self._task
        if self._metric != "span_f1":
            return sum(task.credit(example, answer))
        given = task.items(example, answer)
        return len(given & task.items(example, example)) - PREDICTION_COST * len(given)

    def _is_fruitless(self, gains: Sequence[float]) -> bool:
        """Whether these probes mended next to nothing, or less than they broke of a start."""
        mended, broken = (sum(sign * one > _NOTICEABLE for one in gains) for sign in (1, -1))
        needed = max(broken if self.model.scorer.leading.any() else 0, 2)
        return self.model.keeps_meaning and len(gains) >= _FRUITLESS_TRIALS and mended < needed

    def _probe_around(
        self, chosen: Mapping[int, list[int]], answers: Sequence[Answer], rng: np.random.Generator
    ) -> None:
        probes, starts = {}, {}
        for row, answer in zip(chosen, answers, strict=True):
            chance = self._right_share if self._task.is_right(self._searched[row], answer) else 1.0
            wanted = answer.error is None and rng.random() < chance
            if wanted and (probe := self._probe(row, chosen[row], rng)) is not None:
                probes[row], starts[row] = probe, ((chosen[row], answer), 1 / chance)
        for row, answer in zip(probes, self._answers(probes), strict=True):
            before, weight = starts[row]
            self._probe_gains += self._memory.compare(
                row, self._candidate_sets[row], before, (probes[row], answer), weight
            )

    def _try_policy(self, rows: Sequence[int]) -> tuple[dict[int, list[int]], list[Answer]]:
        """The policy's choices and their answers, each remembered beside the unedited text's."""
        chosen = {row: self.model.choose(self._candidate_sets[row]) for row in rows}
        raw, answers = self._answers({row: [] for row in rows}), self._answers(chosen)
        for row, before, after in zip(rows, raw, answers, strict=True):
            self._memory.compare(
                row, self._candidate_sets[row], ([], before), (chosen[row], after), 1.0
            )
        return chosen, answers

    def _probe(self, row: int, chosen: list[int], rng: np.random.Generator) -> Optional[list[int]]:
        """`chosen` with a few unprobed candidates switched on or off, if any is left."""
        candidates, probed = self._candidate_sets[row].candidates, self._memory.probed
        left = [index for index in range(len(candidates)) if (row, index) not in probed]
        if not left:
            return None
        options = [candidates[index] for index in left]
        picks = self._bandit.pick(self.model.evidence, options, self._edits_per_probe, rng)
        probed.update((row, left[pick]) for pick in picks)
        kept = [i for i in chosen if not any(candidates[i].overlaps(options[p]) for p in picks)]
        return kept + [left[pick] for pick in picks if left[pick] not in chosen]

    def _answers(self, chosen: Mapping[int, list[int]]) -> list[Answer]:
        return self._send([self._candidate_sets[row].rewrite(some) for row, some in chosen.items()])

    def _send(self, rewrites: Sequence[Rewrite]) -> list[Answer]:
        """Repeated texts are free, so send what surely fits the budget, and then look again."""
        answers: list[Answer] = []
        while len(answers) < len(rewrites):
            if not (room := self._room()):
                self._out_of_queries = True
                return answers + [OVER_BUDGET] * (len(rewrites) - len(answers))
            answers += self._ask(rewrites[len(answers) : len(answers) + room])
        return answers

    @cached_property
    def _candidate_sets(self) -> list[CandidateSet]:
        return self.model.candidate_sets(self._searched, self._folds)

    @cached_property
    def _development_sets(self) -> list[CandidateSet]:
        return self.model.candidate_sets(self._development, self._folds)

    def _rewrite_development(self) -> list[Rewrite]:
        if not self.model.editing:
            return super()._rewrite_development()
        return [
            candidate_set.rewrite(self.model.choose(candidate_set))
            for candidate_set in self._development_sets
        ]

    def _stop_reason(self) -> Optional[str]:
        if self._is_fruitless(self._probe_gains[-_FRUITLESS_TRIALS:]):
            return "more queries were unlikely to help"
        done = "the candidates ran out" if self._out_of_candidates else None
        return super()._stop_reason() or done

    def _conclude(self) -> Metrics:
        """Write the rules, if development data confirms them, and score the local model."""
        protection, trials, metrics = self.model.protection, self._memory.trials, {}
        rules = Rules(distil(self._candidate_sets, trials) if trials else [], protection)
        if rules.rules:
            judged = self._judge([rules.rewrite(example.text) for example in self._development])
            metrics["validation_rules_f1"] = judged["f1"]
            if judged[self._metric] <= judged[f"service_{self._metric}"]:
                rules = Rules([], protection)
        rules.save(self._folder / "rules.json")
        if self._searched:
            metrics["validation_local_f1"] = self._score_local(self._development_sets)["f1"]
        rewrites = self._rewrite_development()
        if self.model.editing and self.model.scorer.is_unlearned:
            rewrites += [one.rewrite(self.model.choose(one)) for one in self._candidate_sets]
        self.held_out = {one.text: one for one in rewrites}
        return {**metrics, "rules": len(rules.rules)}

    def test(self) -> Metrics:
        examples = self.test_examples
        local = self._score_local(self.model.candidate_sets(examples)) if self._searched else {}
        return super().test() | {f"test_local_{name}": local[name] for name in local}

    def _score_local(self, candidate_sets: Sequence[CandidateSet]) -> Metrics:
        return score(
            self._task,
            [candidate_set.example for candidate_set in candidate_sets],
            [candidate_set.local for candidate_set in candidate_sets],
        )

    def _state(self) -> dict[str, Any]:
        return {
            **super()._state(),
            "searched": len(self._searched),
            "memory": self._memory.state(),
            "out_of_candidates": self._out_of_candidates,
            "probe_gains": self._probe_gains,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._searched = self._searched[: state["searched"]]
        self._memory.restore(state["memory"])
        self._out_of_candidates = state["out_of_candidates"]
        self._probe_gains = state.get("probe_gains", [])
