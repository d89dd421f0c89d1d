"""In the compiler's own designs, the probes lead to a layer that was tampered with."""

from dataclasses import replace

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.errors import VerificationError
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.simulation import simulate


def network(wrong=None, length=6):
    """Two convolutions with a rescale between them; the layer `wrong` has one constant changed."""
    builder, rng, one = lbir.GraphBuilder("net"), np.random.default_rng(0), np.ones((1, 1), int)

    def conv(name, x):
        weights, zeros = rng.integers(-3, 4, (2, 2, 2)), np.zeros(2, int)
        weights[:, 0, 0] = [2, 1] if wrong == name else [1, 2]
        return builder.add(name, lbir.Conv(lbir.Window((2,), (1,), (1,), (0,), (0,)), weights, zeros, 1, zeros), x)

    x = conv("first", builder.input("x", (length, 2), -4, 3))
    x = builder.add("middle", lbir.Rescale(one, 0 * one, 2 * one, "FLOOR", -4 * one, 3 * one), x)
    return builder.finish([conv("last", x)])


@pytest.mark.parametrize("interval", [1, 6, 40])
@pytest.mark.parametrize(("wrong", "named"), [("first", "'(first|middle)'"), ("last", "'last'")])
def test_the_first_layer_that_differs_is_named(interval, wrong, named):
    """A layer's sums and their rescaling may be one piece of hardware, which goes by the later name."""
    design = generate(network(wrong), HardwareOptions(interval=interval))
    with pytest.raises(VerificationError, match=f"The first layer that differs is {named}"):
        simulate(replace(design, graph=network()), samples=4, handshake=False)


def test_a_slow_design_gets_the_short_check_of_its_handshake():
    design = generate(network(length=21_000), HardwareOptions(interval=21_000))
    result = simulate(design, samples=1, simulator="verilator")
    assert result.checks == ("at full rate", "under stalls, after a reset in the middle of a sample")
    assert result.interval == 21_000
