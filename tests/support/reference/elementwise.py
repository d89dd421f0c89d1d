"""Arithmetic and activations."""

import numpy as np
from gmpy2 import mpq

from support.reference.numbers import HALF, PI, each, erf, exact, exp, sqrt


def single(value):
    """An attribute's default, as the float32 that ONNX would store."""
    return float(np.float32(value))


def sigmoid(x):
    return 1 / (1 + exp(-x))


def tanh(x):
    return 2 * sigmoid(2 * x) - 1


def elu(x, alpha=1.0):
    return each(lambda v: v if v > 0 else mpq(alpha) * (exp(v) - 1), x)


def selu(x, alpha=1.67326319217681884765625, gamma=1.05070102214813232421875):
    return elu(x, alpha) * mpq(gamma)


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return each(lambda v: v / 2 * (1 + tanh(sqrt(2 / PI) * (v + mpq(44715, 10**6) * v**3))), x)
    return each(lambda v: v / 2 * (1 + erf(v / sqrt(mpq(2)))), x)


def clip(x, low=None, high=None):
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def hard_sigmoid(x, alpha=None, beta=0.5):
    return clip(x * mpq(single(0.2) if alpha is None else alpha) + mpq(beta), mpq(0), mpq(1))


def prelu(x, slope):
    return np.where(x < 0, x * slope, x)


def batch_normalization(x, gain, bias, mean, variance, epsilon=None, momentum=None):
    gain, bias, mean, variance = (v.reshape(-1, *[1] * (x.ndim - 2)) for v in (gain, bias, mean, variance))
    return (x - mean) * (gain / each(sqrt, variance + mpq(single(1e-5) if epsilon is None else epsilon))) + bias


def gemm(a, b, c=None, alpha=1.0, beta=1.0, transA=0, transB=0):
    product = (a.T if transA else a) @ (b.T if transB else b) * mpq(alpha)
    return product if c is None else product + c * mpq(beta)


def argmax(x, axis=0, keepdims=1, select_last_index=0):
    if select_last_index:
        return exact(x.shape[axis] - 1 - np.flip(x, axis).argmax(axis, keepdims=bool(keepdims)))
    return exact(x.argmax(axis, keepdims=bool(keepdims)))


def softmax(x, axis=-1):
    powers = each(exp, x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


OPERATORS = {
    "Abs": np.abs,
    "Add": np.add,
    "ArgMax": argmax,
    "BatchNormalization": batch_normalization,
    "Clip": clip,
    "Div": np.divide,
    "Elu": elu,
    "Erf": lambda x: each(erf, x),
    "Gelu": gelu,
    "Gemm": gemm,
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda x: x * hard_sigmoid(x, mpq(1, 6), HALF),
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha=None: prelu(x, mpq(single(0.01) if alpha is None else alpha)),
    "MatMul": np.matmul,
    "Mul": np.multiply,
    "Neg": np.negative,
    "PRelu": prelu,
    "Relu": lambda x: clip(x, mpq(0)),
    "Selu": selu,
    "Sigmoid": lambda x: each(sigmoid, x),
    "Softmax": softmax,
    "Sub": np.subtract,
    "Tanh": lambda x: each(tanh, x),
}
