"""The paper's sentiment service (section 5.5): a fine-tuned BERT classifier."""

import math
import re
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property
from typing import Any, Dict, List, Optional

import torch
import transformers
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.training.metrics import CategoricalAccuracy

from wsub_allennlp.core.batches import length_batches
from wsub_allennlp.core.values import Example
from wsub_allennlp.modules.packed import can_pack, pack
from wsub_allennlp.modules.transformer import fastest_dtype, mixed_precision, printable


@Model.register("wsub_bert_classifier")
class BertClassifier(Model):
    """Reads a text in windows of `max_length` word pieces, and averages their logits by length.

    Training reads only a text's first `training_windows` windows, if that is set. It leaves the
    embeddings and the lowest `frozen_layers` as they are, if that is set. `dropout` replaces the
    model's own rates; drawing its masks is much of the time that a processor takes.
    """

    default_predictor = "wsub_model"

    def __init__(
        self,
        vocab: Vocabulary,
        model_name: str,
        max_length: int = 512,
        training_windows: Optional[int] = None,
        frozen_layers: Optional[int] = None,
        dropout: Optional[float] = None,
    ) -> None:
        super().__init__(vocab)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            model_name, trust_remote_code=False
        )
        self.bert = transformers.AutoModelForSequenceClassification.from_pretrained(
            model_name,
            num_labels=vocab.get_vocab_size("labels"),
            attn_implementation="eager",
            trust_remote_code=False,
        )
        for name, weights in self.bert.base_model.named_parameters():
            layer = re.search(r"\.layer\.(\d+)\.", name)
            depth = int(layer[1]) if layer else -1 if name.startswith("embeddings.") else math.inf
            weights.requires_grad_(frozen_layers is None or depth >= frozen_layers)
        for module in self.bert.modules():
            if isinstance(module, torch.nn.Dropout) and dropout is not None:
                module.p = dropout
        self._max_length = min(max_length, self.bert.config.max_position_embeddings)
        self._training_windows = training_windows
        self._accuracy = CategoricalAccuracy()

    def forward(
        self, example: List[Example], label: Optional[torch.Tensor] = None
    ) -> Dict[str, Any]:
        logits = self._logits([printable(each.text) for each in example])
        names = [self.vocab.get_token_from_index(i, "labels") for i in logits.argmax(1).tolist()]
        output = {"label": names, "probs": logits.softmax(1)}
        if label is not None:
            output["loss"] = torch.nn.functional.cross_entropy(logits, label)
            self._accuracy(logits, label)
        return output

    def _logits(self, texts: List[str]) -> torch.Tensor:
        encoded = self._tokenizer(
            texts,
            truncation=True,
            max_length=self._max_length,
            return_overflowing_tokens=True,
            split_special_tokens=True,
        )
        owners = encoded["overflow_to_sample_mapping"]
        limit = self._training_windows if self.training else None
        windows = [
            (owner, ids)
            for index, (owner, ids) in enumerate(zip(owners, encoded["input_ids"], strict=True))
            if limit is None or index < limit or owners[index - limit] != owner
        ]
        device = self.bert.device
        totals = torch.zeros(len(texts), self.bert.num_labels, device=device)
        lengths = torch.zeros(len(texts), 1, device=device)
        for batch in length_batches([len(ids) for _, ids in windows]):
            rows = torch.tensor([windows[index][0] for index in batch], device=device)
            padded = self._tokenizer.pad(
                {"input_ids": [windows[index][1] for index in batch]}, return_tensors="pt"
            ).to(device)
            with mixed_precision(device) if self.training else nullcontext():
                logits = (self.bert if self.training else self._packed)(**padded).logits
            length = padded["attention_mask"].sum(1, keepdim=True).float()
            totals = totals.index_add(0, rows, logits.float() * length)
            lengths = lengths.index_add(0, rows, length)
        return totals / lengths

    @cached_property
    def _packed(self) -> Any:
        """A copy for inference: faster, and a text's answer does not depend on its batch."""
        if not can_pack(self.bert.config):
            return self.bert
        packed = deepcopy(self.bert).requires_grad_(False)
        pack(packed, fastest_dtype(packed.device))
        return packed.eval()

    def train(self, mode: bool = True) -> BertClassifier:
        self.__dict__.pop("_packed", None)
        return super().train(mode)

    def get_metrics(self, reset: bool = False) -> Dict[str, float]:
        return {"accuracy": self._accuracy.get_metric(reset)}
