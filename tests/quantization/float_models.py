"""Small float ONNX models."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Sketch:
    """A graph under construction. An array among a node's inputs becomes a constant."""

    def __init__(self, seed=0):
        self.rng, self.nodes, self.constants = np.random.default_rng(seed), [], []

    def __call__(self, kind, *inputs, name=None, domain=None, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = name or f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [f"{name}_out"], name, domain=domain, **attributes))
        return f"{name}_out"

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def normal(self, *shape):
        return (self.rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)

    def batch_norm(self, x, channels):
        gain = self.rng.choice([-1.5, 0.5, 2], channels).astype(np.float32)
        return self("BatchNormalization", x, gain, self.normal(channels), self.normal(channels), np.abs(gain))

    def model(self, shape, *outputs, opset=19):
        inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", *shape])]
        ends = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "model", inputs, ends, self.constants)
        domains = {node.domain: 1 for node in self.nodes} | {"": opset}
        opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
        return onnx.shape_inference.infer_shapes(helper.make_model(graph, opset_imports=opsets, ir_version=10))


def branching_cnn(opset=19, batch_norm=True):
    """A residual block, a concatenation, a gate, both pools and a softmax, on inputs of (3, 8, 8)."""
    s, pads = Sketch(), [1, 1, 1, 1]
    x = s("Conv", "x", s.normal(6, 3, 3, 3), s.normal(6), pads=pads, name="first")
    x = s("Relu", s("MaxPool", s.batch_norm(x, 6) if batch_norm else x, kernel_shape=[2, 2], strides=[2, 2]))
    y = s("Conv", x, s.normal(6, 1, 3, 3), s.normal(6), pads=pads, group=6, name="depthwise")
    y = s("Add", x, s("LeakyRelu", y, alpha=0.2))
    y = s("Concat", s("Mul", y, s("Sigmoid", y)), s("Conv", x, s.normal(2, 6, 1, 1), name="side"), axis=1)
    y = s("Flatten", s("GlobalAveragePool", s("AveragePool", y, kernel_shape=[3, 3])))
    y = s("Relu", s("Gemm", y, s.normal(12, 8), s.normal(12), transB=1, name="hidden"))
    y = s("Add", s("MatMul", y, s.normal(5, 12).T, name="last"), s.normal(5))
    return s.model((3, 8, 8), s("Softmax", y, axis=1), opset=opset)


def images(count, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(count, 3, 8, 8)) + rng.normal(size=(count, 3, 1, 1))).astype(np.float32)
