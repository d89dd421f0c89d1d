"""Arithmetic with constants, batch norm and activations."""

import numpy as np

from support.random_graphs.draft import require
from support.random_graphs.windows import in_either_layout


def batch_norm(g, x):
    channels = x.shape[1]
    if g.dyadic:  # variance + epsilon is the square of a power of two
        deviation = float(g.scale(x.spread))
        variance, attributes = deviation**2 * g.rng.choice([0, 0.75, 3.75], channels), {"epsilon": deviation**2 / 4}
    else:
        variance, attributes = g.scale(x.spread**2 / 2, channels), g.some(epsilon=1e-3, momentum=0.99)
    gain = g.signed_scale(1.0, channels) * (g.rng.random(channels) > 0.03)
    operands = gain, g.offset(0.3, channels), g.offset(x.spread / 3, channels), variance
    return in_either_layout(g, "BatchNormalization", x, *map(g.constant, operands), **attributes)


def with_constant(g, x, probability=0.4):
    op_type, shape = g.pick("Add", "Sub", "Mul", "Div"), g.per_channel(x, probability)
    values = g.offset(x.spread / 3, shape) if op_type in ("Add", "Sub") else g.signed_scale(1.0, shape)
    operands = x, g.constant(values)
    return g.node(op_type, *(operands[::-1] if op_type != "Div" and g.chance(0.3) else operands))


def affine(g, x):
    return g.pick(batch_norm, batch_norm, with_constant, with_constant, with_constant, _trivial)(g, x)


def _trivial(g, x):
    return g.node(g.pick("Neg", "Identity"), x)


def activation(g, x):
    def since(opset, op_type, **attributes):
        require(g.opset >= opset)
        return g.node(op_type, x, **attributes)

    def clip():
        low, high = np.sort(g.offset(x.spread / 2, 2)) + np.array([-1, 1]) * g.scale(x.spread / 4)
        return g.node(
            "Clip", x, *g.pick((g.constant(low), g.constant(high)), (None, g.constant(high)), [g.constant(low)])
        )

    def spelt_out_gelu():
        bent = g.node("Add", g.node("Erf", g.node("Div", x, g.constant(2**0.5))), g.constant(1))
        return g.node("Mul", g.node("Mul", x, bent), g.constant(0.5))

    return g.attempt(
        *[lambda: g.node("Relu", x)] * 6,
        clip,
        spelt_out_gelu,
        lambda: g.node("Abs", x),
        lambda: g.node("Sigmoid", x),
        lambda: g.node("Tanh", x),
        lambda: g.node("Mul", x, g.node("Sigmoid", x)),
        lambda: g.node("LeakyRelu", x, **g.some(alpha=float(g.signed_scale(0.2)))),
        lambda: g.node("PRelu", x, g.constant(g.signed_scale(0.3, g.per_channel(x, 0.8)))),
        lambda: g.node("HardSigmoid", x, **g.some(alpha=float(g.scale(0.2)), beta=0.25)),
        lambda: g.node("Elu", x, **g.some(alpha=float(g.scale(1.0)))),
        lambda: g.node("Selu", x, **g.some(alpha=1.5, gamma=float(g.scale(1.0)))),
        lambda: since(14, "HardSwish"),
        lambda: since(20, "Gelu", **g.some(approximate=g.pick("none", "tanh", "tanh"))),
    )
