"""The ends of classifiers."""

from functools import partial

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import ArgMax
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.ranking import comparable
from qnn2rtl.lowering.registry import handles
from qnn2rtl.lowering.site import Site
from qnn2rtl.lowering.value import HostCall, Value

_KEEP_ORDER = ("Softmax", "LogSoftmax", "Sigmoid", "Tanh", "Softplus", "Softsign", "Exp")
"""The host's functions that rise strictly, so that the largest result comes from the largest input."""


def softmax(name: str, site: Site, x: Value, *, axis: int | None = None) -> HostCall:
    """Left to the host, or followed by an ArgMax."""
    if site.opset >= 13:
        return HostCall(name, x, (x.axis(-1 if axis is None else axis),))
    return HostCall(name, x, tuple(range(x.axis(1 if axis is None else axis), len(x.shape))))


for _name in ("Softmax", "LogSoftmax"):
    handles(_name)(partial(softmax, _name))


@handles("ArgMax")
def arg_max(site: Site, x: Value | HostCall, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Value:
    """Values of any scales are compared exactly."""
    while (call := x if isinstance(x, HostCall) else x.call) and call.name in _KEEP_ORDER:
        x = call.before
        if call.axes and x.axis(axis) not in call.axes and x.shape[axis] > 1:
            raise ModelError(f"it compares across the groups of a {call.name}; use the same axis for both")
    assert isinstance(x, Value)
    axis = x.axis(axis)
    order = (*(other for other in x.layout.nearest_order() if other != axis), axis)
    codes = comparable(site.emit, x.arranged(site, order).form)
    kept = [1 if other == axis else size for other, size in enumerate(x.shape)]
    result = Value.stored(Sum.of(site.emit(ArgMax(bool(select_last_index)), codes)), kept, order)
    return result if keepdims else result.reshaped(kept[:axis] + kept[axis + 1 :])


@handles("ArgMin")
def arg_min(site: Site, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Value:
    return arg_max(site, x.holding(-x.real(site)), axis=axis, keepdims=keepdims, select_last_index=select_last_index)
