"""Small QONNX graphs written by hand, and their comparison with the exact reference."""

import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from qnn2rtl import lbir
from qnn2rtl.lowering import lower
from qnn2rtl.options.lowering import LoweringOptions
from support.reference import evaluate

QONNX = "qonnx.custom_op.general"


class Sketch:
    """`sketch.Relu(x)` adds a node. An operand that is not a tensor's name becomes a constant."""

    def __init__(self, opset=20, seed=0):
        self.opset, self.rng = opset, np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs = [], [], []

    def __getattr__(self, op_type):
        def add(*operands, name=None, **attributes):
            names = [x if isinstance(x, str) else self.constant(x) for x in operands]
            name = name or f"{op_type.lower()}{len(self.nodes)}"
            domain = QONNX if op_type in ("Quant", "BipolarQuant", "Trunc", "MultiThreshold") else ""
            self.nodes.append(helper.make_node(op_type, names, [f"{name}_out"], name, domain=domain, **attributes))
            return f"{name}_out"

        return add

    def constant(self, value):
        keep = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iub"
        self.constants.append(
            numpy_helper.from_array(np.asarray(value, None if keep else "f4"), f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def raw(self, *shape):
        self.inputs.append(helper.make_tensor_value_info(f"x{len(self.inputs)}", TensorProto.FLOAT, (1, *shape)))
        return self.inputs[-1].name

    def quant(self, x, scale, bits, zero=0, signed=1, narrow=0, mode="ROUND"):
        return self.Quant(x, scale, zero, bits, signed=signed, narrow=narrow, rounding_mode=mode)

    def input(self, *shape, scale=0.25, bits=4, **options):
        return self.quant(self.raw(*shape), scale, bits, **options)

    def weights(self, *shape, scale=0.125, bits=4):
        return self.quant(self.rng.uniform(-1, 1, shape) * scale * 2 ** (bits - 1), scale, bits)

    def norm(self, x, channels):
        gain, bias, mean = self.rng.normal(size=(3, channels))
        return self.BatchNormalization(x, gain, bias, mean, self.rng.uniform(0.5, 2, channels))

    def model(self, *outputs):
        ends = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "sketch", self.inputs, ends, self.constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.opset), helper.make_opsetid(QONNX, 1)]
        )

    def lower(self, *outputs, **options):
        return lower(self.model(*outputs), LoweringOptions(**options))

    def check(self, *outputs, samples=40):
        """Lower, compare with the reference on seeded codes, and return the graph."""
        graph = self.lower(*outputs)
        ranges = [port.tensor for port in graph.inputs]
        return self._compare(graph, outputs, [self.rng.integers(t.min, t.max + 1, (samples, *t.shape)) for t in ranges])

    def check_all(self, *outputs):
        """The same for every combination of the inputs' codes, each given to all elements of its input."""
        graph = self.lower(*outputs)
        ranges = [port.tensor for port in graph.inputs]
        columns = np.array(list(itertools.product(*(range(t.min, t.max + 1) for t in ranges)))).T
        codes = [np.multiply.outer(column, np.ones(t.shape, int)) for column, t in zip(columns, ranges, strict=True)]
        return self._compare(graph, outputs, codes)

    def _compare(self, graph, outputs, codes):
        real = [port.decode(x).astype("f4") for port, x in zip(graph.inputs, codes, strict=True)]
        expected = evaluate(self.model(*outputs), real)
        for port, got, wanted in zip(graph.outputs, lbir.run(graph, lbir.encode(graph, real)), expected, strict=True):
            wanted = wanted.astype(float).reshape(len(got), *port.shape)
            scale = np.where(port.scale == 0, 1, port.scale)
            plain = lbir.Port(port.name, port.tensor, port.shape, port.order, np.array(1.0), np.array(0.0))
            np.testing.assert_array_equal(
                plain.decode(got) * (port.scale != 0), np.rint((wanted - port.offset) / scale)
            )
        return graph


def operators(graph):
    return [type(node.op).__name__ for node in graph.nodes]


def ints(*values):
    return np.array(values, np.int64)
