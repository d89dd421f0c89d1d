"""Arithmetic, activations and changes of type. A function of one 8-bit tensor becomes a table."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from qnn2rtl.custom_ops import DOMAIN
from qnn2rtl.custom_ops.fixed_point import ADD_HEADROOM, add_terms, round_away, scale_twice, shift_away, split_factor
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.tflite.emitter import ACTIVATION_RANGES, Emitter, code_range, handles
from qnn2rtl.frontends.tflite.reader import Operator, Tensor
from qnn2rtl.lbir.arrays import Ints, compact

FUNCTIONS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "LOGISTIC": ("Sigmoid", lambda x: 1 / (1 + np.exp(-x))),
    "TANH": ("Tanh", np.tanh),
    "ELU": ("Elu", lambda x: np.where(x < 0, np.expm1(x), x)),
    "EXP": ("Exp", np.exp),
    "GELU": ("Gelu", lambda x: x * np.vectorize(math.erfc)(-x * math.sqrt(0.5)) / 2),
}
FLOAT_ONLY = {"DIV": "Div", "NEG": "Neg", "SQRT": "Sqrt", "LOG": "Log"}


def _gelu_by_tanh(x: Any) -> Any:
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def _factor(op: Operator, gain: Any = 1.0) -> tuple[Ints, Ints]:
    """What takes codes of the first input, times `gain`, to the output's scale. The kernels find it in float64."""
    return split_factor(float(op.inputs[0].scale) * float(gain) / float(op.output.scale))


def _times(x: Ints, op: Operator, gain: Any = 1.0) -> Ints:
    return scale_twice(x, *_factor(op, gain))


def _clamped(centred: Ints, op: Operator, activation: str) -> Ints:
    zero, low, high = code_range(op.output, activation).values()
    return np.clip(centred, low - zero, high - zero)


def _with_constant(g: Emitter, op: Operator, function: Callable[[Ints, Ints], Ints]) -> str:
    """Tabulate a function of two tensors, of which one is constant."""
    a, b = op.inputs
    if b.data is not None:
        return g.lookup(a, op.output, lambda x: function(x, compact(b.centred())[..., None]))
    return g.lookup(b, op.output, lambda x: function(compact(a.centred())[..., None], x))


@handles("ADD", "SUB")
def add(g: Emitter, op: Operator) -> str:
    if not op.output.quantized:
        return g.activate(g.emit(op.kind.title(), *map(g.value, op.inputs), label=""), op)
    scales = [float(tensor.scale) for tensor in op.inputs]
    common = 2 * max(scales)
    factors = [scales[0] / common, scales[1] / common, common / (float(op.output.scale) * 2**ADD_HEADROOM)]
    (multipliers, shifts), subtract = split_factor(factors), op.kind == "SUB"

    def total(a: Ints, b: Ints) -> Ints:
        left, right = add_terms(a, b, multipliers, shifts, subtract)
        return _clamped(scale_twice(left + right, multipliers[2], shifts[2]), op, op.activation)

    if any(tensor.data is not None for tensor in op.inputs):
        return _with_constant(g, op, total)
    operands = [g.value(tensor) for tensor in op.inputs]
    shape = np.broadcast_shapes(*map(g.shape, operands))
    attributes = {"multipliers": multipliers.tolist(), "shifts": shifts.tolist(), "subtract": int(subtract)}
    operands = [g.expand(x, shape) for x in operands]
    return g.emit(
        "RescaledAdd", *operands, domain=DOMAIN, label="", **attributes, **code_range(op.output, op.activation)
    )


@handles("MUL")
def multiply(g: Emitter, op: Operator) -> str:
    if not op.output.quantized:
        return g.activate(g.emit("Mul", *map(g.value, op.inputs), label=""), op)
    gain = op.inputs[1].scale
    if any(tensor.data is not None for tensor in op.inputs):
        return _with_constant(g, op, lambda a, b: _clamped(_times(a * b, op, gain), op, op.activation))
    return g.requantize(g.emit("Mul", *map(g.value, op.inputs), label=""), op, 0, _factor(op, gain))


@handles("MAXIMUM", "MINIMUM")
def extreme(g: Emitter, op: Operator) -> str:
    if op.output.quantized and any(tensor.data is not None for tensor in op.inputs):
        pick, (a, b) = np.maximum if op.kind == "MAXIMUM" else np.minimum, op.inputs
        return _with_constant(g, op, lambda x, y: pick(x + a.zero, y + b.zero) - op.output.zero)
    return g.emit(op.kind[:3].title(), *map(g.value, op.inputs), label="")


@handles(*ACTIVATION_RANGES.keys() - {"NONE"})
def relu(g: Emitter, op: Operator) -> str:
    (source,) = op.inputs
    if not source.quantized:
        return g.activate(g.value(source), op, op.kind)
    return g.lookup(source, op.output, lambda x: _clamped(_times(x, op), op, op.kind))


@handles("LEAKY_RELU")
def leaky_relu(g: Emitter, op: Operator) -> str:
    (source,), alpha = op.inputs, op.options["Alpha"]
    if not source.quantized:
        return g.emit("LeakyRelu", g.value(source), alpha=alpha)
    return g.lookup(source, op.output, lambda x: np.where(x >= 0, _times(x, op), _times(x, op, alpha)))


@handles("PRELU")
def parametric_relu(g: Emitter, op: Operator) -> str:
    source, alpha = op.inputs
    g.known(alpha)
    if not source.quantized:
        return g.emit("PRelu", g.value(source), g.constant(alpha.real()))
    return _with_constant(g, op, lambda x, slope: np.where(x >= 0, _times(x, op), _times(x * slope, op, alpha.scale)))


@handles("ABS")
def absolute(g: Emitter, op: Operator) -> str:
    (source,) = op.inputs
    if not source.quantized:
        return g.emit("Abs", g.value(source))
    return g.lookup(source, op.output, lambda x: _times(np.abs(x), op))


@handles(*FUNCTIONS)
def function(g: Emitter, op: Operator) -> str:
    (source,), (standard, real) = op.inputs, FUNCTIONS[op.kind]
    by_tanh = bool(op.options.get("Approximate"))
    if not source.quantized:
        return g.emit(standard, g.value(source), approximate="tanh" if by_tanh else None)

    def table(x: Ints) -> Ints:
        inputs = (x.astype(np.float32) * source.scale).astype(np.float64)
        with np.errstate(over="ignore"):
            values = np.minimum((_gelu_by_tanh if by_tanh else real)(inputs), 1e20).astype(np.float32)
        return round_away(values * (np.float32(1) / op.output.scale))

    return g.lookup(source, op.output, table)


@handles("HARD_SWISH")
def hard_swish(g: Emitter, op: Operator) -> str:
    (source,) = op.inputs
    if not source.quantized:
        return g.emit("HardSwish", g.value(source))

    def factor16(factor: Any) -> tuple[int, int]:
        multiplier, shift = map(int, split_factor(factor))
        return min((multiplier + 2**15) >> 16, 2**15 - 1), 31 - shift

    def saturate(x: Ints) -> Ints:
        return np.clip(x, -(2**15), 2**15 - 1)

    def table(x: Ints) -> Ints:
        """The kernel works in 16-bit fixed point, on inputs with 7 more fraction bits."""
        fine, step = x << 7, source.scale / np.float32(128)
        multiplier, exponent = factor16(step / np.float32(3 / 2**15))
        gate = scale_twice(saturate(fine << max(exponent - 1, 0)), multiplier, 15)
        gate = saturate(gate * 2) if exponent > 0 else shift_away(gate, -exponent)
        multiplier, exponent = factor16(step / op.output.scale)
        product = ((gate + 2**15) >> 1) * scale_twice(fine, multiplier, 15)
        return shift_away(np.sign(product) * (np.abs(product) >> 15), -exponent)

    return g.lookup(source, op.output, table)


@handles(*FLOAT_ONLY)
def float_function(g: Emitter, op: Operator) -> str:
    if op.output.quantized:
        raise ModelError("its integer kernel cannot be compiled; compile the float model with --calibration")
    return g.activate(g.emit(FLOAT_ONLY[op.kind], *map(g.value, op.inputs)), op)


@handles("SOFTMAX", "LOG_SOFTMAX")
def softmax(g: Emitter, op: Operator) -> str:
    """This runs on the host, on real values."""
    (source,) = op.inputs
    gain = op.options.get("Beta", 1.0) * (source.scale if source.quantized else 1.0)
    x = g.value(source) if gain == 1 else g.emit("Mul", g.value(source), g.constant(gain))
    return g.emit(op.kind.title().replace("_", ""), x, label="", axis=-1)


@handles("DEQUANTIZE")
def dequantize(g: Emitter, op: Operator) -> str:
    (source,) = op.inputs
    return g.emit("Mul", g.value(source), g.constant(source.scale)) if source.quantized else g.value(source)


@handles("QUANTIZE")
def quantize(g: Emitter, op: Operator) -> str:
    (source,), output = op.inputs, op.output
    if not output.quantized:
        return g.value(source)
    if source.quantized:
        return g.lookup(source, output, lambda x: _times(x, op))
    return _quantize_real(g, g.emit("Div", g.value(source), g.constant(output.scale)), output)


def _quantize_real(g: Emitter, steps: str, output: Tensor) -> str:
    """TFLite rounds a tie away from the real 0, and QONNX away from code 0: so round first, then add the zero point."""
    low = output.limits[0] - output.zero
    if low in (0, -128):
        return g.quant(steps, 0, 8, low < 0, "HALF_UP")
    return g.narrow(g.quant(steps, 0, 9, True, "HALF_UP"), output)
