"""Simulated cycles a second through cocotb, on a small CNN streamed at a pixel a clock.

The rate covers the whole of `simulate` once the build is cached: start-up, packing, the exact model and comparing.
"""

import argparse
import resource
import time

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.simulation import simulate

SIDE = 12


def small_cnn() -> lbir.Graph:
    """12 x 12 pixels, a 3 x 3 convolution to 4 channels, ReLU, a 2 x 2 max-pool and 10 outputs, all of 4 bits."""
    rng, builder = np.random.default_rng(0), lbir.GraphBuilder("small_cnn")

    def window(size: int, stride: int) -> lbir.Window:
        return lbir.Window((size, size), (stride, stride), (1, 1), (0, 0), (0, 0))

    one, zeros = np.ones((1, 1, 1), np.int64), np.zeros(10, np.int64)
    x = builder.input("x", (SIDE, SIDE, 1), 0, 15)
    x = builder.add("conv", lbir.Conv(window(3, 1), rng.integers(-7, 8, (3, 3, 1, 4)), zeros[:4], 1, zeros[:1]), x)
    x = builder.add("relu", lbir.Rescale(one, 0 * one, 4 * one, "ROUND", 0 * one, 15 * one), x)
    x = builder.add("pool", lbir.Pool(window(2, 2), "max", zeros[:4]), x)
    x = builder.add("flat", lbir.Permute((x.size,), (0,), (x.size,)), x)
    return builder.finish([builder.add("dense", lbir.Dense(rng.integers(-7, 8, (x.size, 10)), zeros), x)])


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000)
    samples = parser.parse_args().samples
    design = generate(small_cnn(), HardwareOptions(interval=SIDE * SIDE))
    print(design, design.manifest["estimate"])
    for title, simulator, count in (
        ("Icarus", "icarus", samples // 400 + 1),
        ("Verilator, with any build", "verilator", samples),
        ("Verilator, build reused", "verilator", samples),
    ):
        wall, cpu = time.perf_counter(), cpu_seconds()
        cycles = simulate(design, samples=count, simulator=simulator).cycles
        wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
        print(f"{title}: {cycles:,} cycles in {wall:.1f} s ({cpu:.1f} s of CPU), {cycles / cpu:,.0f} a CPU second")


if __name__ == "__main__":
    main()
