"""The options of post-training quantization."""

from dataclasses import dataclass
from typing import Any

from qnn2rtl.errors import OptionError
from qnn2rtl.options.base import Options, flag, option

LEAST_BITS, MOST_BITS = 2, 16


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions(Options):
    """How a float model is quantized."""

    calibration: Any = option((), list, "sample inputs (.npy, .npz or CSV), to quantize a float model; one an input")
    bits: int = option(8, int, "the width of weights and activations", least=LEAST_BITS)
    weight_bits: int | None = option(None, int, "the width of weights (default: --bits)", least=LEAST_BITS)
    activation_bits: int | None = option(None, int, "the width of activations (default: --bits)", least=LEAST_BITS)
    input_bits: int | None = option(None, int, "the width of inputs (default: 8, or --bits if more)", least=LEAST_BITS)
    layer_bits: Any = option((), list, "NAME:BITS or NAME:WEIGHT_BITS,ACTIVATION_BITS for one layer; * is a wildcard")
    per_tensor_weights: bool = option(False, bool, "give each layer's weights one scale, not one a channel")
    power_of_two_scales: bool = option(False, bool, "make all scales powers of two, so that rescaling is only shifts")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("bits", "weight_bits", "activation_bits", "input_bits"):
            if (getattr(self, name) or 0) > MOST_BITS:
                raise OptionError(f"{flag(name)} is {getattr(self, name)}; it must be {MOST_BITS} or less")
        self.layer_widths()

    def layer_widths(self) -> list[tuple[str, int, int]]:
        """Each entry of `layer_bits` as a pattern, a width for weights and one for activations."""
        entries: list[str] = []
        for given in self.layer_bits:
            entries += [f"{name}:{bits}" for name, bits in given.items()] if isinstance(given, dict) else [str(given)]
        widths = []
        for entry in entries:
            pattern, _, text = entry.rpartition(":")
            bits = [int(part) if part.strip().isdecimal() else 0 for part in text.strip("[]() ").split(",")]
            if not pattern or len(bits) > 2 or not all(LEAST_BITS <= width <= MOST_BITS for width in bits):
                raise OptionError(
                    f"--layer-bits is {entry!r}; it must be like conv1:4 or conv1:4,8, "
                    f"with widths from {LEAST_BITS} to {MOST_BITS}"
                )
            widths.append((pattern, bits[0], bits[-1]))
        return widths
