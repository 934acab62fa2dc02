import shutil
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest
import torch
import transformers

from wsub_allennlp.core.batches import length_batches
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Example
from wsub_allennlp.modules.encoder import FrozenEncoder, cache_features
from wsub_allennlp.modules.transformer import FrozenTransformer

SIZES = {"vocab_size": 100, "max_position_embeddings": 66, "initializer_range": 0.2}
LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
CONFIGS = {
    "bert": transformers.BertConfig(intermediate_size=64, **SIZES, **LAYERS),
    "roberta": transformers.RobertaConfig(intermediate_size=64, **SIZES, **LAYERS),
    "xlm-roberta": transformers.XLMRobertaConfig(intermediate_size=64, **SIZES, **LAYERS),
    "distilbert": transformers.DistilBertConfig(hidden_dim=64, **SIZES, **LAYERS),
    "not-packed": transformers.BertConfig(
        intermediate_size=64, hidden_act="relu", **SIZES, **LAYERS
    ),
}
HEADS = [
    transformers.AutoModelForTokenClassification,
    transformers.AutoModelForSequenceClassification,
    transformers.AutoModelForMaskedLM,
]


def sequences():
    random = torch.Generator().manual_seed(0)
    lengths = [3, 60, 17, 17, 5, 64, 17, 40, 2, 33]
    return [torch.randint(5, 100, (length,), generator=random).tolist() for length in lengths]


def logits(transformer, inputs):
    found = {}
    for batch, output in transformer.run(inputs):
        for index, row in zip(batch, output.logits, strict=True):
            found[index] = row[: len(inputs[index])]
    return [found[index] for index in range(len(inputs))]


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("kind", CONFIGS)
def test_logits_match_transformers(kind, head, tiny_bert, tmp_path):
    torch.manual_seed(0)
    stock = head.from_config(CONFIGS[kind]).eval().requires_grad_(False)
    for parameter in stock.parameters():  # Biases and norms start out all alike.
        parameter += 0.1 * torch.randn_like(parameter)
    stock.save_pretrained(tmp_path)
    stock = head.from_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path)
    ours = logits(FrozenTransformer(str(tmp_path), head, dtype=torch.float32), sequences())
    for ids, row in zip(sequences(), ours, strict=True):
        expected = stock(torch.tensor([ids])).logits[0]
        torch.testing.assert_close(row, expected, atol=1e-4, rtol=1e-4)


def test_logits_are_the_same_without_onednn(tiny_bert, monkeypatch):
    def run():
        transformer = FrozenTransformer(tiny_bert, HEADS[0], dtype=torch.float32)
        return torch.cat(logits(transformer, sequences()))

    expected = run()
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    torch.testing.assert_close(run(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, None], ids=["float32", "fastest"])
@pytest.mark.parametrize("head", HEADS[:2])
def test_logits_do_not_depend_on_the_batch(head, dtype, tiny_bert):
    transformer = FrozenTransformer(tiny_bert, head, dtype=dtype)
    for ids, together in zip(sequences(), logits(transformer, sequences()), strict=True):
        assert torch.equal(logits(transformer, [ids])[0], together)


def test_batches_hold_every_index_once_and_fit_when_padded():
    assert list(length_batches([5, 1, 30, 4, 2], size=10)) == [[1, 4], [3, 0], [2]]


def test_loading_leaves_the_random_state_alone(tiny_bert):
    before = torch.get_rng_state()
    assert not FrozenTransformer(tiny_bert).model.training
    assert torch.equal(torch.get_rng_state(), before)


def test_content_follows_the_weights_and_not_the_path(tiny, tiny_bert, tmp_path):
    copy = shutil.copytree(tiny_bert, tmp_path / "copy")
    assert FrozenTransformer(str(copy)).content == FrozenTransformer(tiny_bert).content
    tiny.write_bert(copy, seed=1)
    assert FrozenTransformer(str(copy)).content != FrozenTransformer(tiny_bert).content


def test_a_missing_model_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"Cannot load .*absent"):
        FrozenEncoder(str(tmp_path / "absent"))


def test_a_head_without_weights_is_refused(tiny_bert):
    transformer = FrozenTransformer(tiny_bert, transformers.AutoModelForQuestionAnswering)
    with pytest.raises(InputError, match="no weights for qa_outputs"):
        next(transformer.run([[5, 6]]))


def encoded(encoder, *texts):
    return encoder([Example.from_text(text) for text in texts])


@pytest.mark.parametrize("prefix", ["", "said :"])
def test_features_average_each_words_pieces(tiny_bert, prefix):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    ids = tokenizer(f"{prefix} to xyz", return_tensors="pt")
    stock = transformers.AutoModel.from_pretrained(tiny_bert)(**ids, output_hidden_states=True)
    states = torch.stack(stock.hidden_states[:2]).mean(0)[0]  # ... to x ##y ##z [SEP]
    (found,) = encoded(FrozenEncoder(tiny_bert, [0, 1], prefix=prefix), "to xyz")
    expected = torch.stack([states[-5], states[-4:-1].mean(0)])
    torch.testing.assert_close(found.float(), expected, atol=0.05, rtol=0)


def test_features_cover_empty_and_long_sentences(tiny_bert):
    empty, long = encoded(FrozenEncoder(tiny_bert), "", "ship xyz " * 100)
    assert empty.shape == (0, 32)
    assert long.shape == (200, 32)
    assert long.abs().sum(1).all()


def test_threads_share_the_feature_cache_which_then_needs_no_weights(tiny_bert, monkeypatch):
    texts, encoder = ["ship to Lyon", "", "good"], FrozenEncoder(tiny_bert)
    expected = encoded(encoder, *texts)
    assert not torch.equal(encoded(FrozenEncoder(tiny_bert, [1, 2]), *texts)[0], expected[0])
    cache_features(encoder)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: encoded(encoder, text), texts * 4))
    monkeypatch.setattr(FrozenTransformer, "model", None)
    assert all(map(torch.equal, encoded(encoder, *texts), expected, strict=True))


def test_a_saved_encoder_refuses_a_folder_that_has_changed(tiny, tmp_path):
    state = FrozenEncoder(tiny.write_bert(tmp_path)).state_dict()
    FrozenEncoder(str(tmp_path)).load_state_dict(state)
    with pytest.raises(InputError, match="have changed"):
        FrozenEncoder(tiny.write_bert(tmp_path, seed=1)).load_state_dict(state)


def test_a_saved_encoder_keeps_its_commit_when_the_hub_moves_on(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    model = tmp_path / "models--an--encoder"
    (model / "refs").mkdir(parents=True)

    def publish(number):
        tiny.write_bert(model / "snapshots" / (str(number) * 40), seed=number)
        (model / "refs/main").write_text(str(number) * 40)
        return FrozenEncoder("an/encoder")

    first = publish(1)
    state, (expected,) = first.state_dict(), encoded(first, "ship to Lyon")
    later = publish(2)
    assert not torch.equal(encoded(later, "ship to Lyon")[0], expected)
    later.load_state_dict(state)
    assert torch.equal(encoded(later, "ship to Lyon")[0], expected)
