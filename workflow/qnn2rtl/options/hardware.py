"""The options of RTL generation."""

from dataclasses import dataclass

from qnn2rtl.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class HardwareOptions(Options):
    """How a model becomes hardware. None of these changes what the circuit computes."""

    target: str = option("generic", str, "portable Verilog, or 7-series primitives", choices=("generic", "xilinx"))
    interface: str = option("axis", str, "AXI4-Stream, or bare ports at a fixed latency", choices=("axis", "wire"))
    clock_mhz: float = option(200.0, float, "the clock to pipeline for", least=1)
    latency: int | None = option(None, int, "unrolled designs: exactly this many register stages", least=0)
    interval: int | None = option(None, int, "at most this many clock cycles a sample; 1 is fully unrolled", least=1)
    top: str | None = option(None, str, "the name of the top module (default: the model's name)")
