"""Lines equal their step functions on every input."""

import numpy as np
import pytest

from folded.units import batch_norm, double_rounding, elementwise_unit, tabulated, wavy
from qnn2rtl.rtl.folded.lines import fit_lines
from qnn2rtl.rtl.folded.steps import channel_bounds

REACH = 40_000


def fitted(tail, seed=0):
    (node,) = elementwise_unit(tail, 6, (-REACH, REACH), seed=seed).nodes
    return node.op, fit_lines(node.op, node.op.select[0], *channel_bounds(node.inputs[0]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("tail", "sides"), [(batch_norm(0, 1), 1), (batch_norm(-128, 127), 1), (double_rounding, 2)])
def test_lines_equal_their_steps(tail, sides, seed):
    step, lines = fitted(tail, seed)
    x = np.arange(-REACH, REACH + 1)[:, None, None].repeat(6, axis=2)
    y = (x * lines.multiplier + np.where(x < 0, lines.addends[-1], lines.addends[0])) >> lines.shift
    assert len(lines.addends) == sides
    assert np.array_equal(y.clip(lines.low, lines.high), step.run(x))


def test_channels_that_differ_only_in_bias_share_the_narrowest_multiplier():
    _, lines = fitted(lambda builder, _, x: tabulated(builder, x, lambda v, c: ((3 * v + 1000 * c) >> 9).clip(0, 255)))
    assert (lines.multiplier.tolist(), lines.shift) == ([3] * 6, 9)


def test_other_functions_are_no_lines():
    assert fitted(wavy(9))[1] is None
    assert fitted(lambda builder, _, x: tabulated(builder, x, lambda v, _: np.cbrt(v).astype(int)))[1] is None
