"""Scalars move past MatMul in plain float graphs, except where their result forks."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.transformation.infer_shapes import InferShapes

from qnn2rtl.streamlining.moves import MoveScalarAddPastMatMul, MoveScalarMulPastMatMul


def whole(shape):
    """Small integers, on which float32 is exact in any order."""
    return np.random.default_rng(len(shape)).integers(-5, 6, shape).astype(np.float32)


def model_of(lines, shape=(2, 3), outputs=("y",), **constants):
    """Each line is "result op operand..."."""
    nodes = [helper.make_node(op, inputs, [name], name) for name, op, *inputs in map(str.split, lines)]
    constants = {"a": 4, "b": 1.5, "w": whole((3, 3))} | constants
    graph = helper.make_graph(
        nodes,
        "plain",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return ModelWrapper(model).transform(InferShapes())


def moved(model):
    """The operators after both moves, which must leave the results as they were."""
    after = model.transform(MoveScalarAddPastMatMul()).transform(MoveScalarMulPastMatMul())
    onnx.checker.check_model(after.model, full_check=True)
    feed = {"x": whole(model.get_tensor_shape("x"))}
    np.testing.assert_equal(execute_onnx(after, feed), execute_onnx(model, feed))
    return " ".join(node.op_type for node in after.graph.node)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["m Mul x a", "s Add m b", "y MatMul s w"], "MatMul Mul Add"),
        (["m Mul a x", "s Add b m", "y MatMul s w"], "MatMul Mul Add"),
        (["m Div x a", "s Sub m b", "y MatMul s w"], "MatMul Div Sub"),
        (["m Mul x a", "h MatMul m w", "y MatMul h w"], "MatMul MatMul Mul"),
        (["m Mul x a", "s Add m a", "h MatMul s w", "y Mul h a"], "MatMul Mul Add Mul"),
        (["v Relu w", "s Add x b", "y MatMul s v"], "Relu MatMul MatMul Add"),
        (["m Sub a x", "y MatMul m w"], "Sub MatMul"),
    ],
)
def test_scalars_move(lines, expected):
    assert moved(model_of(lines)) == expected


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize(
    ("operands", "shape", "weights"),
    [
        ("s v", (3,), (3, 4)),
        ("s v", (2, 5, 3), (3,)),
        ("s v", (2, 5, 3), (2, 3, 4)),
        ("s v", (3,), (2, 3, 4)),
        ("v s", (3, 4), (4, 3)),
        ("v s", (3,), (4, 3)),
        ("v s", (2, 3, 4), (3,)),
    ],
)
def test_any_ranks_on_either_side(operands, shape, weights, computed):
    lines = ["v Neg w"] * computed + ["m Mul x a", "s Add m b", f"y MatMul {operands}"]
    result = moved(model_of(lines, shape, **{"w" if computed else "v": whole(weights)}))
    assert result.startswith("Neg MatMul" if computed else "MatMul") and result.endswith("Add")


@pytest.mark.parametrize("op", ["Mul", "Add"])
def test_an_operator_whose_result_forks_stays(op):
    assert moved(model_of([f"s {op} x a", "h MatMul s w", "y Add h s"])) == f"{op} MatMul Add"
    assert moved(model_of([f"s {op} x a", "y MatMul s w"], outputs=("y", "s"))) == f"{op} MatMul"
    assert moved(model_of([f"s {op} x a", "y MatMul s s"], (3, 3))) == f"{op} MatMul"


@pytest.mark.parametrize("a", [[1, 2, 3], [[[2]]]])
def test_what_is_no_plain_scalar_stays(a):
    assert moved(model_of(["m Mul x a", "y MatMul m w"], a=a)) == "Mul MatMul"
