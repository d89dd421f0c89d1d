"""The files that go with a design."""

from importlib.resources import files

from qnn2rtl.handover.datasheet import datasheet
from qnn2rtl.handover.testbench import testbench_files
from qnn2rtl.handover.vendors import vendor_files
from qnn2rtl.rtl.design import Design


def handover_files(design: Design) -> dict[str, str]:
    """Names within the design's folder, with their text."""
    made = testbench_files(design) | vendor_files(design.manifest)
    made["host/packer.py"] = (files("qnn2rtl") / "packer.py").read_text("utf-8")
    return {"datasheet.md": datasheet(design.manifest, made), **made}
