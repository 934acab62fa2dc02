"""What a candidate policy learns before the search: source words, its opinion, its proposers."""

from collections.abc import Callable, Mapping, Sequence

import torch
from allennlp.common import Tqdm
from more_itertools import chunked

from wsub_allennlp.core.progress import tracked
from wsub_allennlp.core.values import Answer, Example
from wsub_allennlp.models.candidates import CandidatePolicy
from wsub_allennlp.modules.encoder import TEXTS_AT_ONCE
from wsub_allennlp.modules.proposers.base import ProposerData
from wsub_allennlp.modules.vectors import whole_words


def fit_source(policy: CandidatePolicy, source_text: Sequence[Example]) -> None:
    """Without source text, the first encoder's vocabulary stands in for the service's."""
    words = [word for example in source_text for word in example.words]
    # A vocabulary lists common words before rare ones, and equal counts keep that order.
    policy.source.fit(words or list(whole_words(next(iter(policy.encoders.values())).transformer)))


def fit_opinion(
    policy: CandidatePolicy,
    examples: Sequence[Example],
    answers: Sequence[Answer | None],
    folds: Mapping[str, int],
) -> None:
    sizes = [len(policy.task.gold(example)) for example in examples]
    inputs = torch.empty(sum(sizes), policy.opinion.input_dim, dtype=torch.float16)
    slots = zip(examples, inputs.split(sizes), strict=True)
    for chunk in tracked(Tqdm.tqdm(list(chunked(slots, TEXTS_AT_ONCE)), desc="encoding")):
        encoded = policy.encode([example for example, _ in chunk])
        for (example, slot), features in zip(chunk, encoded, strict=True):
            slot.copy_(policy.opinion_inputs(example, features))
    policy.opinion.fit(inputs, examples, answers, [folds[example.text] for example in examples])


def fit_proposers(
    policy: CandidatePolicy,
    examples: Sequence[Example],
    answered: Sequence[tuple[Example, Answer]],
    source_text: Sequence[Example],
    unlabelled: Sequence[Example],
    ask: Callable[[Sequence[str]], list[Answer]],
) -> None:
    labels = policy.opinion.labels
    data = ProposerData(
        labels, examples, answered, source_text, policy.source, policy.encoders, ask, unlabelled
    )
    for proposer in tracked(Tqdm.tqdm(policy.proposers, desc="proposers")):
        for encoder in policy.encoders.values():
            encoder.transformer.release()  # Make room for the proposer's own model.
        proposer.fit(data)
