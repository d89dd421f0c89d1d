"""Layers, the runs of LBIR nodes that are planned as one, and the forms that each can take."""

from qnn2rtl.schedule.layers import audio, elementwise, rearrange, windowed
from qnn2rtl.schedule.layers.base import Layer
from qnn2rtl.schedule.layers.partition import Partition

__all__ = ["Layer", "Partition", "audio", "elementwise", "rearrange", "windowed"]
