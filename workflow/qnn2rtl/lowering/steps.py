"""Step functions: their limits, and the closed form for a rounded straight line."""

from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Step, Tensor
from qnn2rtl.lbir.arrays import Ints, compact
from qnn2rtl.lbir.rounding import divide
from qnn2rtl.lowering.exact import varies
from qnn2rtl.lowering.forms import Emit, Sum

Function = tuple[Ints, Ints]
"""Thresholds and levels."""

MAX_STEPS = 1 << 16
MAX_LAYER_STEPS = 1 << 24


def check_size(steps: int, layer_steps: int) -> None:
    if steps > MAX_STEPS or layer_steps > MAX_LAYER_STEPS:
        raise ModelError(
            f"it needs more thresholds than the limit ({MAX_STEPS:,} a channel, {MAX_LAYER_STEPS:,} a layer); "
            "give it fewer bits, or a power-of-two scale with nothing but a Relu or Clip ahead of it"
        )


def hull(low: Ints, high: Ints, *parameters: Any) -> tuple[Ints, Ints]:
    """One range for all positions of a channel that have the same `parameters`, so that they share a function."""
    axes = tuple(axis for axis in range(low.ndim - 1) if not any(varies(array, [axis]) for array in parameters))
    return low.min(axes, keepdims=True), high.max(axes, keepdims=True)


def from_runs(starts: Ints, levels: Ints) -> Function:
    """The function that takes each level from its start on. Starts rise."""
    changes = np.flatnonzero(np.diff(levels)) + 1
    return starts[changes], levels[np.r_[0, changes]]


def line_codes(x: Any, scale: Any, offset: Any, mode: str, low: int, high: int) -> Ints:
    """`scale * x + offset`, rounded and clamped."""
    numerators = np.asarray(x, object) * (scale.numerator * offset.denominator) + offset.numerator * scale.denominator
    return np.clip(divide(numerators, scale.denominator * offset.denominator, mode), low, high).astype(np.int64)


def line_function(mode: str, first: int, last: int, scale: Any, offset: Any, low: int, high: int) -> Function:
    """`line_codes` from `first` to `last`, at a cost that follows the count of steps."""
    start, end = map(int, line_codes([first, last], scale, offset, mode, low, high))
    if last - first <= abs(end - start):
        x = np.arange(first, last + 1)
        return from_runs(x, line_codes(x, scale, offset, mode, low, high))
    # A mode rounds up at a whole or a half, or just past one. Trying the quarters tells which.
    codes = np.arange(min(start, end), max(start, end)) + 1
    quarters = 4 * codes[:, None] + np.arange(-4, 1)
    edge = 4 * codes - 4 + (divide(quarters, 4, mode) >= codes[:, None]).argmax(axis=1)
    unit = 2 * abs(scale.numerator) * offset.denominator
    reach = ((edge // 2).astype(object) * offset.denominator - 2 * offset.numerator) * scale.denominator + edge % 2
    thresholds = (-(-reach // max(unit, 1))).astype(np.int64)
    levels = np.r_[min(start, end), codes]
    if scale < 0:
        thresholds, levels = 1 - thresholds[::-1], levels[::-1]
    kept = np.r_[np.diff(thresholds) > 0, True][: len(thresholds)]
    return thresholds[kept], levels[np.r_[True, kept]]


def emit_steps(emit: Emit, tensor: Tensor, functions: list[Function], select: Ints) -> Sum:
    """Apply one function an element, keeping each distinct function once."""
    distinct: dict[bytes, tuple[int, Function]] = {}
    index = [distinct.setdefault(np.concatenate(f).tobytes(), (len(distinct), f))[0] for f in functions]
    step = Step.of([function for _, function in distinct.values()], compact(np.array(index, np.int64)[select]))
    steps = np.array([len(thresholds) for thresholds, _ in functions])[select]
    counting = all((np.diff(levels) == 1).all() for _, levels in functions)
    if counting and (steps == tensor.high - tensor.low).all() and _rises_by(step, tensor, steps):
        return Sum.of(tensor, 1, step.levels[step.select, 0] - tensor.low)
    return Sum.of(emit(step, tensor))


def _rises_by(step: Step, tensor: Tensor, amount: Ints) -> bool:
    """Whether each function rises so much within its element's own range, which may be less than it was made for."""
    low, high = (np.broadcast_arrays(end, step.select)[0] for end in (tensor.low, tensor.high))
    return bool((step.run(high) - step.run(low) == amount).all())
