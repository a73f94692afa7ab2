"""DINOv2-small's class token: what a picture shows, nearly blind to its colour."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from likewise.features.decoding.decode import SIDE, Pixels
from likewise.features.descriptors.neural.checkpoints import WEIGHTS, Checkpoint
from likewise.features.descriptors.neural.descriptor import Network, NeuralDescriptor, patches, square
from likewise.features.descriptors.neural.graph import Affine, Floats, Graph, Layer, Weights

_WIDTH, _LAYERS, _HEADS, _PATCH = 384, 12, 6, 14
_SHORT_SIDE, _SIDE = 256, 224
_FAST_SIDE = 112  # a quarter of the tokens
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]


def prepare(pixels: Pixels, side: int = _SIDE, short_side: int | None = _SHORT_SIDE) -> Floats:
    """Takes by default the middle 224 pixels, once the short side has 256, as its makers do."""
    channels = square(pixels, side, short_side).astype(np.float32).transpose(2, 0, 1)
    standard: Floats = (channels / 255 - _MEAN) / _DEVIATION
    return standard


def for_cpu(folder: Path, side: int = _SIDE) -> Network:
    weights, graph, across = Weights(folder), Graph(_HEADS, "Gelu"), side // _PATCH
    own_position, grid = np.split(weights["embeddings.position_embeddings"][0], [1])
    convolution = weights.affine("embeddings.patch_embeddings.projection")
    embedding = Affine(convolution.weight.reshape(_WIDTH, -1), convolution.bias + _resampled(grid, across))
    x = graph.linear(graph.input, embedding, quantised=False)
    x = graph.apply("Concat", weights["embeddings.cls_token"] + own_position, x, axis=1)
    for number in range(_LAYERS):
        x = graph.encoded(x, _layer(weights, number), only=0 if number == _LAYERS - 1 else None)
    output = graph.normalised(x, weights.affine("layernorm"))
    run = graph.compiled(output, (across**2, 3 * _PATCH**2), one_core=side < _SIDE)
    return lambda picture: run(patches(picture, _PATCH))


def _layer(weights: Weights, number: int) -> Layer:
    prefix = f"encoder.layer.{number}"
    return Layer(
        weights.affine(f"{prefix}.norm1"),
        [weights.affine(f"{prefix}.attention.attention.{part}") for part in ("query", "key", "value")],
        weights.affine(f"{prefix}.attention.output.dense").scaled(weights[f"{prefix}.layer_scale1.lambda1"]),
        weights.affine(f"{prefix}.norm2"),
        weights.affine(f"{prefix}.mlp.fc1"),
        weights.affine(f"{prefix}.mlp.fc2").scaled(weights[f"{prefix}.layer_scale2.lambda1"]),
    )


def _resampled(grid: Floats, across: int) -> Floats:
    """Resizes positions trained for a larger picture, by PyTorch's bicubic, which is not Pillow's."""
    trained = round(len(grid) ** 0.5)
    places = (np.arange(across) + 0.5) * trained / across - 0.5
    taps = np.floor(places).astype(int)[:, None] + np.arange(-1, 3)
    gaps, a = np.abs(taps - places[:, None]), -0.75
    weights = np.where(gaps <= 1, ((a + 2) * gaps - a - 3) * gaps**2 + 1, a * (gaps - 1) * (gaps - 2) ** 2)
    matrix = np.zeros((across, trained))
    np.add.at(matrix, (np.arange(across)[:, None], taps.clip(0, trained - 1)), weights)
    return (np.kron(matrix, matrix) @ grid).astype(np.float32)


def for_torch(folder: Path) -> Any:
    from transformers import Dinov2Model

    return Dinov2Model.from_pretrained(folder, use_safetensors=True, local_files_only=True)


DINOV2 = NeuralDescriptor(
    name="dinov2",
    checkpoint=Checkpoint(
        "dinov2",
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        {
            "config.json": "1809f83e3bdb1609a501a610ad4a742f4fd8ae44d72ca4aa0df52d1f2ac8628d",
            WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        },
    ),
    size=_WIDTH,
    prepare=prepare,
    for_cpu=for_cpu,
    for_torch=for_torch,
)

DINOV2_FAST = replace(
    DINOV2,
    name="dinov2-fast",
    checkpoint=replace(DINOV2.checkpoint, descriptor="dinov2-fast"),
    prepare=partial(prepare, side=_FAST_SIDE, short_side=None),
    for_cpu=partial(for_cpu, side=_FAST_SIDE),
    side=SIDE,
)
