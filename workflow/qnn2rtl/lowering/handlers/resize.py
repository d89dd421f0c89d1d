"""Nearest-neighbour resizing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gmpy2 import mpq

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.rounding import divide
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.exact import exact
from qnn2rtl.lowering.registry import choice, handles
from qnn2rtl.lowering.site import Site, check_shape
from qnn2rtl.lowering.value import Value

_HALF = mpq(1, 2)

# From output positions `at` to input positions, given the scale and both lengths. `cut` divides by the scale.
_COORDINATES: dict[str, Callable[..., Any]] = {
    "asymmetric": lambda at, cut, size, new: cut(at),
    "half_pixel": lambda at, cut, size, new: cut(at + _HALF) - _HALF,
    "half_pixel_symmetric": lambda at, cut, size, new: cut(at + _HALF - new * _HALF) + (size - 1) * _HALF,
    "pytorch_half_pixel": lambda at, cut, size, new: cut(at + _HALF) - _HALF if new > 1 else 0 * at,
    "tf_half_pixel_for_nn": lambda at, cut, size, new: cut(at + _HALF),
    "align_corners": lambda at, cut, size, new: at * mpq(size - 1, max(new - 1, 1)),
}
_NEAREST = {"round_prefer_floor": "HALF_DOWN", "round_prefer_ceil": "HALF_UP", "floor": "FLOOR", "ceil": "CEIL"}


@handles("Resize", "Upsample")
def resize(
    site: Site,
    x: Value,
    roi: Constant | None = None,
    scales_input: Constant | None = None,
    sizes: Constant | None = None,
    *,
    mode: str = "nearest",
    nearest_mode: str | None = None,
    coordinate_transformation_mode: str | None = None,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
    scales: Sequence[float] = (),
    antialias: int = 0,
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
) -> Value:
    """Nearest only; the last four attributes belong to other modes."""
    choice("mode", mode, "nearest")
    choice("keep_aspect_ratio_policy", keep_aspect_ratio_policy, "stretch")
    old = site.opset < 11  # Then the scales came second, and there were no modes to choose.
    coordinates = coordinate_transformation_mode or ("asymmetric" if old else "half_pixel")
    locate = _COORDINATES[choice("coordinate_transformation_mode", coordinates, *_COORDINATES)]
    rounding = _NEAREST[choice("nearest_mode", nearest_mode or ("floor" if old else "round_prefer_floor"), *_NEAREST)]
    given = roi if old else scales_input
    factors = np.asarray(given.array if given else scales, np.float32)
    resized = [x.axis(axis) for axis in axes] or range(len(x.shape))
    wanted = sizes.ints() if sizes and sizes.array.size else None
    if len(wanted or factors) != len(resized) or not np.isfinite(factors).all():
        raise ModelError(f"it needs a finite scale or a size for each of {len(resized)} axes; export the model again")

    indices = {}
    for index, axis in enumerate(resized):
        size = x.shape[axis]
        new = wanted[index] if wanted else int(factors[index] * np.float32(size))
        check_shape([new])

        def cut(at: Any, index: int = index, ratio: Any = mpq(size, new)) -> Any:  # noqa: B008
            # A stored scale such as 1/3 is inexact; dividing in float32, as runtimes do, gives what it was meant to.
            return at * ratio if wanted else exact(at.astype(np.float32) / factors[index])

        # Before opset 11 the rounding was left open; onnxruntime, which qonnx runs on, rounds up when it shrinks.
        places = divide(locate(exact(np.arange(new)), cut, size, new), 1, "CEIL" if old and new < size else rounding)
        indices[axis] = np.clip(places.astype(np.int64), 0, size - 1)
    return x.gathered(site, indices)
