import pytest
import torch
from allennlp.modules.seq2vec_encoders import CnnEncoder

from wsub_allennlp.modules.convolution import SparseCnnEncoder


@pytest.mark.parametrize("words_learn", [False, True])
def test_the_results_and_gradients_are_those_of_the_stock_cnn(words_learn):
    torch.manual_seed(0)
    stock, ours = CnnEncoder(6, 4), SparseCnnEncoder(6, 4)
    ours.load_state_dict(stock.state_dict())
    words, wanted = torch.randn(5, 9, 6, requires_grad=words_learn), torch.randn(5, 16)
    mask = torch.arange(9) < torch.tensor([[9], [1], [3], [5], [8]])

    def results(encoder):
        pooled = encoder(words, mask)
        learned = [*encoder.parameters(), *[words] * words_learn]
        return pooled, *torch.autograd.grad((pooled * wanted).sum(), learned)

    torch.testing.assert_close(results(ours), results(stock))
    assert all(one.any() for one in results(ours))
