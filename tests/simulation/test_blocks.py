"""The runner of single blocks passes parameters on, and notices a failing cocotb test."""

import cocotb
import pytest
from cocotb.triggers import Timer

from support.blocks import block_settings, run_block

SOURCES = {"constant.v": "module constant #(parameter VALUE = 0) (output wire [7:0] y);\nassign y = VALUE;\nendmodule"}


@cocotb.test()
async def gives_its_value(dut):
    await Timer(1, "ns")
    assert dut.y.value == block_settings()["VALUE"]


def test_a_block_passes_or_fails():
    run_block(SOURCES, "constant", __file__, {"VALUE": 200}, tests="gives_its_value")
    with pytest.raises(AssertionError, match="gives_its_value failed"):
        run_block(SOURCES, "constant", __file__, {"VALUE": 300})
