"""What a design's folder holds beside its Verilog, for whoever builds it into a system."""

from qnn2rtl.handover.folder import handover_files

__all__ = ["handover_files"]
