"""Fine-tuning in bounded memory."""

import torch

from wsub_allennlp.core import batches
from wsub_allennlp.core.spaces import Classes
from wsub_allennlp.core.values import Example
from wsub_allennlp.models.members.base import TrainingSet
from wsub_allennlp.models.members.neural import Classifier, Schedule
from wsub_allennlp.modules import fine_tuning


def test_long_batches_and_texts_are_learned_in_parts_with_the_same_gradients(
    tiny_bert, monkeypatch
):
    examples = [Example.from_text("London " * (n % 20 + 1), "ab"[n % 2]) for n in range(127)]
    examples.append(Example.from_text("Paris " * 150, "a"))
    forward = fine_tuning._TunedLayer.forward

    def learn(most):
        sizes, gradients = [], []

        def measured(layer, parts, states, lengths):
            sizes.append(len(states))
            return forward(layer, parts, states, lengths)

        def recorded(optimizer):
            weights = (one for group in optimizer.param_groups for one in group["params"])
            gradients.append(torch.cat([one.grad.ravel() for one in weights]))

        monkeypatch.setattr(batches, "PIECES_PER_BATCH", most)
        monkeypatch.setattr(fine_tuning._TunedLayer, "forward", measured)
        monkeypatch.setattr(torch.optim.AdamW, "step", recorded)
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        torch.manual_seed(0)
        member = Classifier(Classes("ab"), [fine_tuning.FineTunedEncoder(tiny_bert, 1)], dropout=0)
        monkeypatch.setattr(member, "_has_collapsed", lambda learned: False)
        member.learn(TrainingSet(examples), Schedule(epochs=1), warm=False)
        return max(sizes), torch.stack(gradients)

    (largest, whole), (cut, in_parts) = learn(10_000), learn(64)
    assert cut <= 64 < 150 < largest
    torch.testing.assert_close(in_parts, whole, atol=1e-4, rtol=1e-3)
