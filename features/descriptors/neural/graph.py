"""Writes a transformer as an ONNX graph with 8-bit matrix products, straight from the makers' weights.

An exporter would need PyTorch, and several times the model's size in memory.
"""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from likewise.features.descriptors.neural.checkpoints import WEIGHTS

Floats = NDArray[np.float32]
Value = str
"""The name of a graph's intermediate result."""

# Without VNNI, x86 adds two products in 16 bits, which full 8-bit weights would overflow.
_LARGEST_WEIGHT = 63
_CONTRIB = {"DynamicQuantizeMatMul", "MultiHeadAttention", "FastGelu"}
_EPSILON = 1e-6
_DEPTH_OF_GELU = np.array([0.2], np.float32)


class Affine(NamedTuple):
    """The weight and bias of a linear layer (outputs, inputs) or a normalisation (width,)."""

    weight: Floats
    bias: Floats

    def scaled(self, factors: Floats) -> "Affine":
        return Affine(self.weight * factors[:, None], self.bias * factors)


class Weights:
    def __init__(self, folder: Path) -> None:
        self._path = folder / WEIGHTS

    def __getitem__(self, name: str) -> Floats:
        from safetensors import safe_open

        # Opened for each tensor, so that the pages of a large file do not all stay mapped.
        with safe_open(self._path, "np") as file:
            tensor: Floats = file.get_tensor(name)
            return tensor

    def affine(self, name: str) -> Affine:
        return Affine(self[f"{name}.weight"], self[f"{name}.bias"])


@dataclass(frozen=True)
class Layer:
    """One block of an encoder that normalises before its attention and its perceptron."""

    attention_norm: Affine
    queries_keys_values: Sequence[Affine]
    attention_output: Affine
    perceptron_norm: Affine
    widening: Affine
    narrowing: Affine
    quantised: bool = True


class Graph:
    """Takes tokens (1, count, width) as `input`.

    In some models a few tokens' activations dwarf the others'. With `outlier_tokens`, each token gets the
    whole range of the 8 bits there.
    """

    input: Value = "input"

    def __init__(self, heads: int, activation: str, *, outlier_tokens: bool = False) -> None:
        from onnx import ModelProto, helper

        self._heads, self._activation, self._outlier_tokens = heads, activation, outlier_tokens
        imports = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        self._model = ModelProto(ir_version=10, opset_import=imports)

    def apply(self, operator: str, *inputs: Value | NDArray[Any], outputs: int = 1, **settings: Any) -> Any:
        """Adds an operator, and returns its result's name, or a list of them."""
        from onnx import helper, numpy_helper

        graph, names = self._model.graph, []
        for given in inputs:
            names.append(given if isinstance(given, str) else f"constant{len(graph.initializer)}")
            if not isinstance(given, str):
                graph.initializer.append(numpy_helper.from_array(given, names[-1]))
        results = [f"value{len(graph.node)}.{n}" for n in range(outputs)]
        domain = "com.microsoft" if operator in _CONTRIB else ""
        graph.node.append(helper.make_node(operator, names, results, domain=domain, **settings))
        return results if outputs > 1 else results[0]

    def linear(self, x: Value, layer: Affine, *, quantised: bool = True) -> Any:
        if not quantised:
            return self.apply("Add", self.apply("MatMul", x, layer.weight.T), layer.bias)
        steps = np.maximum(np.abs(layer.weight).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        levels = np.rint(layer.weight / steps[:, None]).astype(np.int8)
        return self.apply("DynamicQuantizeMatMul", x, levels.T, steps, "", layer.bias)

    def normalised(self, x: Value, norm: Affine) -> Any:
        return self.apply("LayerNormalization", x, *norm, epsilon=_EPSILON)

    def attention(self, queries: Value | Floats, keys: Value, values: Value) -> Any:
        return self.apply("MultiHeadAttention", queries, keys, values, num_heads=self._heads)

    def encoded(self, x: Value, layer: Layer, only: int | None = None) -> Any:
        """Adds an encoder layer. With `only`, it computes that one token, as a last layer may."""
        queries, keys, values = self.projected(x, layer)
        if only is not None:
            queries, x = (self.apply("Gather", part, np.array([only]), axis=1) for part in (queries, x))
        return self.attended(x, layer, queries, keys, values)

    def projected(self, x: Value, layer: Layer) -> Any:
        """Adds the first half of an encoder layer, and returns its queries, keys and values."""
        stacked = Affine(*map(np.concatenate, zip(*layer.queries_keys_values, strict=True)))
        mixed = self.linear(*self._balanced(x, layer.attention_norm, stacked), quantised=layer.quantised)
        return self.apply("Split", mixed, outputs=3, axis=2, num_outputs=3)

    def attended(self, x: Value, layer: Layer, queries: Value, keys: Value, values: Value) -> Any:
        """Adds the second half, for the tokens `x` and their `queries`."""
        linear = partial(self.linear, quantised=layer.quantised)
        x = self.apply("Add", x, linear(self.attention(queries, keys, values), layer.attention_output))
        wide = self.apply(self._activation, linear(*self._balanced(x, layer.perceptron_norm, layer.widening)))
        by_token = self._outlier_tokens and layer.quantised
        return self.apply("Add", x, (self._linear_by_token if by_token else linear)(wide, layer.narrowing))

    def _balanced(self, x: Value, norm: Affine, layer: Affine) -> tuple[Value, Affine]:
        """Returns a normalised input and its layer, with each channel's size split evenly between them."""
        weight, bias = layer.weight * norm.weight, layer.bias + layer.weight @ norm.bias
        shares = np.sqrt(np.maximum(np.linalg.norm(weight, axis=0), 1e-6))
        return self.normalised(x, Affine(shares, 0 * shares)), Affine(weight / shares, bias)

    def _linear_by_token(self, wide: Value, layer: Affine) -> Any:
        peaks = self.apply("Max", self.apply("ReduceMax", wide, np.array([-1])), _DEPTH_OF_GELU)
        narrow = self.linear(self.apply("Div", wide, peaks), Affine(layer.weight, 0 * layer.bias))
        return self.apply("Add", self.apply("Mul", narrow, peaks), layer.bias)

    def compiled(
        self, output: Value, shape: tuple[int | None, int], *, one_core: bool = False
    ) -> Callable[[Floats], Floats]:
        """Returns a function from tokens of this shape to the flat output. Threads may call it at once.

        It takes no batch: the range of the 8 bits is found for all tokens together, so a picture's vector
        would depend on the others. With `one_core`, each call keeps to one core and calls run side by side,
        which suits a network whose steps are too short to share out.
        """
        from onnx import TensorProto, helper

        graph = self._model.graph
        graph.input.append(helper.make_tensor_value_info(self.input, TensorProto.FLOAT, (1, *shape)))
        graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
        session = session_of(self._model.SerializeToString(), one_core=one_core)
        # More calls than cores would only push each other's weights out of the caches.
        turns = threading.Semaphore(_cores()) if one_core else nullcontext()

        def run(tokens: Floats) -> Floats:
            with turns:
                vector: Floats = session.run(None, {Graph.input: tokens[None]})[0].ravel()
                return vector

        return run


def session_of(model: bytes, *, one_core: bool = False) -> Any:
    """Loads a model into ONNX Runtime, for the CPU."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Its older builds for Windows ignore the environment.
    options = onnxruntime.SessionOptions()
    # Left alone, it counts the host's cores in a container, and idle threads spin beside the decoders.
    options.intra_op_num_threads = 1 if one_core else _cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
