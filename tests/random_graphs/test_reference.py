"""The exact reference reads the specifications as onnxruntime and qonnx do, node by node."""

from collections import Counter

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from qonnx.custom_op.registry import getCustomOp

from support import reference
from support.random_graphs import random_case
from support.random_graphs.draft import QONNX
from support.reference.numbers import exact, rounded

DISCRETE = {"ArgMax", "QuantizeLinear", *reference.quantizers.OPERATORS} - {"DequantizeLinear"}


def by_onnxruntime(node, operands, opset):
    constants = [numpy_helper.from_array(x, name) for name, x in operands.items()]
    graph = helper.make_graph([node], "one", [], list(map(helper.make_empty_tensor_value_info, node.output)), constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), settings).run(None, {})


def by_qonnx(node, operands, opset):
    node.domain = QONNX
    getCustomOp(node, opset).execute_node(operands, None)
    return [operands[node.output[0]]]


def runtimes_cover(node, operands):
    """Leave out what the specifications allow and the two runtimes do not."""
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if node.op_type in ("Quant", "IntQuant"):
        return operands[node.input[3]].size == 1
    if node.op_type.startswith("Conv") and len(node.input) == 3 and operands[node.input[2]].size == 1:
        return False
    dilated_same = b"SAME" in attributes.get("auto_pad", b"") and "dilations" in attributes
    return node.domain != reference.CHANNELS_LAST and not dilated_same


def test_the_reference_agrees_with_the_runtimes():
    compared = Counter()
    for seed in range(250):
        case = random_case(seed, samples=1)
        graph, opsets = case.model.graph, {entry.domain: entry.version for entry in case.model.opset_import}
        values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        values |= {source.name: x for source, x in zip(graph.input, case.inputs, strict=True)}
        for node in graph.node:
            operands = {name: values[name] for name in node.input if name}
            inputs = [exact(x) if x is not None and x.dtype.kind == "f" else x for x in map(operands.get, node.input)]
            results = [y.astype(np.float32) for y in reference.run_node(node, inputs)]
            if node.op_type == "QuantizeLinear":
                results = [results[0].astype(inputs[2].dtype)]
            values |= zip(node.output, results, strict=True)
            # Float32 decides a step as exact arithmetic does only on short binary fractions.
            short = case.dyadic and np.array_equal(values[node.input[0]].astype(np.float16), values[node.input[0]])
            if (
                compared[node.op_type] < 40
                and runtimes_cover(node, operands)
                and (short or node.op_type not in DISCRETE)
            ):
                theirs = (by_qonnx if node.domain else by_onnxruntime)(node, operands, opsets[node.domain])
                for ours, other in zip(results, theirs, strict=True):
                    noise = 1e-5 * max(np.abs(ours).max(), 1)
                    np.testing.assert_allclose(ours, other, atol=noise, err_msg=f"seed {seed}: {node}")
                    assert ours.shape == other.shape
                compared[node.op_type] += 1
    assert set(compared) == set(reference.OPERATORS)


def test_values_that_only_approach_a_step_stay_short_of_it():
    (near_one,) = reference.OPERATORS["Tanh"](exact([500.0]))
    (near_zero,) = reference.OPERATORS["Gelu"](exact([-500.0]))
    assert (rounded(near_one, "FLOOR"), rounded(near_zero, "FLOOR")) == (0, -1)
