"""ONNX's own conformance cases, between two quantizers: each is computed as ONNX's reference does, or refused."""

import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

import qnn2rtl
from qnn2rtl.lowering.catalogue import HANDLERS
from support.sketch import QONNX, Sketch, ints

EXPANDED_ON_IMPORT = {"Constant", "ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul"}
# The reference divides by taps that only ceil_mode added. onnxruntime and PyTorch do not.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
# Their cases reach outside a domain, ask for a quantized Softmax, or have no float or 8-bit input.
NO_USABLE_CASE = {"And", "Log", "LogSoftmax", "Not", "Or", "Reciprocal", "Softmax", "Sqrt", "Where"}


def step_for(x, bits):
    return np.float32(2 ** (np.floor(np.log2(np.abs(x[np.isfinite(x)]).max(initial=0) or 1)) + 2 - bits))


def on_a_grid(x):
    if x.dtype != np.float32:
        return x
    return np.asarray(np.rint(x / step_for(x, 8)).clip(-127, 127) * step_for(x, 8), np.float32)


def wrapped(model, inputs, steps):
    """The first input is one flat sample, and the others are constants."""
    sketch, graph, x = Sketch(), model.graph, inputs[0]
    sketch.inputs = [helper.make_tensor_value_info("sample", helper.np_dtype_to_tensor_dtype(x.dtype), (1, x.size))]
    sketch.Reshape(sketch.quant("sample", step_for(x, 8), 8) if x.dtype == np.float32 else "sample", ints(*x.shape))
    sketch.nodes[-1].output[0] = graph.input[0].name
    sketch.nodes += graph.node
    sketch.constants += map(numpy_helper.from_array, inputs[1:], [port.name for port in graph.input[1:]])
    sketch.constants += graph.initializer
    ends = [sketch.quant(y.name, step, 10) if step else y.name for y, step in zip(graph.output, steps, strict=True)]
    result = sketch.model(*(sketch.Reshape(end, ints(1, -1)) for end in ends))
    del result.opset_import[:]
    result.opset_import.extend([*model.opset_import, helper.make_opsetid(QONNX, 1)])
    return result


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_case_is_right_or_refused(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    seen, compiled = set(), set()
    for case in cases:
        kinds = {node.op_type for node in case.model.graph.node}
        if case.name == DISPUTED or not kinds <= set(HANDLERS) | EXPANDED_ON_IMPORT:
            continue
        seen |= kinds if len(kinds) == 1 else set()
        given = case.data_sets[0][0]
        inputs = [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in given]
        if not inputs or inputs[0].dtype not in ("f4", "i1", "u1") or not inputs[0].size:
            continue
        if not np.isfinite(inputs[0]).all():
            continue
        quantized = 2 if kinds & {"Conv", "ConvTranspose", "Gemm", "MatMul"} else 1
        inputs[:quantized] = map(on_a_grid, inputs[:quantized])
        names = [port.name for port in case.model.graph.input]
        expected = ReferenceEvaluator(case.model).run(None, dict(zip(names, inputs, strict=True)))
        steps = [step_for(y, 9) if y.dtype == np.float32 else 0 for y in expected]
        onnx.save(wrapped(case.model, inputs, steps), tmp_path / "case.onnx")
        try:
            model = qnn2rtl.load(tmp_path / "case.onnx")
        except qnn2rtl.ModelError:
            continue
        outputs = model.predict(inputs[0].reshape(1, -1))
        for got, wanted, step in zip(outputs if len(steps) > 1 else [outputs], expected, steps, strict=True):
            # The reference is in float32, so next to a tie either code is right.
            assert (np.abs(got.ravel() - wanted.astype(float).ravel()) <= 0.501 * step).all(), case.name
        compiled |= kinds
    assert seen - compiled <= NO_USABLE_CASE | {"Constant"}
