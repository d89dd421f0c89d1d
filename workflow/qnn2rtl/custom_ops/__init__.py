"""The project's own ONNX operators. Their domain is this module's name, which is how qonnx finds them."""

from qnn2rtl.custom_ops.audio import Fft, LogMel
from qnn2rtl.custom_ops.base import DOMAIN, stand_ins
from qnn2rtl.custom_ops.integer import Lookup, Requantize, RescaledAdd, Wide

__all__ = ["DOMAIN", "Fft", "LogMel", "Lookup", "Requantize", "RescaledAdd", "Wide", "stand_ins"]
