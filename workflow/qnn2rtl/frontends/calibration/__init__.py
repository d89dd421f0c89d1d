"""Post-training quantization: a float model and sample inputs to QONNX."""

from qnn2rtl.frontends.calibration.kinds import is_float
from qnn2rtl.frontends.calibration.quantizer import quantize

__all__ = ["is_float", "quantize"]
