"""The planner's estimates against Yosys, and how busy the multipliers are, on seeded random networks.

No figure in the resource models was fitted to these networks.
"""

import argparse
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "workflow"))

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.errors import OptionError
from qnn2rtl.hardware import generate
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.design import Design
from qnn2rtl.schedule.display import multiplier_use
from qnn2rtl.synthesis import synthesize

KINDS = ("dense", "convolutional", "separable")
BITS = ((1, 1), (2, 2), (4, 4), (8, 8), (3, 5), (2, 8), (6, 4))
"""Of weights, and of activations."""


class Network:
    """Random layers, each followed by a batch norm and a quantizer."""

    def __init__(self, rng: np.random.Generator, weight_bits: int, bits: int, shape: tuple[int, ...]) -> None:
        self.rng, self.weight_bits, self.top = rng, weight_bits, (1 << bits) - 1
        self.builder, self.products = lbir.GraphBuilder("network"), 0
        self.x = self.builder.input("x", shape, 0, self.top)

    def dense(self, outputs: int) -> None:
        if len(self.x.shape) > 1:
            self.x = self.builder.add("flat", lbir.Permute((self.x.size,), (0,), (self.x.size,)), self.x)
        weights = self._weights(self.x.size, outputs)
        self._layer(lbir.Dense(weights, np.zeros(outputs, np.int64)), weights)

    def conv(self, size: int, outputs: int, stride: int = 1, groups: int = 1) -> None:
        window = lbir.Window((size, size), (stride, stride), (1, 1), (size // 2,) * 2, (size // 2,) * 2)
        channels = self.x.shape[-1]
        weights = self._weights(size, size, channels // groups, outputs)
        self._layer(
            lbir.Conv(window, weights, np.zeros(outputs, np.int64), groups, np.zeros(channels, np.int64)), weights
        )

    def _weights(self, *shape: int) -> Ints:
        largest = (1 << self.weight_bits - 1) - 1
        return self.rng.integers(-largest, largest + 1, shape) if largest else self.rng.choice([-1, 1], shape)

    def _layer(self, op: lbir.Operator, weights: Ints) -> None:
        sums = self.builder.add("sums", op, self.x)
        self.products += sums.size // sums.shape[-1] * weights.size
        functions = []
        for column in weights.reshape(-1, weights.shape[-1]).T:
            spread = max(float(np.linalg.norm(column)), 1) * self.top * self.rng.uniform(0.5, 1.5)
            edges = column.sum() * self.top / 2 + spread * (np.arange(self.top) / self.top + self.rng.normal(-0.3, 0.2))
            thresholds, counts = np.unique(np.ceil(edges).astype(np.int64), return_counts=True)
            functions.append((thresholds, np.r_[0, counts.cumsum()]))
        select = np.arange(len(functions)).reshape((1,) * (len(sums.shape) - 1) + (-1,))
        self.x = self.builder.add("quantized", lbir.Step.of(functions, select), sums)


def draw(seed: int) -> tuple[str, Design]:
    """Every fourth design is for the xilinx target, and every other wide one is kept short of LUTs, to take DSPs."""
    rng, kind, (weight_bits, bits) = np.random.default_rng(seed), KINDS[seed % len(KINDS)], BITS[seed % len(BITS)]
    side, first, second, classes = (int(rng.integers(*sizes)) for sizes in ((7, 20), (8, 33), (12, 49), (5, 13)))
    network = Network(rng, weight_bits, bits, (side * side,) if kind == "dense" else (side, side, 3))
    if kind == "dense":
        network.dense(4 * second)
    else:
        network.conv(3, first, stride=2)
        network.conv(3, first if kind == "separable" else second, stride=2, groups=first if kind == "separable" else 1)
    if kind == "separable":
        network.conv(1, second)
    else:
        network.dense(classes)
    graph = network.builder.finish([network.x])

    multipliers = rng.uniform(1, 2) * 120 / (weight_bits * bits) ** 0.6
    options = HardwareOptions(interval=int(network.products / multipliers), target="generic" if seed % 4 else "xilinx")
    design = generate(graph, options)
    if weight_bits > 3 and seed % 2:
        with suppress(OptionError):
            design = generate(graph, replace(options, max_luts=int(0.7 * design.manifest["estimate"]["luts"])))
    return f"{kind}, W{weight_bits}A{bits}, {options.target}", design


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0, help="of the first design")
    arguments = parser.parse_args()
    print("| Seed | Network | Busy | LUTs: estimate / Yosys | Error | DSPs | BRAMs |\n|" + "---|" * 7)
    close = blocks = 0
    for seed in range(arguments.seed, arguments.seed + arguments.designs):
        title, design = draw(seed)
        estimate, found = design.manifest["estimate"], synthesize(design)
        luts = found.luts + found.memory_luts
        error = estimate["luts"] / luts - 1
        close += abs(error) <= 0.15
        blocks += max(abs(estimate["dsps"] - found.dsps), abs(estimate["brams"] - found.brams)) <= 1
        cells = [seed, title, f"{multiplier_use(design.manifest) or 0:.0%}", f"{estimate['luts']:,} / {luts:,}"]
        cells += [f"{error:+.1%}", f"{estimate['dsps']} / {found.dsps}", f"{estimate['brams']:g} / {found.brams:g}"]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print(f"Of {arguments.designs}: {close} within 15% of the LUTs, {blocks} within one DSP and one BRAM.")


if __name__ == "__main__":
    main()
