"""Measuring a design with the open tools."""

from qnn2rtl.synthesis.placement import Placement, place_and_route, place_and_route_files
from qnn2rtl.synthesis.resources import Resources
from qnn2rtl.synthesis.yosys import synthesize, synthesize_files

__all__ = ["Placement", "Resources", "place_and_route", "place_and_route_files", "synthesize", "synthesize_files"]
