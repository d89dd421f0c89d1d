"""Measuring a design with the open tools."""

from qnn2rtl.synthesis.resources import Resources
from qnn2rtl.synthesis.yosys import synthesize, synthesize_files

__all__ = ["Resources", "synthesize", "synthesize_files"]
