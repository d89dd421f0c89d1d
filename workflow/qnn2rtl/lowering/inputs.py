"""The input ports. An input's first quantizer, with any scaling ahead of it, becomes the port's own encoding."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import GraphBuilder, Port, Tensor
from qnn2rtl.lbir.arrays import MAX_BITS, Shape, compact, inverse
from qnn2rtl.lbir.ports import Reals
from qnn2rtl.lbir.rounding import divide
from qnn2rtl.lowering.exact import Exact, exact
from qnn2rtl.lowering.forms import Emit, Sum
from qnn2rtl.lowering.input_types import InputType
from qnn2rtl.lowering.layout import without_batch
from qnn2rtl.lowering.rounding import code_bounds, round_sum

_ANY_FLOAT = 2**128


class UntypedInputError(ModelError):
    """An input reaches hardware as a float."""

    def __init__(self, name: str, cause: str = "has no quantizer ahead of this") -> None:
        super().__init__(f"input {name!r} {cause}; say what it holds with --input-type, such as int8 or 'fixed<8,4>'")
        self.input_name = name


def in_model_axes(array: Exact, order: Shape) -> Reals:
    """An array of a port's tensor, as floats that broadcast against the model's shape."""
    floats = compact(array).astype(np.float64)
    return floats.reshape(()) if floats.size == 1 else floats.transpose(inverse(order))


@dataclass(frozen=True)
class Source:
    """A model's input. `shape` and `order` leave out the batch axis."""

    name: str
    shape: Shape
    order: Shape

    @property
    def stored_shape(self) -> Shape:
        return without_batch((1, *(self.shape[axis] for axis in self.order)))


class Inputs:
    """The ports so far, and the stand-ins for inputs that are still floats."""

    def __init__(self, builder: GraphBuilder) -> None:
        self._builder = builder
        self._floats: dict[Tensor, Source] = {}
        self._ports: dict[str, Port] = {}

    def untyped(self, source: Source) -> Sum:
        reach = np.full((1,) * len(source.stored_shape), _ANY_FLOAT, object)
        tensor = Tensor(source.name, source.stored_shape, -reach, reach)
        self._floats[tensor] = source
        return Sum.of(tensor)

    def typed(self, source: Source, kind: InputType, scale: Exact, offset: Exact) -> Sum:
        """`scale` and `offset` broadcast against the stored shape."""
        tensor = self._builder.input(source.name, source.stored_shape, kind.low, kind.high)
        form = Sum.of(tensor, scale * exact(kind.scale), scale * exact(kind.offset) + offset)
        self._ports[source.name] = replace(_port(source, form, kind.rounding), saturating=False)
        return form

    def is_float(self, form: Sum) -> bool:
        return any(tensor in self._floats for tensor in form.terms)

    def require_codes(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors:
            if tensor in self._floats:
                raise UntypedInputError(tensor.name)

    def quantize(self, emit: Emit, form: Sum, mode: str) -> Sum | None:
        """If `form` scales a float input, make its rounding the host's job and return the codes."""
        if not self.is_float(form):
            return None
        if len(form.terms) > 1 or form.bounds is None or np.abs(form.bounds[1] - form.bounds[0]).max() > 2**MAX_BITS:
            self.require_codes(form.terms)
        stand_in, gain = form.term
        source, (low, high) = self._floats[stand_in], code_bounds(form, mode)
        ignored = gain == 0
        if ignored.any():
            constant = np.clip(divide(form.offset, 1, mode), low, high).astype(np.int64)
            low, high, gain = np.where(ignored, constant, low), np.where(ignored, constant, high), gain + ignored * 1
        known = self._ports.get(source.name)
        tensor = known.tensor if known else self._builder.input(source.name, stand_in.shape, low.min(), high.max())
        port = _port(source, Sum.of(tensor, 1 / gain, -form.offset / gain), mode)
        if known is None:
            self._ports[source.name] = port
        elif not (_same_encoding(known, port) and tensor.min <= low.min() and high.max() <= tensor.max):
            raise UntypedInputError(source.name, "has quantizers that differ")
        return round_sum(emit, replace(Sum.of(tensor), bounds=(exact(low), exact(high))), "FLOOR")

    def port(self, source: Source) -> Port:
        """An input that nothing reads gets one bit an element."""
        if source.name not in self._ports:
            tensor = self._builder.input(source.name, source.stored_shape, 0, 1)
            self._ports[source.name] = _port(source, Sum.of(tensor), "ROUND")
        return self._ports[source.name]


def _port(source: Source, form: Sum, rounding: str) -> Port:
    tensor, scale = form.term
    arrays = in_model_axes(scale, source.order), in_model_axes(form.offset, source.order)
    return Port(source.name, tensor, source.shape, source.order, *arrays, rounding)


def _same_encoding(one: Port, other: Port) -> bool:
    return one.rounding == other.rounding and bool(
        np.all(one.scale == other.scale) & np.all(one.offset == other.offset)
    )
