"""The one walk over the graph."""

import graphlib
from dataclasses import replace
from functools import cached_property
from typing import Any

import onnx
from onnx import helper, numpy_helper

import qnn2rtl.lowering.handlers  # noqa: F401
from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Graph, GraphBuilder, Port
from qnn2rtl.lbir.arrays import Shape
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.exact import LONG_CHAIN
from qnn2rtl.lowering.folding import FOLDABLE, fold
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.inputs import Inputs, Source, UntypedInputError
from qnn2rtl.lowering.integer_types import IntegerTypes
from qnn2rtl.lowering.layout import without_batch
from qnn2rtl.lowering.outputs import class_of, constant_value, output_port
from qnn2rtl.lowering.problems import Problems, guess_shapes
from qnn2rtl.lowering.registry import CHANNELS_LAST, HANDLERS, ONNX
from qnn2rtl.lowering.site import Site
from qnn2rtl.lowering.sources import Typing, read_sources
from qnn2rtl.lowering.value import Value
from qnn2rtl.options.lowering import LoweringOptions
from qnn2rtl.progress import progress

_MALFORMED = (ValueError, IndexError, TypeError, AttributeError, ZeroDivisionError, OverflowError)
"""What NumPy and Python raise on shapes and attributes that break the ONNX specification."""


def lower(model: onnx.ModelProto, options: LoweringOptions | None = None, name: str = "model") -> Graph:
    """Lower a QONNX model to LBIR exactly, or raise one ModelError that names every node in the way."""
    options = options or LoweringOptions()
    sources = read_sources(model.graph)
    typing = Typing(model.graph, sources, options)
    while True:
        walk = _Walk(model, name, sources, typing)
        outputs = walk.run(options.class_only)
        if not (walk.untyped and typing.fallback):
            walk.problems.raise_any()
            return walk.site.builder.finish(outputs, [walk.site.inputs.port(source) for source in sources])
        typing.types |= dict.fromkeys(walk.untyped, typing.fallback)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _label(node: onnx.NodeProto) -> str:
    return node.name or next(iter(node.output), "")


class _Walk:
    def __init__(self, model: onnx.ModelProto, name: str, sources: list[Source], typing: Typing) -> None:
        builder = GraphBuilder(name)
        self.model, self.sources = model, sources
        self.site = Site(builder, Inputs(builder), {})
        self.opsets = {entry.domain.replace("ai.onnx", ""): entry.version for entry in model.opset_import}
        self.integer_types = IntegerTypes(model.graph)
        self.problems, self.untyped = Problems(), set[str]()
        self.tensors: dict[str, Any] = {source.name: typing.value(self.site.inputs, source) for source in sources}
        for tensor in model.graph.initializer:
            try:
                self.tensors[tensor.name] = Constant(numpy_helper.to_array(tensor))
            except (*_MALFORMED, KeyError) as error:
                raise ModelError(
                    f"the constant {tensor.name!r} is damaged ({error}); export the model again"
                ) from error

    def run(self, class_only: bool) -> list[Port]:
        nodes, needed = self._ordered(), {output.name for output in self.model.graph.output}
        for node in reversed(nodes):
            if needed.intersection(node.output):
                needed.update(filter(None, node.input))
        for node in progress(nodes, "Lowering"):
            try:
                self._lower(node, needed)
            except (ModelError, RecursionError, *_MALFORMED) as error:
                if needed.intersection(node.output):
                    self._refuse(f"{node.op_type} {_label(node)!r}", error)
                    self._stand_in(node)
        ports = []
        for output in self.model.graph.output:
            site, result = replace(self.site, name=output.name), self.tensors.get(output.name)
            try:
                if isinstance(result, Constant):
                    result = constant_value(site, result, site.inputs.port(self.sources[0]).tensor)
                if result is not None:
                    ports.append(output_port(site, class_of(site, result) if class_only else result))
            except (ModelError, RecursionError, *_MALFORMED) as error:
                self._refuse(f"output {output.name!r}", error)
        return ports

    def _ordered(self) -> list[onnx.NodeProto]:
        """The file's order if it can be run, else one that can."""
        nodes = list(self.model.graph.node)
        makers: dict[str, int] = {}
        for index, node in enumerate(nodes):
            for name in filter(None, node.output):
                if name in self.tensors or makers.setdefault(name, index) != index:
                    raise ModelError(f"the tensor {name!r} is made twice; export the model again")
        for name in (
            *(name for node in nodes for name in node.input if name),
            *(o.name for o in self.model.graph.output),
        ):
            if name not in makers and name not in self.tensors:
                raise ModelError(f"nothing makes the tensor {name!r}; export the model again")
        earlier = {index: [makers[name] for name in node.input if name in makers] for index, node in enumerate(nodes)}
        if all(maker < index for index, before in earlier.items() for maker in before):
            return nodes
        try:
            return [nodes[index] for index in graphlib.TopologicalSorter(earlier).static_order()]
        except graphlib.CycleError as error:
            place = _label(nodes[error.args[1][0]])
            raise ModelError(f"node {place!r} depends on its own result; remove the cycle") from None

    def _lower(self, node: onnx.NodeProto, needed: set[str]) -> None:
        site = replace(
            self.site,
            name=_label(node),
            opset=self.opsets.get(node.domain.replace("ai.onnx", ""), 1),
            outputs=len(node.output),
            channels_last=node.domain == CHANNELS_LAST,
        )
        attributes = {attribute.name: _attribute(attribute) for attribute in node.attribute}
        inputs = [self.tensors.get(name) for name in node.input]
        known = all(name in self.tensors for name in node.input if name)
        constant = all(isinstance(operand, Constant) for operand in inputs if operand is not None)
        handler = HANDLERS.get(node.op_type)
        if constant and node.domain in ONNX and node.op_type in FOLDABLE and (known or handler is None):
            results: Any = fold(site, node, inputs, attributes) if known else None
        elif handler is None or node.domain not in handler.domains:
            kind = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
            raise ModelError(f"the operator {kind} is not supported; replace it by one from the manual's list")
        else:
            handler.check_attributes(attributes)
            if known:
                handler.check_inputs(inputs)
                if constant and not handler.folds:
                    raise ModelError("all its inputs are constants; store its result in the model instead")
                self.integer_types.follow(node, inputs, attributes)
            results = handler.function(site, *inputs, **attributes) if known else None
        if results is None:
            self._stand_in(node)
            return
        results = results if isinstance(results, list) else [results]
        if needed.intersection(node.output[len(results) :]):
            raise ModelError(f"its output {node.output[len(results)]!r} is not supported; use only its first")
        self.tensors.update((name, result) for name, result in zip(node.output, results, strict=False) if name)

    def _refuse(self, place: str, error: Exception) -> None:
        if isinstance(error, UntypedInputError):
            self.untyped.add(error.input_name)
        if isinstance(error, RecursionError):
            error = ModelError(LONG_CHAIN)
        known = isinstance(error, ModelError)
        self.problems.add(
            place, str(error) if known else f"its inputs and attributes do not agree ({error}); check them"
        )

    def _stand_in(self, node: onnx.NodeProto) -> None:
        """Give a refused node's results made-up codes, so that the nodes after it are checked too."""
        if any(isinstance(self.tensors.get(name), Value) for name in node.input):
            for name in filter(self._shapes.get, node.output):
                shape = self._shapes[name]
                self.tensors[name] = Value.stored(
                    Sum.of(self.site.builder.input(name, without_batch(shape), 0, 1)), shape
                )

    @cached_property
    def _shapes(self) -> dict[str, Shape]:
        return guess_shapes(self.model)
