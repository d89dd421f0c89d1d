"""The planner's time and memory on a separable convolutional network, as its images grow.

python benchmarks/streaming.py [SIDE...]
"""

import argparse
import resource
import time

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.summary import table

LAYERS = ((3, 3, 3), (1, 1, 16), (3, 16, 16), (1, 1, 16))
"""The kernel size, groups and outputs of each convolution."""


def network(side: int) -> lbir.Graph:
    """4-bit codes and weights, with padding that keeps the image's size."""
    rng, builder = np.random.default_rng(0), lbir.GraphBuilder("separable")
    x = builder.input("image", (side, side, 3), -8, 7)
    for kernel, groups, outputs in LAYERS:
        window = lbir.Window((kernel, kernel), (1, 1), (1, 1), (kernel // 2,) * 2, (kernel // 2,) * 2)
        weights = rng.integers(-7, 8, (kernel, kernel, x.shape[-1] // groups, outputs))
        x = builder.add(
            "conv", lbir.Conv(window, weights, np.zeros(outputs, int), groups, np.zeros(x.shape[-1], int)), x
        )
        multiplier, addend, shift, low, high = (np.full((1, 1, 1), value) for value in (1, 0, 4, -8, 7))
        x = builder.add("narrowed", lbir.Rescale(multiplier, addend, shift, "ROUND", low, high), x)
    return builder.finish([x])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", type=int, nargs="*", default=[512, 1620])
    generate(network(8), HardwareOptions(interval=64))  # loads the compiled solver
    rows: list[list[object]] = [["image", "interval", "latency", "LUTs", "BRAMs", "CPU seconds", "peak MB"]]
    for side in parser.parse_args().sides:
        start = time.process_time()
        manifest = generate(network(side), HardwareOptions(interval=side * side)).manifest
        facts = (
            manifest["interval_cycles"],
            manifest["latency_cycles"],
            *map(manifest["estimate"].get, ("luts", "brams")),
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        rows.append([f"{side}×{side}", *facts, f"{time.process_time() - start:.1f}", peak])
    print(table(rows))


if __name__ == "__main__":
    main()
