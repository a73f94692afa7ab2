"""SigLIP and SigLIP 2, whose two towers put a picture and the words for it in one space."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from PIL import Image

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.neural.checkpoints import WEIGHTS, Checkpoint
from likewise.features.descriptors.neural.descriptor import Network, NeuralDescriptor, patches, unit_vector
from likewise.features.descriptors.neural.graph import Affine, Floats, Graph, Layer, Weights
from likewise.features.descriptors.neural.lazy import Lazy

_WIDTH, _LAYERS, _HEADS, _PATCH, _SIDE = 768, 12, 12, 16, 224
_TOKENS = 64
_TOKENIZER = "tokenizer.json"
_REMEMBERED_TEXTS = 256


def prepare(pixels: Pixels, resampling: Image.Resampling = Image.Resampling.BICUBIC) -> Floats:
    """Squeezes the whole picture to a square, as its makers do."""
    square = Image.fromarray(pixels).resize((_SIDE, _SIDE), resampling)
    return np.asarray(square, np.float32).transpose(2, 0, 1) / 127.5 - 1


def for_cpu(folder: Path) -> Network:
    weights, graph = Weights(folder), Graph(_HEADS, "FastGelu", outlier_tokens=True)
    convolution = weights.affine("vision_model.embeddings.patch_embedding")
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    embedding = Affine(convolution.weight.reshape(_WIDTH, -1), convolution.bias + positions)
    x = graph.linear(graph.input, embedding, quantised=False)
    for number in range(_LAYERS):
        x = graph.encoded(x, _layer(weights, "vision_model", number))
    x = _pooled(graph, weights, graph.normalised(x, weights.affine("vision_model.post_layernorm")))
    run = graph.compiled(x, (len(positions), 3 * _PATCH**2))
    return lambda picture: run(patches(picture, _PATCH))


def _pooled(graph: Graph, weights: Weights, x: str) -> Any:
    """Pools the patches by the attention of one learned probe."""
    head = "vision_model.head"
    matrices, biases = (
        np.split(weights[f"{head}.attention.in_proj_{part}"], 3) for part in ("weight", "bias")
    )
    asking, *answering = map(Affine, matrices, biases)
    keys, values = (graph.linear(x, part) for part in answering)
    x = graph.attention(weights[f"{head}.probe"] @ asking.weight.T + asking.bias, keys, values)
    x = graph.linear(x, weights.affine(f"{head}.attention.out_proj"), quantised=False)
    norm, widening, narrowing = (weights.affine(f"{head}.{p}") for p in ("layernorm", "mlp.fc1", "mlp.fc2"))
    wide = graph.apply("FastGelu", graph.linear(graph.normalised(x, norm), widening, quantised=False))
    return graph.apply("Add", x, graph.linear(wide, narrowing, quantised=False))


def _layer(weights: Weights, tower: str, number: int) -> Layer:
    def affine(name: str) -> Affine:
        return weights.affine(f"{tower}.encoder.layers.{number}.{name}")

    projections = [affine(f"self_attn.{part}_proj") for part in "qkv"]
    attention = affine("layer_norm1"), projections, affine("self_attn.out_proj")
    perceptron = affine("layer_norm2"), affine("mlp.fc1"), affine("mlp.fc2")
    # In 8 bits, the first layer alone takes photos on white to a cosine of 0.95 with the true vector.
    return Layer(*attention, *perceptron, quantised=number > 0)


def for_torch(folder: Path) -> Any:
    from transformers import SiglipModel

    return SiglipModel.from_pretrained(folder, use_safetensors=True, local_files_only=True).vision_model


def _text_tower(checkpoint: Checkpoint, padding: int) -> Callable[[str], Floats]:
    folder = checkpoint.folder()
    from safetensors import safe_open
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
    tokenizer.enable_truncation(_TOKENS)
    tokenizer.enable_padding(length=_TOKENS, pad_id=padding)  # It was trained on texts that are padded so.
    weights, graph = Weights(folder), Graph(_HEADS, "FastGelu", outlier_tokens=True)
    # A token's vector is read from the file when it is needed: all of SigLIP 2's take 786 MB.
    file: Any = safe_open(folder / WEIGHTS, "np")
    vocabulary = file.get_slice("text_model.embeddings.token_embedding.weight")
    x = graph.apply("Add", graph.input, weights["text_model.embeddings.position_embedding.weight"])
    for number in range(_LAYERS):
        last_token = _TOKENS - 1 if number == _LAYERS - 1 else None
        x = graph.encoded(x, _layer(weights, "text_model", number), only=last_token)
    x = graph.normalised(x, weights.affine("text_model.final_layer_norm"))
    run = graph.compiled(
        graph.linear(x, weights.affine("text_model.head"), quantised=False), (_TOKENS, _WIDTH)
    )

    @lru_cache(_REMEMBERED_TEXTS)
    def describe(text: str) -> Floats:
        return unit_vector(run(np.vstack([vocabulary[n : n + 1] for n in tokenizer.encode(text).ids])))

    describe("a picture")  # It counts as loaded only once it has answered.
    return describe


SIGLIP = NeuralDescriptor(
    name="siglip",
    checkpoint=Checkpoint(
        "siglip",
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        {
            "config.json": "cd85b3d28829722820bcb89a2cfbb4160e55fd359249a3044da724166a8d9688",
            _TOKENIZER: "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
            WEIGHTS: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        },
    ),
    size=_WIDTH,
    prepare=prepare,
    for_cpu=for_cpu,
    for_torch=for_torch,
)
SIGLIP2 = replace(
    SIGLIP,
    name="siglip2",
    checkpoint=Checkpoint(
        "siglip2",
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        {
            "config.json": "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7",
            _TOKENIZER: "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
            WEIGHTS: "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        },
    ),
    prepare=partial(prepare, resampling=Image.Resampling.BILINEAR),
)
TEXT_TOWERS = MappingProxyType(
    {
        model.name: Lazy(partial(_text_tower, model.checkpoint, padding), f"the text model of {model.name}")
        for model, padding in ((SIGLIP2, 0), (SIGLIP, 1))
    }
)
"""By descriptor: from words to a unit vector, whose product with a picture's says how well they fit it.

A lens that has several of these descriptors reads words with the first.
"""
