"""What PyTorch's ways in have in common."""

from collections.abc import Mapping
from typing import Any

import torch

from qnn2rtl.errors import ModelError

OPSET = 20


def flat_tensors(result: Any) -> list[torch.Tensor]:
    """The tensors in what a module returns, with Brevitas's QuantTensors as their values."""
    if isinstance(result, tuple) and hasattr(result, "bit_width"):
        return [result.value]  # type: ignore[attr-defined]
    if isinstance(result, torch.Tensor):
        return [result]
    if isinstance(result, Mapping | list | tuple):
        parts = result.values() if isinstance(result, Mapping) else result
        return [tensor for part in parts for tensor in flat_tensors(part)]
    raise ModelError(f"the module returns a {type(result).__name__}; it must return tensors")
