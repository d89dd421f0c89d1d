"""Every way in. Each frontend gives QONNX, and imports its framework only when it is used."""

from qnn2rtl.frontends.loader import load

__all__ = ["load"]
