"""Synthesis for Xilinx 7-series under one fixed Yosys recipe."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from qnn2rtl.errors import OptionError
from qnn2rtl.files import PathLike
from qnn2rtl.rtl.design import Design
from qnn2rtl.synthesis.resources import Resources, count_resources
from qnn2rtl.tools import run_tool

NETLIST = "netlist.json"


def synthesize(design: Design | PathLike, *, hard_blocks: bool = True, flatten: bool = True) -> Resources:
    """Map a design, or its folder. Without `hard_blocks`, multipliers and memories become LUTs too.

    Without `flatten`, each distinct module is mapped once, on its own, and counted for every instance.
    """
    if not isinstance(design, Design):
        design = Design.open(design)
    with unpacked(design) as (work, sources):
        return _measure(work, sources, design.manifest["top"], hard_blocks, flatten)


def synthesize_files(files: Sequence[PathLike], top: str, *, hard_blocks: bool = True) -> Resources:
    """Map any Verilog. A memory file is looked for beside the source that names it."""
    with tempfile.TemporaryDirectory(prefix="qnn2rtl-") as scratch:
        return _measure(Path(scratch), [Path(file).absolute() for file in files], top, hard_blocks)


@contextmanager
def unpacked(design: Design) -> Iterator[tuple[Path, list[Path]]]:
    """A scratch folder with the design's Verilog and memory files, and the sources in it."""
    with tempfile.TemporaryDirectory(prefix="qnn2rtl-") as scratch:
        work = Path(scratch) / "rtl"
        work.mkdir()
        for name, text in design.files.items():
            if name.startswith("rtl/"):
                (work.parent / name).write_text(text, "utf-8")
        yield work, [Path(name).relative_to("rtl") for name in design.manifest["sources"]]


def run_yosys(work: Path, sources: Sequence[Path], top: str, command: str) -> None:
    """Run a synthesis `command`, and leave its netlist in `work`."""
    if not re.fullmatch(r"[A-Za-z_][\w$]*", top):
        raise OptionError(f"{top!r} is not the name of a Verilog module; name the top module")
    # ABC's check of its own result takes as long as the mapping.
    script = f"scratchpad -set abc9.verify false; {command} -top {top}; flatten; write_json {NETLIST}"
    run_tool(["yosys", "-q", "-f", "verilog -sv", "-p", script, *sources], work, "synthesizing")


def _measure(work: Path, sources: Sequence[Path], top: str, hard_blocks: bool, flatten: bool = True) -> Resources:
    command = "synth_xilinx -family xc7 -noiopad -abc9" + " -flatten" * flatten + " -nodsp -nobram" * (not hard_blocks)
    run_yosys(work, sources, top, command)
    return count_resources(json.loads((work / NETLIST).read_bytes())["modules"][top]["cells"].values())
