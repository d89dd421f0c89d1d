"""Reading the attributes of a convolution or pool, and bringing its input to channels-last."""

from collections.abc import Sequence

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Window
from qnn2rtl.lbir.arrays import Shape, inverse
from qnn2rtl.lowering.forms import Form, shape_of
from qnn2rtl.lowering.layout import channels_last
from qnn2rtl.lowering.registry import choice
from qnn2rtl.lowering.site import Site, check_shape
from qnn2rtl.lowering.value import Value

PAD_MODES = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def _order(site: Site, rank: int) -> Shape:
    return tuple(range(rank)) if site.channels_last else channels_last(rank)


def image_of(site: Site, x: Value) -> Form:
    """The form of `x` as (*spatial, channels)."""
    if len(x.shape) < 3 or x.shape[0] != 1:
        raise ModelError(f"its input has the shape {list(x.shape)}; it must be one sample with channels and positions")
    return x.arranged(site, _order(site, len(x.shape))).form


def from_image(site: Site, form: Form) -> Value:
    stored = (1, *shape_of(form))
    order = _order(site, len(stored))
    return Value.stored(form, [stored[axis] for axis in inverse(order)], order)


def per_axis(name: str, given: Sequence[int] | None, count: int, least: int) -> Shape:
    """An attribute with `count` entries, which defaults to its least value."""
    values = tuple(given or (least,) * count)
    if len(values) != count or min(values) < least:
        raise ModelError(f"it has {name} {list(values)}; it must have {count} of them, each {least} or more")
    return values


def split_padding(totals: Sequence[int], auto_pad: str) -> Shape:
    """The padding ahead of each axis: SAME_UPPER puts an odd one behind."""
    return tuple(total // 2 if auto_pad == "SAME_UPPER" else total - total // 2 for total in totals)


def window_of(
    spatial: Shape,
    kernel: Sequence[int],
    strides: Sequence[int] | None,
    dilations: Sequence[int] | None,
    pads: Sequence[int] | None,
    auto_pad: str,
) -> Window:
    rank = len(spatial)
    pads = per_axis("pads", pads, 2 * rank, 0)
    window = Window(
        per_axis("kernel sizes", kernel, rank, 1),
        per_axis("strides", strides, rank, 1),
        per_axis("dilations", dilations, rank, 1),
        pads[:rank],
        pads[rank:],
    )
    if choice("auto_pad", auto_pad or "NOTSET", *PAD_MODES) != "NOTSET" and any(pads):
        raise ModelError("it has both pads and auto_pad; remove one")
    if auto_pad.startswith("SAME"):
        axes = zip(spatial, window.strides, window.spans, strict=True)
        totals = [max((size - 1) // stride * stride + span - size, 0) for size, stride, span in axes]
        before = split_padding(totals, auto_pad)
        after = tuple(total - ahead for total, ahead in zip(totals, before, strict=True))
        window = Window(window.kernel, window.strides, window.dilations, before, after)
    check_shape(
        [size + before + after for size, before, after in zip(spatial, window.before, window.after, strict=True)]
    )
    return window
