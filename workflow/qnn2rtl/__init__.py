"""Turn quantized neural networks into exact, small FPGA hardware."""

import importlib
from typing import TYPE_CHECKING, Any

from qnn2rtl.errors import DataError, ModelError, OptionError, Qnn2RtlError, ToolError, VerificationError

if TYPE_CHECKING:
    from qnn2rtl.api import compile, load
    from qnn2rtl.model import Model
    from qnn2rtl.rtl.design import Design
    from qnn2rtl.simulation import simulate
    from qnn2rtl.synthesis import synthesize

__version__ = "0.1.0"
__all__ = [
    "DataError", "Design", "Model", "ModelError", "OptionError", "Qnn2RtlError", "ToolError", "VerificationError",
    "compile", "load", "simulate", "synthesize",
]  # fmt: skip

# Imported on first use, so that `--help` and the Snakefile need only the standard library.
_HOMES = {
    "compile": "api",
    "load": "api",
    "Model": "model",
    "Design": "rtl.design",
    "simulate": "simulation",
    "synthesize": "synthesis",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qnn2rtl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"qnn2rtl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
