"""Streamlining that users can see: LBIR as an integer QONNX graph, and plain QONNX transformations.

The transformations are in `qnn2rtl.streamlining.moves`, which imports qonnx.
"""

from qnn2rtl.streamlining.export import save, to_qonnx

__all__ = ["save", "to_qonnx"]
