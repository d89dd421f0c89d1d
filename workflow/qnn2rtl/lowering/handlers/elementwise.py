"""Elementwise operators: they change a value's description and, for the most part, emit nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.ports import HOST_FUNCTIONS
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.forms import Joined
from qnn2rtl.lowering.functions import FUNCTIONS
from qnn2rtl.lowering.real import Real
from qnn2rtl.lowering.registry import CHANNELS_LAST, ONNX, QONNX, Operand, choice, handles
from qnn2rtl.lowering.settling import plain
from qnn2rtl.lowering.site import Site, check_shape
from qnn2rtl.lowering.value import HostCall, Value

_STRAIGHT = ("Add", "Sub", "Mul", "Div", "Neg", "Sum", "Mean", "Max", "Min", "Relu", "Clip", "HardSigmoid")
_FLOAT32_MAX = float(np.finfo(np.float32).max)


def combine(site: Site, formula: Callable[..., Real], *operands: Any) -> Value:
    """Apply a formula to values, constants and arrays, broadcast against each other. None stays None."""
    items = [operand.precise() if isinstance(operand, Constant) else operand for operand in operands]
    shapes = [item.shape if isinstance(item, Value) else np.shape(item) for item in items if item is not None]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ModelError(f"its inputs have the shapes {shapes}, which do not broadcast; check their sizes") from None
    check_shape(shape)
    values = {index: item for index, item in enumerate(items) if isinstance(item, Value)}
    lead = max(values.values(), key=lambda value: np.prod(value.shape)).broadcast(site, shape)
    for index, value in values.items():
        if value.shape != shape and len(values) > 1:  # Arranged while it is small, so that only the spreading is big.
            lead = lead.arranged(site)
            value = value.reshaped((1,) * (len(shape) - len(value.shape)) + value.shape)
            value = value.arranged(site, lead.layout.order)
        values[index] = value.broadcast(site, shape)
    if any((v.layout.digits, v.stored_shape) != (lead.layout.digits, lead.stored_shape) for v in values.values()):
        lead = lead.arranged(site)
        values = {index: value.arranged(site, lead.layout.order) for index, value in values.items()}
    reals = [
        values[index].real(site) if index in values else None if item is None else lead.beside(site, item)
        for index, item in enumerate(items)
    ]
    return lead.holding(formula(*reals))


def _formula(op_type: str, site: Site, *operands: Any, **attributes: Any) -> Value:
    """Elementwise, with broadcasting."""
    if op_type in ("Clip", "Min", "Max"):  # An infinite bound is no bound.
        operands = tuple(map(_finite, operands))
        attributes = {name: np.clip(value, -_FLOAT32_MAX, _FLOAT32_MAX) for name, value in attributes.items()}
    formula = partial(FUNCTIONS[op_type], **attributes)
    result = combine(site, formula if op_type in _STRAIGHT else partial(_curved, formula), *operands)
    return replace(result, call=HostCall(op_type, operands[0])) if op_type in HOST_FUNCTIONS else result


def _curved(formula: Callable[..., Real], x: Real, *others: Real) -> Real:
    """A formula that reads `x` more than once must find the same codes each time, so a waiting pool goes first."""
    if isinstance(x.form, Joined) and not others:
        parts = tuple(_curved(formula, replace(x, form=part)).form for part in x.form.parts)
        return replace(x, form=Joined(parts, x.form.axis))
    return formula(*(replace(real, form=plain(x.site.emit, real.form)) for real in (x, *others)))


def _finite(operand: Any) -> Any:
    if isinstance(operand, Constant) and operand.array.dtype.kind == "f" and np.isinf(operand.array).any():
        return np.clip(operand.array.astype(float), -_FLOAT32_MAX, _FLOAT32_MAX)
    return operand


for _op_type, _function in FUNCTIONS.items():
    handles(_op_type, like=_function)(partial(_formula, _op_type))


@handles("BatchNormalization", domains=(*ONNX, CHANNELS_LAST))
def batch_normalization(
    site: Site,
    x: Value,
    gain: Constant,
    bias: Constant,
    mean: Constant,
    variance: Constant,
    *,
    epsilon: float = float(np.float32(1e-5)),
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Value:
    """For inference, where `momentum` plays no part."""
    choice("training_mode", training_mode, 0)
    choice("spatial", spatial, 1)
    shape = (-1,) if site.channels_last else (-1, *[1] * (len(x.shape) - 2))
    arrays = [constant.precise().reshape(shape) for constant in (gain, bias, mean, variance)]
    if not (variance.array.astype(float) + epsilon > 0).all():
        raise ModelError("its variance plus epsilon is not positive; export the model again")
    return combine(site, lambda x, g, b, m, v: (x - m) * (g / (v + epsilon).sqrt()) + b, x, *arrays)


@handles("Identity", domains=(*ONNX, *QONNX), folds=True)
def identity(site: Site, x: Operand | HostCall) -> Operand | HostCall:
    return x


@handles("Dropout", folds=True)
def dropout(
    site: Site,
    x: Operand,
    rate: Constant | None = None,
    training_mode: Constant | None = None,
    *,
    ratio: float = 0.5,
    seed: int = 0,
) -> Operand:
    """For inference, where it does nothing."""
    choice("training_mode", bool(training_mode and training_mode.array.any()), False)
    return x


@handles("Cast")
def cast(site: Site, x: Value, *, to: int, saturate: int = 1) -> Value:
    """To float32, float64, int32 or int64."""
    kind = choice("type", TensorProto.DataType.Name(to), "FLOAT", "DOUBLE", "INT32", "INT64")
    return x.holding(x.real(site).codes("DOWN")) if kind.startswith("INT") else Value(x.form, x.layout)
