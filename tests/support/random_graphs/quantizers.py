"""Quantized inputs, weights and activations. In every module here, `g` is a Draft."""

import numpy as np

from support.random_graphs.draft import QONNX, require

ROUNDING = ("ROUND", "ROUND", "ROUND", "HALF_EVEN", "FLOOR", "floor", "CEIL", "UP", "DOWN", "HALF_UP", "HALF_DOWN")
DOMAINS = (QONNX, QONNX, "onnx.brevitas", "finn.custom_op.general")


def quant(g, x, reach, shape, bits=None, signed=None):
    """A Quant or BipolarQuant whose range is about `reach`, with parameters of `shape`."""
    bits = bits or g.pick(1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 8)
    signed = g.chance(0.7) if signed is None else signed
    scale = g.constant(g.scale(reach / 2 ** (bits - signed), shape))
    if bits == 1 and signed and g.chance(0.6):
        return g.node("BipolarQuant", x, scale, domain=g.pick(*DOMAINS))
    zero = g.rng.integers(-signed, 2 ** (bits - 1), g.pick((), shape)) if bits > 1 and g.chance(0.25) else 0
    if bits > 2 and g.chance(0.1):
        bits = g.between(2, bits, g.pick(shape, x.shape))
    attributes = {"signed": int(signed), "narrow": int(np.min(bits) > 1 and g.chance(0.3))}
    attributes |= {"rounding_mode": g.pick(*ROUNDING)} if g.chance(0.9) else {}
    operands = scale, g.constant(zero), g.constant(bits)
    return g.node(g.pick("Quant", "Quant", "IntQuant"), x, *operands, domain=g.pick(*DOMAINS), **attributes)


def quantize_linear(g, x, reach):
    by_channel = g.opset >= 13 and g.chance(0.3)
    shape, kind = x.shape[1:2] if by_channel else (), g.pick(np.int8, np.uint8)
    zero = g.rng.integers(-20, 20, shape) + 128 * (kind is np.uint8)
    operands = g.constant(g.scale(reach / 100, shape)), g.constant(zero, kind)
    axis = g.some(axis=1) if by_channel else {}
    return g.node("DequantizeLinear", g.node("QuantizeLinear", x, *operands, **axis), *operands, **axis)


def multi_threshold(g, x):
    layouts = {2: ["", "NC"], 3: ["", "NCW", "NWC"], 4: ["", "NCHW", "NHWC"], 5: ["NCDHW"]}
    require(x.rank in layouts)
    layout, steps = g.pick(*layouts[x.rank]), g.pick(1, 3, 3, 7, 5)
    last = layout.endswith("C") or (not layout and x.rank == 3)
    thresholds = g.offset(x.spread / 2, (g.pick(1, x.shape[-1 if last else 1]), steps))
    attributes = g.some(out_scale=float(g.signed_scale(1.0)), out_bias=float(g.between(-4, 1)))
    attributes |= {"data_layout": layout} if layout else {}
    thresholds = g.constant(np.sort(thresholds) if g.chance(0.8) else thresholds)
    kind = "FLOAT32" if "out_scale" in attributes else "INT4"
    return g.node("MultiThreshold", x, thresholds, domain=QONNX, out_dtype=kind, **attributes)


def trunc(g, x):
    bits, dropped = g.between(2, 5), g.between(1, 3)
    scale = g.scale(x.spread / 2 ** (bits + dropped - 1), g.per_channel(x, 0.2))
    operands = [scale, g.pick(0, 0, 0, 2, 3), bits + dropped]
    attributes = {"rounding_mode": g.pick("FLOOR", *ROUNDING)}
    if g.qonnx_opset == 2:
        operands.append(scale * 2**dropped * g.pick(1, 1, 1.25))
        attributes |= g.some(signed=g.between(0, 1), narrow=g.between(0, 1))
    return g.node("Trunc", x, *map(g.constant, [*operands, bits]), domain=QONNX, **attributes)


def activation_quantizer(g, x):
    def plain():
        return quant(g, x, x.spread, g.per_channel(x, 0.25), signed=g.chance(0.2 if x.floats.min() >= 0 else 0.85))

    return g.attempt(*[plain] * 12, lambda: quantize_linear(g, x, x.spread), lambda: multi_threshold(g, x))


def weights(g, shape, output_axis):
    """Quantized weights, some pruned; dyadic ones lie on steps and ties."""
    values = g.offset(0.5, shape) * (g.rng.random(shape) > g.pick(0, 0, 0.5))
    if g.chance(0.05):
        integers = g.constant(np.clip(np.rint(values * 4), -8, 7))
        g.annotate(integers, "INT4")
        return integers
    by_channel = tuple(size if axis == output_axis else 1 for axis, size in enumerate(shape))
    return quant(g, g.constant(values), 1.0, g.pick((), by_channel), signed=g.chance(0.9))


def bias(g, shape, about):
    values = g.constant(g.offset(about / 2, shape))
    return quant(g, values, about, (), 8, True) if g.chance(0.3) else values


def quantized_input(g, shape):
    """A new input, with a quantizer, a type annotation or a type given as an option."""
    if g.chance(0.2):
        return _typed_input(g, shape)

    def draw(count):
        values = g.rng.uniform(-2.4, 2.4, (count, *shape)) * g.rng.choice([1, 1, 0.3], (count, *[1] * len(shape)))
        return np.float32(np.where(g.rng.random(values.shape) < 0.5, np.round(values * 16) / 16, values))

    x = g.source(shape, draw)
    if g.chance(0.15):
        x = g.node(g.pick("Mul", "Div"), x, g.constant(g.signed_scale(1.0, g.per_channel(x))))
        x = g.node(g.pick("Add", "Sub"), x, g.constant(g.offset(0.3, g.per_channel(x))))
    if g.chance(0.08):
        return quantize_linear(g, x, 2.0)
    return quant(g, x, 2.0, g.per_channel(x, 0.15))


def _typed_input(g, shape):
    annotation, option, values = g.pick(
        ("INT4", "int4", np.arange(-8, 8)),
        ("UINT3", "uint3", np.arange(8)),
        ("BIPOLAR", "bipolar", [-1, 1]),
        ("TERNARY", None, [-1, 0, 1]),
        ("FIXED<5,2>", "fixed<5,2>", np.arange(-16, 16) / 8),
        (None, "ufixed<4,0>", np.arange(16) / 16),
    )
    x = g.source(shape, lambda count: np.float32(g.rng.choice(values, (count, *shape))))
    if annotation and (not option or g.chance(0.5)):
        g.annotate(x, annotation)
    else:
        g.input_types.append(f"{x.name}:{option}")
    return x
