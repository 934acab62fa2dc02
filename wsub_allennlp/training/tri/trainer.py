"""Algorithm 1 of the suggestion-mining paper, for any members, and with a service as a voter."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, Optional

import numpy as np
from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.training import Trainer
from more_itertools import consume
from transformers import set_seed

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.folds import assign_folds
from wsub_allennlp.core.progress import stages, tracked
from wsub_allennlp.core.spaces import Scores
from wsub_allennlp.core.values import Example
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.ensemble import Ensemble
from wsub_allennlp.models.members.base import TrainingSet, read_ahead
from wsub_allennlp.runtime.systems import System
from wsub_allennlp.training.loop import Loop, Metrics, Progress, packed, unpacked
from wsub_allennlp.training.splits import Text, labelled_examples, retokenized, write_answers
from wsub_allennlp.training.tri.decision_tuning import DecisionTuning
from wsub_allennlp.training.tri.pseudo_labels import PseudoLabeller, Round, shares
from wsub_allennlp.training.tri.service_voter import ServiceVoter
from wsub_allennlp.training.tri.votes import Votes
from wsub_allennlp.training.tri.workload import Workload

logger = logging.getLogger(__name__)

_CHOSEN, _MEMBER = "chosen.th", "member_{}_{}.th"


@Trainer.register("wsub_tri_training")
class TriTrainer(Loop):
    """Round 0 learns from the labels alone, so no later round is kept unless it does better.

    # Parameters

    bootstrap : In round 0 each voter learns the texts that its own bootstrap sample holds.
    voter : A service that votes on the unlabelled text. The archive never calls it.
    target : How development data is scored, and whether thresholds are fitted to it.
    finally_learn_development : The rounds that were kept are run again, with development data too.
    development_weight : How many times each development example is then learned.
    retune : Whether a fine-tuned member, which is slow, learns in every round. If not, it learns
        from the labels alone, and the others learn from it.
    finally_retune : It does learn in the last round that has the development data.
    folds : Before that, they are run without each of so many folds of the training data, which then
        has `held_out` scores too.
    keep_every_round : The development data picks no round, so its score is unbiased.
    paid : Loads what the voter asks, such as a service behind learned rewriting, whose models are
        freed after the vote. It is no option of a config.
    learned : The weights of the first members, if they have learned the training and development
        data already. The final rounds start from these. It is no option of a config either.
    """

    model: Ensemble

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        validation_data_loader: Optional[DataLoader] = None,
        unlabelled: Optional[Text] = None,
        teaching: Optional[PseudoLabeller] = None,
        voter: Optional[ServiceVoter] = None,
        target: Optional[DecisionTuning] = None,
        bootstrap: bool = True,
        finally_learn_development: bool = False,
        development_weight: int = 1,
        retune: bool = True,
        finally_retune: bool = False,
        folds: int = 0,
        keep_every_round: bool = False,
        num_rounds: int = 5,
        patience: Optional[int] = 1,
        cuda_device: int = -1,
        validation_metric: str = "f1",
        paid: Optional[Callable[[], System]] = None,
        learned: Any = (),
    ) -> None:
        if not isinstance(model, Ensemble):
            raise InputError('the trainer wsub_tri_training needs a model of type "wsub_ensemble"')
        super().__init__(
            model, serialization_dir, num_rounds, patience, cuda_device, validation_metric
        )
        self.data_loader = data_loader
        task = model.task
        self._training = retokenized(labelled_examples(data_loader, task, "train_data_path"))
        self._scored = labelled_examples(validation_data_loader, task, "validation_data_path")
        self._development = retokenized(self._scored)
        self._unlabelled = unlabelled.distinct() if unlabelled else []
        self._teaching = teaching or PseudoLabeller()
        self._voter, self._paid, self._learned = voter, paid, learned
        self._development_weight, self._retune = development_weight, retune
        self._folds = folds
        self._votes = Votes(model, self._unlabelled, voter)
        self._work = Workload(
            model.members,
            self._training,
            self._development,
            self._unlabelled,
            retune,
            finally_retune,
        )
        self._target = target or DecisionTuning()
        self._bootstrap, self._keep_every_round = bootstrap, keep_every_round
        self._learn_development = finally_learn_development
        self._target.check(model.space, self._development, bool(self._unlabelled))
        if finally_learn_development and self._target.thresholds:
            raise InputError("Thresholds need development data that the members have not learned.")
        if num_rounds:
            if not self._unlabelled:
                raise InputError("Set trainer.unlabelled, or trainer.num_rounds to 0.")
            self._teaching.check(model.voters, voter is not None)
        self._balance: Optional[dict[str, float]] = None
        #: The best round's scores for the development data, before it learned any of that.
        self.held_out: list[Scores] = []
        #: With `folds`, the same for the training data.
        self.training_held_out: list[Scores] = []
        #: The joint vote on the unlabelled text, before and after development data is learned.
        self.lessons: list[list[Scores]] = []
        #: The same from round 0, before the members taught each other.
        self.first_lessons: list[list[Scores]] = []
        #: Set these before training.
        self.test_examples: Sequence[Example] = ()

    def train(self) -> Metrics:
        # The final round overwrites the best weights, which a recovered run needs again.
        if (self._folder / _CHOSEN).exists():
            self._save("best.th", self._load(_CHOSEN))
        last = self._num_epochs
        again = self._work.finishing(last, self._folds, len(self._learned))
        costs = self._work.beginning(last, asking=bool(self._voter))
        with stages(*costs, sum(again) * self._learn_development) as next_stage:
            if self._voter and self._num_epochs:
                self._voter.ask(self.model.space, self._unlabelled, self._folder, self._paid)
                gc.collect()  # Models hold cycles, and the members need their memory.
            next_stage()
            if self._num_epochs:
                read_ahead(self.model.members, self._work.texts)
            next_stage()
            metrics = super().train()
            self._votes.forget(retuned=self._retune)
            self.held_out = self._record("development", self._scored)
            if self._learn_development:
                self._save(_CHOSEN, self.model.state_dict())
                self.lessons = [self._votes.lesson()]
                next_stage()
                with stages(*again) as next_part:
                    self._cross_validate(metrics["best_epoch"])
                    next_part()
                    self._final_rounds(metrics["best_epoch"])
        if self._balance:
            metrics["target_balance"] = self._balance
        return metrics | (self._voter.spending if self._voter else {})

    def test(self) -> Metrics:
        examples = self.test_examples
        answers = list(map(self.model.space.answer, self._record("test", examples)))
        scores = score(self.model.task, examples, answers, self._target.positive)
        return {f"test_{name}": value for name, value in scores.items()}

    def _learn(self, epoch: int) -> Metrics:
        if epoch:
            training_sets = self._teach(epoch, self._training, warm=True)
        else:
            with stages(*self._work.costs(0, warm=False)) as next_stage:
                self._fit(0, training_sets := self._bootstrapped(), warm=False)
                next_stage()
                self.first_lessons = [self._votes.lesson()] if self._learn_development else []
            self._balance = self._target.balance(self.model, self._development, self._unlabelled)
        self._target.fit_thresholds(self.model, self._development, self._balance)
        return {"pseudo_labels": [len(training_set.pseudo) for training_set in training_sets]}

    def _replaces(self, metrics: Metrics, best: Metrics) -> bool:
        return self._keep_every_round or super()._replaces(metrics, best)

    def _bootstrapped(self) -> list[TrainingSet]:
        labelled, voters = self._training, self.model.voters
        if not self._bootstrap or voters == 1:
            return [TrainingSet(labelled)] * voters
        draws = np.random.default_rng(self._seed).integers(
            len(labelled), size=(voters, len(labelled))
        )
        return [TrainingSet([labelled[row] for row in np.unique(rows)]) for rows in draws]

    def _teach(self, round_: int, labelled: Sequence[Example], warm: bool) -> list[TrainingSet]:
        with stages(self._votes.cost, self._work.costs(round_, warm)[0]) as next_stage:
            training_sets = self._taught(labelled)
            next_stage()
            self._fit(round_, training_sets, warm)
        return training_sets

    def _taught(self, labelled: Sequence[Example]) -> list[TrainingSet]:
        model, wanted = self.model, self._balance or shares(self._development)
        return self._teaching.training_sets(
            Round(
                model.space,
                labelled,
                self._unlabelled,
                self._votes.each(),
                model.voters,
                wanted,  # type: ignore[arg-type]
                model.weights.cpu().numpy(),
                self._votes.joint,
                self._votes.vectors,
            )
        )

    def _fit(self, round_: int, training_sets: Sequence[TrainingSet], warm: bool) -> None:
        """Each member is seeded and saved by itself, so that a round can be recovered."""
        self._votes.forget(retuned=self._retune or not warm)
        learners = self._work.learners(warm).items()
        costs = [member.learning_cost(training_sets[0].examples) for _, member in learners]
        for index, member in tracked([*learners], costs):
            name = _MEMBER.format(round_, index)
            if (self._folder / name).exists():
                member.load_state_dict(self._load(name))
                continue
            logger.info("Round %d: training member %d.", round_, index)
            set_seed(int(np.random.SeedSequence([self._seed, round_, index]).generate_state(1)[0]))
            member.fit(training_sets[self.model.voters_of(index)], self._development, warm)
            self._save(name, member.state_dict())

    def _epoch_cost(self, epoch: int) -> float:
        return self._work.epoch(epoch)

    def _run_epoch(self, progress: Progress) -> None:
        super()._run_epoch(progress)
        self._forget_members()

    def _forget_members(self) -> None:
        for path in self._folder.glob(_MEMBER.format("*", "*")):
            path.unlink()

    def _validate(self) -> Metrics:
        answers = self.model.answers(self._development)
        return self._target.score(self.model.task, self._scored, answers, self._balance)

    def _afresh(
        self, run: int, training: Iterable[Example], kept: int, learned: Any = ()
    ) -> Iterator[int]:
        """Yields each finished round. The teachers learn the development data from the start."""
        labelled = [*training, *self._development * self._development_weight]
        first = run * (self._num_epochs + 1)
        for index, state in enumerate(learned):
            self._save(_MEMBER.format(first, index), state)
        costs = self._work.afresh(kept, len(learned))
        for round_ in tracked(range(kept + 1), [*map(sum, costs)]):
            with stages(*costs[round_]) as next_stage:
                if round_:
                    self._teach(first + round_, labelled, self._work.is_warm(round_, kept))
                else:
                    self._fit(first, [TrainingSet(labelled)] * self.model.voters, warm=False)
                next_stage()
                yield round_

    def _cross_validate(self, kept: int) -> None:
        if not self._folds:
            return
        folds = assign_folds(self._training, self._folds, self._seed)
        found: dict[int, Scores] = {}
        for fold in tracked(np.unique(folds).tolist()):
            consume(self._afresh(2 + fold, compress(self._training, folds != fold), kept))
            rows = np.flatnonzero(folds == fold).tolist()
            scores = self.model.scores([self._training[row] for row in rows])
            found |= dict(zip(rows, scores, strict=True))
        self.training_held_out = [found[row] for row in sorted(found)]

    def _final_rounds(self, kept: int) -> None:
        for round_ in self._afresh(1, self._training, kept, self._learned):
            if round_ == 0:
                self.first_lessons.append(self._votes.lesson())
            if round_ == kept:
                self.lessons.append(self._votes.lesson())
        self._save("best.th", self.model.state_dict())
        self._forget_members()

    def _record(self, split: str, examples: Sequence[Example]) -> list[Scores]:
        """The model's scores for a split. Its answers are written beside the metrics."""
        scores = self.model.scores(retokenized(examples))
        answers = list(map(self.model.space.answer, scores))
        write_answers(self._folder / f"{split}.jsonl", examples, answers)
        return scores

    def _state(self) -> dict[str, Any]:
        return {"balance": self._balance, "first_lessons": [*map(packed, self.first_lessons)]}

    def _restore(self, state: dict[str, Any]) -> None:
        self._balance = state["balance"]
        self.first_lessons = [*map(unpacked, state.get("first_lessons", ()))]
