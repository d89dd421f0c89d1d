"""Plays a list of clocks into a block and compares what comes out, clock for clock."""

import json
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge

from support.blocks import run_block


def replay(sources, top, clocks, parameters=None, files=None):
    """Each clock is (inputs, expected): `{port: value}`, and `{port: (value, mask)}` as the clock's edge sees them."""
    files = {**(files or {}), "clocks.json": json.dumps(clocks)}
    run_block(sources, top, __file__, parameters=parameters, files=files)


@cocotb.test()
async def follows_the_list(dut):
    Clock(dut.clk, 10, "ns").start(start_high=False)
    for time, (inputs, expected) in enumerate(json.loads(Path("clocks.json").read_text())):
        for port, value in inputs.items():
            dut[port].value = value
        await RisingEdge(dut.clk)
        for port, (value, mask) in expected.items():
            assert int(dut[port].value) & mask == value, f"{port} at clock {time}"
        await FallingEdge(dut.clk)
