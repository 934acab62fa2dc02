"""Which of a few words fits a place best, as a masked language model reads its sentence."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from more_itertools import flatten

from wsub_allennlp.modules.transformer import FrozenTransformer


@contextmanager
def scoring_only(model: Any, ids: Sequence[int]) -> Iterator[None]:
    """Meanwhile the model's logits are those of these pieces. The whole vocabulary's are slow."""
    output = model.get_output_embeddings()
    whole = output.weight, output.bias
    output.weight, output.bias = (torch.nn.Parameter(one[list(ids)], False) for one in whole)
    try:
        yield
    finally:
        output.weight, output.bias = whole


class MaskedWords(torch.nn.Module):
    def __init__(self, model_name: str) -> None:
        super().__init__()
        self.transformer = FrozenTransformer(model_name, transformers.AutoModelForMaskedLM)

    def forward(
        self, words: Sequence[str], options: Mapping[int, Sequence[str]]
    ) -> dict[int, list[float]]:
        """The logit of each option for the word at each index.

        All those words are masked in one pass. One is left out unless each option is one piece.
        """
        transformer, tokenizer = self.transformer, self.transformer.tokenizer
        asked = {}
        for index, some in options.items():
            encoded = tokenizer(
                [[one] for one in some], is_split_into_words=True, add_special_tokens=False
            )
            if all(len(ids) == 1 for ids in encoded["input_ids"]):
                asked[index] = [*flatten(encoded["input_ids"])]
        if not asked:
            return {}
        windows = transformer.windows([list(words)])
        sequences, places = windows["input_ids"], []
        for window, ids in enumerate(sequences):
            places.append({n: i for n, i in enumerate(windows.word_ids(window)) if i in asked})
            for place in places[-1]:
                ids[place] = tokenizer.mask_token_id
        columns = {piece: n for n, piece in enumerate(dict.fromkeys(flatten(asked.values())))}
        with scoring_only(transformer.model, list(columns)):
            return {
                index: logits[place, [columns[piece] for piece in asked[index]]].tolist()
                for batch, output in transformer.run(sequences)
                for window, logits in zip(batch, output.logits, strict=True)
                for place, index in places[window].items()
            }
