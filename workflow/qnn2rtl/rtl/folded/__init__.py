"""Engines that share their multipliers, with weights and other constants in memory."""

from qnn2rtl.rtl.folded.catalogue import engines

__all__ = ["engines"]
