"""The options of lowering."""

from dataclasses import dataclass
from typing import Any

from qnn2rtl.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class LoweringOptions(Options):
    """What a model's inputs and outputs are. `NAME:` ahead of a value picks one input of several."""

    input_type: Any = option((), list, "for an input with no quantizer: int8, uint4, bipolar, fixed<8,4>, ufixed<8,0>")
    input_scale: Any = option((), list, "what one code of that type stands for: a number, or a file with one a feature")
    input_offset: Any = option((), list, "what code 0 of that type stands for: a number, or a file with one a feature")
    class_only: bool = option(False, bool, "give only the index of the largest output")
