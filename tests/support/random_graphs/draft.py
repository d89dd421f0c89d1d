"""A graph under construction. Each node is run on a few samples as it is added, so that later scales can fit."""

import math
from dataclasses import dataclass

import numpy as np
from onnx import StringStringEntryProto, TensorAnnotation, TensorProto, helper, numpy_helper

from support import reference

QONNX = "qonnx.custom_op.general"
PILOT_SAMPLES = 3
MAX_ELEMENTS = 160
AWKWARD_NAMES = ("wire", "a b", "/m/0.x", "*/ \"q' `d", "Ünï 層", "9\\", "x\ny", "clk")


class Unsuitable(Exception):
    """The drawn operator does not fit its input, so another is drawn."""


def require(condition):
    if not condition:
        raise Unsuitable


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor, with its exact value in each pilot sample; a constant has just one."""

    name: str
    samples: list

    @property
    def shape(self):
        return self.samples[0].shape

    @property
    def rank(self):
        return len(self.shape)

    @property
    def floats(self):
        return np.array(self.samples).astype(float)

    @property
    def spread(self):
        """A typical magnitude, never 0."""
        return float(np.quantile(np.abs(self.floats), 0.9)) or 1.0


class Draft:
    """With `dyadic`, constants are short binary fractions, so values often lie exactly on a step."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.dyadic = self.chance(0.5)
        self.opset = self.pick(11, 13, 13, 19, 20, 20)
        self.qonnx_opset = self.pick(1, 2)
        self.awkward = self.chance(0.1)
        self.nodes, self.constants, self.annotations = [], [], []
        self.inputs = []  # (value, a function that draws n samples)
        self.input_types = []

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high, size=None):
        return self.rng.integers(low, high, size, endpoint=True).tolist()

    def some(self, **attributes):
        """Each of these attributes, or its default."""
        return {name: value for name, value in attributes.items() if self.chance(0.5)}

    def axis(self, axis, rank):
        """An axis, counted from either end."""
        return self.pick(axis, axis, axis - rank)

    def scale(self, about, shape=()):
        """Positive numbers near `about`."""
        values = about * 2.0 ** self.rng.uniform(-0.8, 0.8, shape)
        return np.float32(2.0 ** np.round(np.log2(values)) if self.dyadic else values)

    def signed_scale(self, about, shape=()):
        factors = self.rng.choice([1, 1, 1, -1, 1.5, -0.75], shape)
        return np.float32(self.scale(about, shape) * factors)

    def offset(self, about, shape=()):
        values, unit = self.rng.normal(size=shape) * about, 2.0 ** (round(math.log2(about)) - 3)
        return np.float32(np.round(values / unit) * unit if self.dyadic else values)

    def per_channel(self, x, probability=0.4):
        """The shape of a parameter of `x`: a scalar, one a channel, or now and then one an element or a column."""
        if not self.chance(probability):
            return self.pick((), (), (1,))
        channels = (x.shape[1], *[1] * (x.rank - 2))
        return self.pick(channels, channels, channels, (1, *channels), (1, *channels), x.shape[1:], x.shape[-1:])

    def attempt(self, *makers, tries=30):
        """The result of a maker, drawn again, and its nodes taken back, for as long as it is unsuitable."""
        lists = self.nodes, self.constants, self.annotations, self.inputs, self.input_types
        for _ in range(tries):
            lengths = list(map(len, lists))
            try:
                return self.pick(*makers)()
            except Unsuitable:
                for items, length in zip(lists, lengths, strict=True):
                    del items[length:]
        raise Unsuitable

    def _name(self, stem, index):
        return f"{self.pick(*AWKWARD_NAMES) if self.awkward else stem}_{index}"

    def constant(self, values, dtype=np.float32):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
        return Value(self.constants[-1].name, [reference.constant(self.constants[-1])])

    def integers(self, values):
        return self.constant(values, np.int64)

    def source(self, shape, draw):
        """A graph input. `draw(count)` gives real samples."""
        samples = [reference.exact(x[None]) for x in draw(PILOT_SAMPLES)]
        self.inputs.append((Value(self._name("x", f"in{len(self.inputs)}").replace(":", ""), samples), draw))
        assert self.inputs[-1][0].shape == (1, *shape)
        return self.inputs[-1][0]

    def annotate(self, x, datatype):
        entry = StringStringEntryProto(key="finn_datatype", value=datatype)
        self.annotations.append(TensorAnnotation(tensor_name=x.name, quant_parameter_tensor_names=[entry]))

    def node(self, op_type, *inputs, domain="", outputs=1, **attributes):
        """Add a node; None stands for an absent operand. Returns its output, or a list of several."""
        while inputs[-1] is None:
            inputs = inputs[:-1]
        name = self._name(op_type, len(self.nodes))
        names = [f"{name}_out{index or ''}" for index in range(outputs)]
        node = helper.make_node(
            op_type, [x.name if x else "" for x in inputs], names, name, domain=domain, **attributes
        )
        count = max(len(x.samples) for x in inputs if x)
        operands = [[x.samples[index % len(x.samples)] if x else None for x in inputs] for index in range(count)]
        results = [reference.run_node(node, values, count == 1) for values in operands]
        require(count == 1 or all(0 < y.size <= MAX_ELEMENTS and y.ndim >= 1 and len(y) == 1 for y in results[0]))
        self.nodes.append(node)
        values = [Value(name, list(parts)) for name, parts in zip(names, zip(*results, strict=True), strict=True)]
        return values[0] if outputs == 1 else values

    def with_list(self, op_type, x, name, values, since, **attributes):
        """A node whose list `name` is an attribute before opset `since`, and an operand from then on."""
        if self.opset >= since:
            return self.node(op_type, x, self.integers(values), **attributes)
        return self.node(op_type, x, **{name: values}, **attributes)

    def model(self, outputs):
        indices = {name for node in self.nodes if node.op_type == "ArgMax" for name in node.output}

        def declare(x):
            kind = TensorProto.INT64 if x.name in indices else TensorProto.FLOAT
            return helper.make_tensor_value_info(x.name, kind, x.shape)

        sources = [declare(x) for x, _ in self.inputs]
        graph = helper.make_graph(self.nodes, "random", sources, list(map(declare, outputs)), self.constants)
        graph.quantization_annotation.extend(self.annotations)
        versions = {
            node.domain: 1 if node.domain == reference.CHANNELS_LAST else self.qonnx_opset for node in self.nodes
        }
        opsets = [helper.make_opsetid(*entry) for entry in (versions | {"": self.opset}).items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)
