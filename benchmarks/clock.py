"""Whether designs meet the clock that they were compiled for, by place and route on an LFE5U-85F of speed grade 8."""

import argparse
from collections.abc import Callable
from functools import partial

from small_networks import cnn, mlp, residual, separable

from qnn2rtl import lbir
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.synthesis import place_and_route

DESIGNS: dict[str, tuple[Callable[[], lbir.Graph], int]] = {
    "unrolled_mlp_2bit": (partial(mlp, 2, 24, 12, 4), 1),
    "unrolled_mlp_4bit": (partial(mlp, 4, 8, 6, 3), 1),
    "unrolled_dense_8bit": (partial(mlp, 8, 6, 4), 1),
    "unrolled_cnn_2bit": (partial(cnn, 2, (4, 6, 1), 2), 1),
    "streamed_cnn_4bit": (partial(cnn, 4, (12, 12, 1), 4), 144),
    "streamed_cnn_1d_6bit": (partial(cnn, 6, (64, 2), 2), 64),
    "streamed_residual_3bit": (partial(residual, 3, (16, 16, 2)), 256),
    "streamed_separable_4bit": (partial(separable, 4, (64, 64, 3), 4), 4096),
    "folded_mlp_3bit": (partial(mlp, 3, 200, 64, 10), 1500),
    "folded_mlp_8bit": (partial(mlp, 8, 64, 32, 10), 500),
    "folded_cnn_8bit": (partial(cnn, 8, (16, 16, 3), 8), 12_000),
    "folded_residual_4bit": (partial(residual, 4, (8, 8, 8)), 10_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", help=f"some of {', '.join(DESIGNS)} (default: all)")
    parser.add_argument("--clocks", type=float, nargs="+", default=[100, 150], help="in MHz")
    parser.add_argument("--paths", action="store_true", help="show the critical path of each miss")
    arguments = parser.parse_args()
    names = arguments.designs or list(DESIGNS)
    for clock in arguments.clocks:
        met = 0
        for name in names:
            build, interval = DESIGNS[name]
            design = generate(build(), HardwareOptions(target="ecp5", interval=interval, clock_mhz=clock))
            placement = place_and_route(design)
            met += placement.fmax_mhz >= clock
            print(
                f"{name}, asked for {clock:g} MHz: {placement}; latency {design.manifest['latency_cycles']}", flush=True
            )
            if arguments.paths and placement.fmax_mhz < clock:
                for kind, cell, delay in filter(lambda step: step[2] > 0.1, placement.critical_path):
                    print(f"    {delay:5.2f} ns  {kind:8}  {cell[:120]}")
        print(f"{met} of {len(names)} meet {clock:g} MHz", flush=True)


if __name__ == "__main__":
    main()
