"""Turn quantized neural networks into exact, small FPGA hardware."""

__version__ = "0.1.0"
