"""QONNX to LBIR, exactly: the float part of each tensor is carried along until a quantizer turns it into codes."""

from qnn2rtl.lowering.walk import lower

__all__ = ["lower"]
