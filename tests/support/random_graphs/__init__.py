"""Seeded random QONNX graphs over every operator and attribute that the compiler reads."""

from support.random_graphs.networks import Case, random_case

__all__ = ["Case", "random_case"]
