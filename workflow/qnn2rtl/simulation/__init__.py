"""Running a design's Verilog through cocotb, and checking it against the exact software model."""

from qnn2rtl.simulation.verification import SimulationResult, simulate

__all__ = ["SimulationResult", "simulate"]
