"""The options of RTL generation."""

import math
from dataclasses import dataclass
from typing import Any

from qnn2rtl.errors import OptionError
from qnn2rtl.options.base import Options, option
from qnn2rtl.options.parts import DEFAULT_PART, find_part


@dataclass(frozen=True, kw_only=True)
class HardwareOptions(Options):
    """How a model becomes hardware. None of these changes what the circuit computes."""

    target: str = option(
        "generic",
        str,
        "portable Verilog, 7-series primitives, or Verilog for ECP5",
        choices=("generic", "xilinx", "ecp5"),
    )
    interface: str = option("axis", str, "AXI4-Stream, or bare ports at a fixed latency", choices=("axis", "wire"))
    clock_mhz: float = option(200.0, float, "the clock to pipeline for", least=1)
    latency: int | None = option(None, int, "unrolled designs: exactly this many register stages", least=0)
    interval: int | None = option(None, int, "at most this many clock cycles a sample; 1 is fully unrolled", least=1)
    rate: float | None = option(None, float, "at least this many samples a second, at --clock-mhz", least=0.001)
    minimize: str | None = option(
        None, str, "area, or delay within the budget (default: area if a rate is named)", choices=("area", "delay")
    )
    part: str | None = option(None, str, f"the FPGA to fit (default: {DEFAULT_PART}, or no limit if a rate is named)")
    max_luts: int | None = option(None, int, "the most LUTs to use", least=0)
    max_dsps: int | None = option(None, int, "the most DSP slices to use", least=0)
    max_brams: float | None = option(None, float, "the most 36-kbit block RAMs to use", least=0)
    stream_bits: int | None = option(None, int, "the width of tdata (default: what the rate needs)", least=8)
    layer: Any = option((), list, "override a layer's plan: NAME:form=unrolled|folded,lanes=N,interval=N,dsps=N")
    top: str | None = option(None, str, "the name of the top module (default: the model's name)")

    def __post_init__(self) -> None:
        super().__post_init__()
        find_part(self.part)
        if self.stream_bits and self.stream_bits % 8:
            raise OptionError(f"--stream-bits is {self.stream_bits}; it must be a multiple of 8")
        if self.cycles == 0:
            raise OptionError(
                f"--rate {self.rate:g} is more than a sample a clock at {self.clock_mhz:g} MHz; raise --clock-mhz"
            )

    @property
    def bare(self) -> bool:
        """Whether an option asks for the whole model as one unrolled pipeline."""
        return self.latency is not None or self.interface == "wire"

    @property
    def cycles(self) -> int | None:
        """The most clocks a sample that `interval` and `rate` allow."""
        limits = [self.interval, self.rate and math.floor(self.clock_mhz * 1e6 / self.rate)]
        return min((int(limit) for limit in limits if limit is not None), default=None)

    @property
    def fastest(self) -> bool:
        """Whether to spend the whole budget on speed."""
        return self.minimize == "delay" or (self.minimize is None and self.cycles is None and not self.bare)
