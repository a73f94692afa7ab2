"""DINOv2-small. Its class token tells what a picture shows, and is nearly blind to its colour."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.neural.checkpoints import WEIGHTS, Checkpoint
from likewise.features.descriptors.neural.descriptor import Network, NeuralDescriptor, patches, square
from likewise.features.descriptors.neural.graph import Floats, Graph, Layer, Value, Weights

WIDTH, _LAYERS, _HEADS, PATCH = 384, 12, 6, 14
_SHORT_SIDE, _SIDE = 256, 224
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]


def prepare(pixels: Pixels, side: int = _SIDE, short_side: int | None = _SHORT_SIDE) -> Floats:
    """Takes by default the middle 224 pixels, once the short side has 256, as its makers do."""
    channels = square(pixels, side, short_side).astype(np.float32).transpose(2, 0, 1)
    standard: Floats = (channels / 255 - _MEAN) / _DEVIATION
    return standard


def for_cpu(folder: Path) -> Network:
    weights, graph, across = Weights(folder), Graph(_HEADS, "Gelu"), _SIDE // PATCH
    x = _before_last_layer(graph, weights, _positions(weights, across))
    x = graph.encoded(x, _layer(weights, _LAYERS - 1), only=0)
    run = graph.compiled(graph.normalised(x, weights.affine("layernorm")), (across**2, 3 * PATCH**2))
    return lambda picture: run(patches(picture, PATCH))


def tokens_for_cpu(folder: Path, sides: Sequence[int]) -> Network:
    """Makes a network for squares of these sides that gives a row for each token, the class token first.

    A row has the token, and then the attention that each head of the last layer pays it from the class token.
    """
    weights, graph = Weights(folder), Graph(_HEADS, "Gelu")
    layer = _layer(weights, _LAYERS - 1)
    # All sizes share one copy of the weights, so each patch brings its position along.
    squares, places = graph.apply("Split", graph.input, np.array([3 * PATCH**2, WIDTH]), outputs=2, axis=2)
    x = _before_last_layer(graph, weights, places, squares)
    queries, keys, values = graph.projected(x, layer)

    def parted(tokens: Value) -> list[Value]:
        return [graph.apply("Slice", tokens, *np.array([*span, 1])[:, None]) for span in ((0, 1), (1, 2**31))]

    # The class token gets a range of 8 bits to itself, so that it is as if no patch were asked for.
    queries = parted(queries)
    parts = [graph.attended(x, layer, own, keys, values) for x, own in zip(parted(x), queries, strict=True)]
    x = graph.apply("Concat", *parts, axis=1)
    by_head = np.repeat(np.eye(_HEADS, dtype=np.float32), WIDTH // _HEADS, axis=0) / (WIDTH / _HEADS) ** 0.5
    logits = graph.apply("MatMul", graph.apply("Mul", keys, queries[0]), by_head)
    outputs = graph.normalised(x, weights.affine("layernorm")), graph.apply("Softmax", logits, axis=1)
    run = graph.compiled(graph.apply("Concat", *outputs, axis=2), (None, 3 * PATCH**2 + WIDTH), one_core=True)
    positions = {side: _positions(weights, side // PATCH) for side in sides}

    def network(picture: Floats) -> Floats:
        rows = np.hstack([patches(picture, PATCH), positions[picture.shape[1]]])
        return run(rows).reshape(-1, WIDTH + _HEADS)

    return network


def _before_last_layer(
    graph: Graph, weights: Weights, positions: Value | Floats, squares: Value = Graph.input
) -> Any:
    projection = weights["embeddings.patch_embeddings.projection.weight"].reshape(WIDTH, -1)
    x = graph.apply("Add", graph.apply("MatMul", squares, projection.T), positions)
    first = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][0, :1]
    x = graph.apply("Concat", first, x, axis=1)
    for number in range(_LAYERS - 1):
        x = graph.encoded(x, _layer(weights, number))
    return x


def _positions(weights: Weights, across: int) -> Floats:
    """Returns what is added to each projected patch: its position, and the projection's bias."""
    grid = weights["embeddings.position_embeddings"][0, 1:]
    return weights["embeddings.patch_embeddings.projection.bias"] + _resampled(grid, across)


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


def for_torch(folder: Path, **options: Any) -> Any:
    from transformers import Dinov2Model

    return Dinov2Model.from_pretrained(folder, use_safetensors=True, local_files_only=True, **options)


def tokens_for_torch(folder: Path) -> Any:
    return for_torch(folder, attn_implementation="eager")  # The others do not tell their attention.


def torch_tokens(model: Any, batch: Any) -> Any:
    """Gives for each picture the rows of `tokens_for_cpu`."""
    import torch

    output = model(batch, output_attentions=True)
    return torch.cat([output.last_hidden_state, output.attentions[-1][:, :, 0].transpose(1, 2)], dim=2)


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
    size=WIDTH,
    prepare=prepare,
    for_cpu=for_cpu,
    for_torch=for_torch,
)
