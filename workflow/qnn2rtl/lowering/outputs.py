"""The output ports. The last scale and offset go into the port, and cost no logic."""

import numpy as np

from qnn2rtl.errors import OptionError
from qnn2rtl.lbir import Gather, Port, Tensor
from qnn2rtl.lbir.arrays import with_rank
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.exact import exact
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.handlers.classifying import arg_max
from qnn2rtl.lowering.inputs import in_model_axes
from qnn2rtl.lowering.mixing import single
from qnn2rtl.lowering.settling import settle
from qnn2rtl.lowering.site import Site
from qnn2rtl.lowering.value import HostCall, Value


def constant_value(site: Site, constant: Constant, anchor: Tensor) -> Value:
    """A constant as a value. `anchor`, any input, says when a sample has come."""
    size, rank = constant.array.size, len(anchor.shape)
    indices = (*[np.zeros(1, np.int64)] * (rank - 1), np.zeros(size, np.int64))
    blank = site.emit(Gather(indices, np.zeros((1,) * rank, np.int64)), anchor)
    form = Sum.of(blank, 0, with_rank(exact(constant.precise()).ravel(), rank))
    return Value.stored(form, (1, size)).reshaped(constant.shape)


def class_of(site: Site, result: Value | HostCall) -> Value:
    """The index of the largest output: along the only axis that is longer than 1."""
    shape = result.before.shape if isinstance(result, HostCall) else result.shape
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(axes) != 1:
        raise OptionError(
            f"--class-only needs one row of scores, but output {site.name!r} has the shape {list(shape[1:])}; "
            "drop the option, or end the model in an ArgMax"
        )
    return arg_max(site, result, axis=axes[0], keepdims=0).reshaped((1,))


def output_port(site: Site, result: Value | HostCall) -> Port:
    call = result if isinstance(result, HostCall) else result.call
    value = call.before if call else result
    assert isinstance(value, Value)
    added = int(value.shape[:1] != (1,))
    value = value.reshaped((1,) * added + value.shape).arranged(site)
    form = single(site.emit, settle(site.emit, value.form))
    tensor, scale = form.term
    site.inputs.require_codes([tensor])
    order = tuple(axis - 1 for axis in (value.layout.order or ())[1:])
    return Port(
        site.name,
        tensor,
        value.shape[1:],
        order,
        in_model_axes(scale, order),
        in_model_axes(form.offset, order),
        then=call.name if call else None,
        then_axes=tuple(axis + added - 1 for axis in call.axes if axis + added) if call else (),
    )
