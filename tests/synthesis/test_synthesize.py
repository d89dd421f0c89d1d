"""Synthesis counts cells, LUT sites and levels."""

import pytest

from qnn2rtl.errors import OptionError, ToolError
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.synthesis import synthesize, synthesize_files
from qnn2rtl.synthesis.resources import count_resources
from support.handwritten import chain
from support.sketch import Sketch

HARD = """
module hard (input wire clk, input wire [7:0] a, b, input wire [8:0] address, output reg [15:0] product, word);
  reg [15:0] memory[0:511];
  initial $readmemh("words.mem", memory);
  always @(posedge clk) begin
    product <= a * b;
    word <= memory[address];
    if (a[0]) memory[address] <= product;
  end
endmodule
"""


def lut(output, *inputs):
    return {"type": f"LUT{len(inputs)}", "connections": {"O": [output]} | {f"I{i}": [n] for i, n in enumerate(inputs)}}


def carry(selects, outputs):
    return {"type": "CARRY4", "connections": {"S": selects, "DI": ["0"] * 4, "CI": ["0"], "O": outputs, "CO": []}}


@pytest.mark.parametrize(
    ("cells", "area", "levels"),
    [
        ([lut(10, 1, 2, 3), lut(11, 3, 4, 5)], 1, 1),
        ([lut(10, 1, 2, 3), lut(11, 3, 4, 5, 6)], 2, 1),
        ([lut(10, 1, 2, 3, 4, 5, 6), lut(11, 10, 1), lut(12, 11, 7, 8, 9, 13)], 3, 3),
        ([lut(10, 1, 2), lut(11, 1, 3), carry([10, 11, 4, 5], [20, 21, 22, 23]), lut(12, 23, 6)], 5, 2),
        ([{"type": "FDRE", "connections": {}}] * 6 + [{"type": "RAM64X1D", "connections": {}}], 3, 0),
    ],
)
def test_area_and_levels_of_small_netlists(cells, area, levels):
    resources = count_resources(cells)
    assert (resources.area, resources.levels) == (area, levels)


def test_a_design_is_mapped(tmp_path):
    resources = synthesize(chain("wire").write(tmp_path / "my design"), hard_blocks=False)
    assert 50 <= resources.flip_flops <= 60
    assert resources.area >= resources.flip_flops // 2 and resources.luts > 0 and resources.dsps == 0


def test_a_kernel_that_is_mapped_once_counts_for_every_instance():
    s = Sketch()
    graph = s.lower(s.Conv(s.input(1, 4, 4), s.weights(1, 1, 2, 2)))
    design = generate(graph, HardwareOptions(target="xilinx", latency=0, interface="wire"))
    assert synthesize(design, flatten=False).luts == design.manifest["estimate"]["luts"]


def test_hard_blocks_are_used_in_bare_verilog(tmp_path):
    folder = tmp_path / "a b; c"
    folder.mkdir()
    (folder / "words.mem").write_text("\n".join(f"{word * 97:x}" for word in range(512)))
    (folder / "my hard.v").write_text(HARD)
    resources = synthesize_files([folder / "my hard.v"], "hard")
    assert (resources.dsps, resources.brams) == (1, 0.5)


def test_bad_input_is_named(tmp_path):
    with pytest.raises(ToolError, match=r"missing\.v"):
        synthesize_files([tmp_path / "missing.v"], "top")
    with pytest.raises(OptionError, match="not the name of a Verilog module"):
        synthesize_files([], "top; exec")
