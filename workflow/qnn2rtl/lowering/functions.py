"""Every elementwise operator, as its formula over `Real`. Keyword-only parameters are its attributes."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpq

from qnn2rtl.errors import ModelError
from qnn2rtl.lowering.exact import PRECISION
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.real import Real
from qnn2rtl.lowering.registry import choice

with gmpy2.context(precision=PRECISION):
    _ROOT_HALF, _ROOT_TWO_BY_PI = mpq(gmpy2.sqrt(0.5)), mpq(gmpy2.sqrt(2 / gmpy2.const_pi()))

# ONNX stores attributes as float32, and defaults count as stored.
_HUNDREDTH, _FIFTH, _SELU_ALPHA, _SELU_GAMMA = np.array([0.01, 0.2, 1.6732632, 1.050701], np.float32)


def _sigmoid(x: Real) -> Real:
    return 1 / (1 + (-x).exp())


def _tanh(x: Real) -> Real:
    return 2 * _sigmoid(2 * x) - 1


def _abs(x: Real) -> Real:
    return x.max(0) - x.min(0)


def _elu(x: Real, alpha: Any) -> Real:
    return x.max(0) + (x.min(0).exp() - 1) * alpha


def _softplus(x: Real) -> Real:
    return x.max(0) + (1 + (-_abs(x)).exp()).log()


def _gelu(x: Real, approximate: str) -> Real:
    if choice("approximate", approximate, "none", "tanh") == "none":
        return x * (1 + (x * _ROOT_HALF).erf()) / 2
    return x * _sigmoid((x + x * x * x * mpq(44715, 10**6)) * (2 * _ROOT_TWO_BY_PI))


def _clip(x: Real, low: Any, high: Any) -> Real:
    x = x if low is None else x.max(low)
    return x if high is None else x.min(high)


def _equal(x: Real, y: Real) -> Real:
    return 1 - _abs(x - y).positive()


def _power(x: Real, exponent: Real) -> Real:
    form = exponent.form
    if not isinstance(form, Sum) or form.terms or form.offset.size > 1:
        return (x.log() * exponent).exp()
    power = form.offset.item()
    if power.denominator > 2 or abs(power) > 8:
        return (x.log() * power).exp()
    if power == 0:
        raise ModelError("its exponent is 0; remove it")
    result = reduce(Real.__mul__, [x if power.denominator == 1 else x.sqrt()] * abs(int(power.numerator)))
    return result if power > 0 else 1 / result


FUNCTIONS: dict[str, Callable[..., Real]] = {
    "Add": lambda x, y: x + y,
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "Div": lambda x, y: x / y,
    "Pow": lambda x, y: _power(x, y),
    "Neg": lambda x: -x,
    "Sum": lambda *x: reduce(Real.__add__, x),
    "Mean": lambda *x: reduce(Real.__add__, x) / len(x),
    "Max": lambda *x: reduce(Real.max, x),
    "Min": lambda *x: reduce(Real.min, x),
    "Abs": lambda x: _abs(x),
    "Relu": lambda x: x.max(0),
    "Clip": lambda x, low=None, high=None, *, min=None, max=None: _clip(x, low or min, high or max),
    "LeakyRelu": lambda x, *, alpha=_HUNDREDTH: x.max(0) + x.min(0) * alpha,
    "PRelu": lambda x, slope: x.max(0) + x.min(0) * slope,
    "ThresholdedRelu": lambda x, *, alpha=1: x * (x - alpha).positive(),
    "HardSigmoid": lambda x, *, alpha=_FIFTH, beta=0.5: _clip(x * alpha + beta, 0, 1),
    "HardSwish": lambda x: x * _clip(x + 3, 0, 6) / 6,
    "Sigmoid": lambda x: _sigmoid(x),
    "Swish": lambda x, *, alpha=1: x * _sigmoid(x * alpha),
    "Tanh": lambda x: _tanh(x),
    "Elu": lambda x, *, alpha=1: _elu(x, alpha),
    "Celu": lambda x, *, alpha=1: x.max(0) + (((x / alpha).exp() - 1) * alpha).min(0),
    "Selu": lambda x, *, alpha=_SELU_ALPHA, gamma=_SELU_GAMMA: _elu(x, alpha) * gamma,
    "Gelu": lambda x, *, approximate="none": _gelu(x, approximate),
    "Softplus": lambda x: _softplus(x),
    "Softsign": lambda x: x.max(0) / (1 + x.max(0)) + x.min(0) / (1 - x.min(0)),
    "Mish": lambda x: x * _tanh(_softplus(x)),
    "Exp": lambda x: x.exp(),
    "Log": lambda x: x.log(),
    "Erf": lambda x: x.erf(),
    "Sqrt": lambda x: x.sqrt(),
    "Reciprocal": lambda x: 1 / x,
    "Floor": lambda x: x.round("FLOOR"),
    "Ceil": lambda x: x.round("CEIL"),
    "Round": lambda x: x.round("ROUND"),
    "Sign": lambda x: _clip(x, -1, 1).round("UP"),
    "Greater": lambda x, y: (x - y).positive(),
    "Less": lambda x, y: (y - x).positive(),
    "GreaterOrEqual": lambda x, y: 1 - (y - x).positive(),
    "LessOrEqual": lambda x, y: 1 - (x - y).positive(),
    "Equal": lambda x, y: _equal(x, y),
    "Not": lambda x: 1 - x,
    "And": lambda x, y: x.min(y),
    "Or": lambda x, y: x.max(y),
    "Where": lambda condition, x, y: condition * x + (1 - condition) * y,
}
