"""The sections of a config, and the dataclass that declares the keys of each."""

from dataclasses import dataclass

from qnn2rtl.options.base import Options, option
from qnn2rtl.options.calibration import CalibrationOptions
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.options.importing import CleanupOptions, ImportOptions
from qnn2rtl.options.lowering import LoweringOptions
from qnn2rtl.training.options import DataOptions, TrainingOptions


@dataclass(frozen=True, kw_only=True)
class SimulationOptions(Options):
    samples: int | None = option(None, int, "how many seeded inputs verify a model that has no data set", least=1)
    simulator: str | None = option(None, str, "default: by the size of the run", choices=("icarus", "verilator"))
    waveform: bool = option(False, bool, "keep a waveform of the run")


@dataclass(frozen=True, kw_only=True)
class SynthesisOptions(Options):
    enabled: bool = option(True, bool, "without synthesis, the table holds the compiler's estimates")
    hard_blocks: bool = option(True, bool, "let Yosys use DSPs and block RAM")
    flatten: bool = option(True, bool, "if false, each distinct kernel is mapped once, which suits huge designs")
    place_and_route: bool = option(False, bool, "portable designs: also find the highest clock on an ECP5")


SECTIONS: dict[str, type[Options]] = {
    "data": DataOptions,
    "training": TrainingOptions,
    "import": ImportOptions,
    "cleanup": CleanupOptions,
    "quantization": CalibrationOptions,
    "lowering": LoweringOptions,
    "hardware": HardwareOptions,
    "simulation": SimulationOptions,
    "synthesis": SynthesisOptions,
}
