"""Evaluating the nodes whose inputs are all constants."""

import math
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import compact, with_rank
from qnn2rtl.lowering.constants import Constant, Weights
from qnn2rtl.lowering.exact import Exact, exact
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.functions import FUNCTIONS
from qnn2rtl.lowering.real import Real
from qnn2rtl.lowering.site import Site, check_shape

MOVING = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Gather", "Expand", "Tile", "Split")
"""These only move the elements of their first input."""
OTHERS = (
    "Constant", "ConstantOfShape", "Cast", "CastLike", "Concat", "Range", "Mod", "Pad", "MatMul", "Gemm",
    "ReduceProd", "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "Size",
)  # fmt: skip
FOLDABLE = {*MOVING, *OTHERS, *FUNCTIONS}


def fold(site: Site, node: onnx.NodeProto, inputs: list[Constant | None], attributes: dict[str, Any]) -> list[Constant]:
    if node.op_type == "Constant" and "value" in attributes:
        return [Constant(numpy_helper.to_array(attributes["value"]))]
    arrays: list[Any] = [constant and constant.array for constant in inputs]
    if node.op_type in ("ConstantOfShape", "Expand"):
        check_shape(np.maximum(arrays[-1], 1).tolist())
    elif node.op_type == "Tile":
        check_shape([np.size(arrays[0]), *np.maximum(arrays[1], 1).tolist()])
    elif node.op_type == "Range":
        start, stop, step = (float(np.asarray(array).item()) for array in arrays)
        check_shape([max(math.ceil((stop - start) / step), 1)])
    run = _evaluator(node, site.opset)
    results, first = run(arrays), inputs[0] if inputs else None
    if first and node.op_type in MOVING:
        return [_moved(first, y, lambda a, i=i: run([a, *arrays[1:]])[i]) for i, y in enumerate(results)]
    (array,) = results
    if first and node.op_type in ("Cast", "CastLike") and array.dtype in (np.float32, np.float64):
        return [Constant(array, first.weights, first.derive)]
    if node.op_type not in FUNCTIONS or array.dtype.kind != "f":
        return [Constant(array)]

    @cache
    def derive() -> Exact:
        rank = max(array.ndim, 1)
        reals = [c and Real(site, Sum({}, exact(compact(with_rank(c.precise(), rank)))), rank) for c in inputs]
        form = FUNCTIONS[node.op_type](*reals, **attributes).form
        assert isinstance(form, Sum)
        return np.broadcast_to(form.offset, array.shape or (1,))

    return [Constant(array, _scaled_weights(node.op_type, inputs, array), derive)]


def _evaluator(node: onnx.NodeProto, opset: int) -> Any:
    if node.op_type == "Transpose":  # Most models fold nothing else, and the general evaluator is slow to import.
        axes = next((tuple(attribute.ints) for attribute in node.attribute if attribute.name == "perm"), None)
        return lambda arrays: [np.transpose(arrays[0], axes)]
    from onnx.reference import ReferenceEvaluator

    names = [name and f"input_{index}" for index, name in enumerate(node.input)]
    alone = helper.make_node(node.op_type, names, [f"output_{index}" for index in range(len(node.output))])
    alone.attribute.extend(node.attribute)
    graph = helper.make_graph(
        [alone],
        "constant",
        [helper.make_empty_tensor_value_info(name) for name in names if name],
        [helper.make_empty_tensor_value_info(name) for name in alone.output],
    )
    evaluator = ReferenceEvaluator(graph, opsets={"": opset})

    def run(arrays: list[Any]) -> list[Any]:
        try:
            with np.errstate(all="ignore"):
                feed = {name: array for name, array in zip(names, arrays, strict=False) if name}
                return [np.asarray(result) for result in evaluator.run(None, feed)]
        except RuntimeError as error:
            raise ModelError(f"its constant inputs do not suit it ({error}); export the model again") from error

    return run


def _moved(source: Constant, array: Any, move: Any) -> Constant:
    if source.weights:
        return Constant(array, source.weights.moved(move))
    if source.derive:
        places = np.arange(source.array.size).reshape(source.shape)
        return Constant(array, derive=lambda: np.asarray(source.precise().ravel()[move(places)], object))
    return Constant(array)


def _scaled_weights(op_type: str, inputs: list[Constant | None], array: Any) -> Weights | None:
    """Quantized weights stay so when they are multiplied or divided by a constant."""
    if op_type not in ("Mul", "Div", "Neg"):
        return None
    for index, constant in enumerate(inputs[:1] if op_type == "Div" else inputs):
        if constant and constant.weights and constant.shape == array.shape and array.ndim:
            other = inputs[1 - index] if len(inputs) > 1 else None
            gain = exact(compact(with_rank(other.precise() if other else -1, array.ndim)))
            if op_type != "Div" or (gain != 0).all():
                return constant.weights.scaled(1 / gain if op_type == "Div" else gain)
    return None
