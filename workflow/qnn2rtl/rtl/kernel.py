"""Any LBIR graph, fully unrolled, as one pipelined module that takes a sample a clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qnn2rtl.lbir import Graph
from qnn2rtl.options.hardware import HardwareOptions


@dataclass(frozen=True)
class Estimate:
    luts: int
    flip_flops: int
    latency: int


@dataclass(frozen=True)
class Kernel:
    """A module with the ports `clk`, `enable`, `x0`, `x1`... and `y0`, `y1`..., one for each of the graph's.

    A port holds its tensor row by row, element 0 lowest, in `tensor.bits` each. The result appears after `latency`
    rising edges with `enable` high; while that is low, every register holds. There is no reset.
    """

    name: str
    files: dict[str, str]
    latency: int
    input_bits: tuple[int, ...]
    output_bits: tuple[int, ...]
    luts: int
    flip_flops: int
    layers: list[dict[str, Any]]

    def instance(self, label: str, clock: str, enable: str, inputs: Sequence[str], outputs: Sequence[str]) -> str:
        """The Verilog that instantiates this kernel on the given signals."""
        pins = [f".clk({clock})", f".enable({enable})"]
        pins += [f".x{index}({signal})" for index, signal in enumerate(inputs)]
        pins += [f".y{index}({signal})" for index, signal in enumerate(outputs)]
        return f"{self.name} {label} ({', '.join(pins)});"


def build_kernel(graph: Graph, name: str, options: HardwareOptions) -> Kernel:
    """Unroll `graph`. Every module's name starts with the identifier `name`, and lies in "rtl/MODULE.v"."""
    raise NotImplementedError


def estimate_kernel(graph: Graph, options: HardwareOptions) -> Estimate:
    """What `build_kernel` would give, roughly, in time that does not grow with the number of positions."""
    raise NotImplementedError
