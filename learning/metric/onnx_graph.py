"""Writes a Euclidean metric as an ONNX graph of standard operators. It mirrors each stage's `apply`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import ModelProto, TensorProto, helper, numpy_helper

from likewise.learning.metric import kernel, rma
from likewise.learning.metric.linear import MOST_ODD, LinearMap, Sphere, UnitBlocks
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Floats, LearningError

OUTPUT = "likewise embedding"  # No descriptor, and so no input, has a space in its name.
_OPSET, _IR_VERSION = 17, 8
_OPERATORS = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "matmul": "MatMul"}


class Graph:
    def __init__(self) -> None:
        imports = [helper.make_opsetid("", _OPSET)]
        self._model = ModelProto(ir_version=_IR_VERSION, opset_import=imports, producer_name="likewise")
        self._model.graph.name = "metric"
        self._constants: dict[tuple[object, ...], str] = {}

    def input(self, name: str, size: int) -> "Value":
        self._model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ("n", size)))
        return Value(self, name)

    def apply(self, operator: str, *inputs: Any, **settings: Any) -> "Value":
        names = [given.name if isinstance(given, Value) else self._constant(given) for given in inputs]
        nodes = self._model.graph.node
        nodes.append(helper.make_node(operator, names, [f"value {len(nodes)}"], **settings))
        return Value(self, nodes[-1].output[0])

    def finished(self, result: "Value", width: int, facts: Mapping[str, str]) -> bytes:
        self._model.graph.node.append(helper.make_node("Identity", [result.name], [OUTPUT]))
        self._model.graph.output.append(
            helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ("n", width))
        )
        helper.set_model_props(self._model, dict(facts))
        return bytes(self._model.SerializeToString())

    def _constant(self, given: Any) -> str:
        """Adds a constant, once. A list or an array of whole numbers is of indices; all else is float32."""
        is_index = np.ndim(given) and np.asarray(given).dtype.kind in "iu"
        array = np.asarray(given, np.int64 if is_index else np.float32)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._constants:
            self._constants[key] = f"constant {len(self._constants)}"
            self._model.graph.initializer.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]


@dataclass(frozen=True)
class Value(NDArrayOperatorsMixin):
    """A matrix in a graph, with a row for each point. Arithmetic on it adds operators to the graph."""

    graph: Graph
    name: str

    def then(self, operator: str, *others: Any, **settings: Any) -> "Value":
        return self.graph.apply(operator, self, *others, **settings)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "Value":
        return self.graph.apply(_OPERATORS[ufunc.__name__], *inputs)

    def row_sums(self) -> "Value":
        return self.then("ReduceSum", [1])


def embedded(metric: Metric, points: Value) -> Value:
    """Adds the metric's stages to the graph."""
    given = points
    for stage in metric.stages:
        match stage:
            case LinearMap():
                points = (points - stage.centre) @ stage.matrix
            case Sphere():
                points -= stage.centre
                points /= ((points * points).row_sums() + stage.softness).then("Sqrt")
            case UnitBlocks():
                in_block = np.eye(len(stage.sizes)).repeat(stage.sizes, axis=0)
                points /= ((points * points) @ in_block + stage.softness).then("Sqrt") @ in_block.T
            case kernel.KernelMap():
                points = _mapped(stage, points)
            case rma.Replay():
                points -= stage.centre
                for step in stage.steps:
                    points = _moved(step, points)
                points += stage.centre
            case _:
                raise LearningError(f"The stage {type(stage).__name__} has no form in ONNX.")
    if oddness := metric.oddness:
        squares = (given * given) @ oddness.weights[:, None] + oddness.constant
        points = points * squares.then("Clip", 1 / MOST_ODD, MOST_ODD).then("Sqrt")
    return points


def _squared_distances(points: Value, others: Floats) -> Value:
    squared: Value = points @ (-2 * others.T) + (points * points).row_sums() + np.square(others).sum(axis=1)
    return squared.then("Relu")


def _mapped(stage: kernel.KernelMap, points: Value) -> Value:
    exponents = _squared_distances(points, stage.landmarks) * -stage.gamma
    mapped = exponents.then("Max", kernel.LOWEST_EXPONENT).then("Exp") @ stage.matrix - stage.offset
    pieces, start = [], 0
    for part in stage.parts:
        piece = mapped.then("Slice", [start], [start := start + part["columns"]], [1])
        if part["sharpness"] != 1:
            piece = piece.then("Abs").then("Pow", part["sharpness"]) * piece.then("Sign")
        squares = (piece * piece).row_sums() + part.get("softness", 0)
        pieces.append(piece / squares.then("Sqrt").then("Max", 1e-20) * part["length"])
    if stage.carried:
        pieces.append(points * stage.carried)
    return points.graph.apply("Concat", *pieces, axis=1)


def _moved(step: rma.Step, points: Value) -> Value:
    length, half_sign, squared_length, least_reach, spread = step.table
    to_anchors, ends = _squared_distances(points, step.anchors), step.forces.ends.T
    to_first, to_second = (to_anchors.then("Gather", end, axis=1) for end in ends)
    squared = to_first.then("Min", to_second)
    if step.forces.full_gaussian:
        along = (to_first - to_second).then("Abs") - squared_length
        squared -= (along * along / (4 * spread)).then("Min", squared) * (1 - step.variance / spread)
    nearness = (squared * -step.sharpness).then("Max", rma.LOWEST_EXPONENT).then("Exp")
    reach = ((to_first + to_second) * 0.5 - squared_length / 4).then("Max", least_reach).then("Sqrt")
    weights = nearness * length / reach
    # The runtime works the pairs' ends out once, as it loads. Stored, they would triple the file.
    anchors = points.graph.apply("Transpose", -2 * step.anchors.T) * -0.5
    first, second = (anchors.then("Gather", end, axis=0) for end in ends)
    signed = weights * half_sign
    change: Value = signed @ (first + second) - points * (signed.row_sums() * 2)
    if step.forces.max_weight is not None:
        change /= (weights.row_sums() / step.forces.max_weight).then("Max", 1)
    return points.then("Add", change)
