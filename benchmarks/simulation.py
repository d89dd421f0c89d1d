"""Simulated cycles a second through cocotb, on a small CNN streamed at a pixel a clock.

The rate covers the whole of `simulate` once the build is cached: start-up, packing, the exact model and comparing.
"""

import argparse
import resource
import time

from small_networks import cnn

from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.simulation import simulate

SIDE = 12


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000)
    samples = parser.parse_args().samples
    design = generate(cnn(4, (SIDE, SIDE, 1), 4), HardwareOptions(interval=SIDE * SIDE))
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
