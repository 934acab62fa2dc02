"""A fine-tuned member as the files that `runtime.onnx` reads, with 8-bit weights."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import torch
import transformers
from onnx import numpy_helper, parser
from onnxruntime.quantization import quantize_dynamic

from wsub_allennlp.core.cache import replacing, write_whole
from wsub_allennlp.models.members.neural import NeuralMember
from wsub_allennlp.runtime.onnx import LABELS, MODEL, TOKENIZER, Interface

# ONNX's text syntax. Attention and GELU are ONNX Runtime's own operators.
_GRAPH = """
<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>
student (int64[n] ids, int64[n] shapes, float[u, n] pooling, float[u, d] earlier,
         float[u, k] surfaces) => (float[u, o] logits, float[u, d] pooled) {{
    zero = Constant<value_ints = [0]>()
    length = Shape(ids)
    places = Slice(positions, zero, length)
    words = Gather(vocabulary, ids)
    placed = Add(words, places)
    normed = LayerNormalization<epsilon = {epsilon:e}>(placed, norm_weight, norm_bias)
    cases = Gather(shape_vectors, shapes)
    embedded = Add(normed, cases)
    states0 = Unsqueeze(embedded, zero)
    {layers}
    last = Squeeze(states{depth}, zero)
    own = MatMul(pooling, last)
    pooled = Add(earlier, own)
    joined = Concat<axis = 1>(pooled, surfaces)
    centred = Sub(joined, mean)
    scaled = Mul(centred, scale)
    summed = Gemm<transB = 1>(scaled, hidden_weight, hidden_bias)
    hidden = com.microsoft.Gelu(summed)
    logits = Gemm<transB = 1>(hidden, output_weight, output_bias)
}}"""
_LAYER = """
    seen{n} = com.microsoft.Attention<num_heads = {heads}>(states{n}, ask{n}_weight, ask{n}_bias)
    mixed{n} = MatMul(seen{n}, mix{n}_weight)
    moved{n} = Add(mixed{n}, mix{n}_bias)
    half{n} = Add(moved{n}, states{n})
    middle{n} = LayerNormalization<epsilon = {epsilon:e}>(half{n}, first{n}_weight, first{n}_bias)
    wide{n} = MatMul(middle{n}, expand{n}_weight)
    active{n} = com.microsoft.BiasGelu(wide{n}, expand{n}_bias)
    narrow{n} = MatMul(active{n}, contract{n}_weight)
    added{n} = Add(narrow{n}, contract{n}_bias)
    whole{n} = Add(added{n}, middle{n})
    states{next} = LayerNormalization<epsilon = {epsilon:e}>(
        whole{n}, second{n}_weight, second{n}_bias)"""
# Looking a shape up costs nothing, and the head is small, so they keep their precision.
_QUANTISED = ("seen", "mixed", "wide", "narrow", "words")


@torch.no_grad()
def export_onnx(member: NeuralMember, folder: Path) -> None:
    """The member must have one encoder, all of whose layers are fine-tuned."""
    (encoder,) = member.encoders
    transformer = encoder.transformer
    with TemporaryDirectory() as scratch, replacing(folder / MODEL) as draft:
        onnx.save(model := _graph(member), whole := Path(scratch, MODEL))
        logging.disable(logging.WARNING)  # It advises a pre-processing that this graph has had.
        try:
            quantize_dynamic(
                whole,
                draft,
                per_channel=True,
                reduce_range=True,  # Without VNNI, a processor's sums of 8-bit products overflow.
                nodes_to_quantize=[
                    n.name for n in model.graph.node if n.name.startswith(_QUANTISED)
                ],
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
        finally:
            logging.disable(logging.NOTSET)
    write_whole(folder / TOKENIZER, encoder.lower.transformer.tokenizer.backend_tokenizer.to_str())
    Interface(
        task=member.space.task.name,  # type: ignore[arg-type]
        labels=member.space.labels,
        lead=encoder.lower.lead,
        max_length=transformer.max_length,
        overlap=transformer.overlap,
        dim=encoder.dim,
    ).save(folder / LABELS)


def _graph(member: NeuralMember) -> onnx.ModelProto:
    (encoder,) = member.encoders
    layers, head = encoder.merged(), member.head
    embeddings = encoder.transformer.load(transformers.AutoModel).base_model.embeddings.float()
    # RoBERTa counts positions from after its padding.
    positions = embeddings.position_embeddings.weight[getattr(embeddings, "padding_idx", -1) + 1 :]
    if types := getattr(embeddings, "token_type_embeddings", None):
        positions = positions + types.weight[0]
    weights = {
        "vocabulary": embeddings.word_embeddings.weight,
        "positions": positions,
        "shape_vectors": encoder.shapes,
        "mean": head.mean,
        "scale": head.scale,
    }

    def add(name: str, *parts: Any, turned: bool = False) -> None:
        weight = torch.cat([part.weight for part in parts])
        weights[f"{name}_weight"] = weight.T if turned else weight
        weights[f"{name}_bias"] = torch.cat([part.bias for part in parts])

    add("norm", embeddings.LayerNorm)
    add("hidden", head.hidden)
    add("output", head.output)
    for n, (query, key, value, mix, first, expand, contract, second) in enumerate(layers):
        add(f"ask{n}", query, key, value, turned=True)
        for name, part in {"mix": mix, "expand": expand, "contract": contract}.items():
            add(f"{name}{n}", part, turned=True)
        add(f"first{n}", first)
        add(f"second{n}", second)

    heads, epsilon = encoder.transformer.config.num_attention_heads, embeddings.LayerNorm.eps
    stack = (
        _LAYER.format(n=n, next=n + 1, heads=heads, epsilon=epsilon) for n in range(len(layers))
    )
    model = parser.parse_model(
        _GRAPH.format(layers="".join(stack), depth=len(layers), epsilon=epsilon)
    )
    for node in model.graph.node:
        node.name = node.output[0]
    for name, tensor in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(tensor.detach().cpu().numpy(), name))
    return model
