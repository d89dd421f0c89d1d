"""Scripts that build a design alone with Vivado or Quartus, under its clock. No vendor tool has run them."""

import re
from pathlib import PurePosixPath
from typing import Any

VIVADO_PART = "xc7z020clg400-1"
QUARTUS_PART = "5CSEMA5F31C6"
UNTESTED = "# Not tested: qnn2rtl is developed with open tools alone, and no vendor tool has run this file."


def vendor_files(manifest: dict[str, Any]) -> dict[str, str]:
    clock = "aclk" if manifest["interface"] == "axis" else "clk"
    period = 1000 / manifest["clock_mhz"]
    constraint = f"{UNTESTED}\ncreate_clock -name {clock} -period {period:.3f} [get_ports {clock}]\n"
    fields = {
        "note": UNTESTED,
        "top": manifest["top"],
        "clock": clock,
        "sources": " \\\n  ".join(_word(PurePosixPath(name).name) for name in manifest["sources"]),
    }
    made = {"vivado/build.tcl": _VIVADO.format(part=VIVADO_PART, **fields), "vivado/clock.xdc": constraint}
    if manifest["target"] != "xilinx":
        made |= {"quartus/build.tcl": _QUARTUS.format(part=QUARTUS_PART, **fields), "quartus/clock.sdc": constraint}
    return made


def _word(text: str) -> str:
    return re.sub(r"[^\w.]", r"\\\g<0>", text)


_VIVADO = """{note}
# vivado -mode batch -source vivado/build.tcl [-tclargs PART]
# Places and routes {top} out of context. The reports and the checkpoint land beside this file.
set here [file dirname [file normalize [info script]]]
set part [expr {{$argc > 0 ? [lindex $argv 0] : "{part}"}}]
set sources [list \\
  {sources}]

# The Verilog reads its memory files by their bare names.
cd [file join $here .. rtl]
read_verilog -sv $sources
read_xdc -mode out_of_context ../vivado/clock.xdc
synth_design -top {top} -part $part -mode out_of_context

cd $here
opt_design
place_design
route_design
report_utilization -file utilization.rpt
report_timing_summary -file timing.rpt
write_checkpoint -force {top}.dcp
"""

_QUARTUS = """{note}
# quartus_sh -t quartus/build.tcl [PART]
# Compiles {top} with virtual pins. The project and its reports land beside this file.
load_package flow
load_package device
cd [file dirname [file normalize [info script]]]
set part [expr {{$argc > 0 ? [lindex $argv 0] : "{part}"}}]
set sources [list \\
  {sources}]

project_new -overwrite {top}
set_global_assignment -name FAMILY [lindex [get_part_info -family $part] 0]
set_global_assignment -name DEVICE $part
set_global_assignment -name TOP_LEVEL_ENTITY {top}
set_global_assignment -name SEARCH_PATH ../rtl
set_global_assignment -name SDC_FILE clock.sdc
foreach source $sources {{
  set_global_assignment -name SYSTEMVERILOG_FILE ../rtl/$source
}}
set_instance_assignment -name VIRTUAL_PIN ON -to *
set_instance_assignment -name VIRTUAL_PIN OFF -to {clock}
execute_flow -compile
project_close
"""
