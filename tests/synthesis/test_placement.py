"""Place and route gives a clock that follows the depth of the logic."""

import pytest

from qnn2rtl.errors import OptionError
from qnn2rtl.synthesis import place_and_route, place_and_route_files
from support.handwritten import chain


def test_deeper_logic_is_slower_even_between_bare_ports(tmp_path):
    source = tmp_path / "deep divider.v"
    source.write_text("module deep (input wire [5:0] a, b, output wire [5:0] y);\nassign y = a / b;\nendmodule\n")
    shallow, deep = place_and_route(chain()), place_and_route_files([source], "deep")
    assert 10 < deep.fmax_mhz < 100 < shallow.fmax_mhz
    assert deep.flip_flops == 0 < shallow.flip_flops
    assert sum(delay for _, _, delay in deep.critical_path) == pytest.approx(1000 / deep.fmax_mhz, rel=0.01)


def test_xilinx_cells_are_refused():
    with pytest.raises(OptionError, match="use --target ecp5"):
        place_and_route(chain(target="xilinx"))
