"""The targets, as a table: the counters to use, how long they take, and how they are written."""

from dataclasses import dataclass

from qnn2rtl.arithmetic.counters import POSITIONS, Counters
from qnn2rtl.arithmetic.netlist import Chain
from qnn2rtl.rtl.cells import CellWriter, PortableWriter, XilinxWriter
from qnn2rtl.rtl.slices import Unit


@dataclass(frozen=True)
class Delays:
    """In nanoseconds. `lut` is by the number of inputs, and includes the route to them."""

    register: float
    lut: tuple[float, ...]
    chain: float
    position: float

    def of(self, unit: Unit) -> float:
        if not isinstance(unit, Chain):
            return self.lut[len(unit.inputs)]
        widest = max([len(position.inputs) for position in unit.positions])
        return self.lut[widest] + self.chain + self.position * len(unit.positions)


@dataclass(frozen=True)
class Target:
    counters: Counters
    delays: Delays
    writer: type[CellWriter]


SERIES_7 = Delays(register=0.5, lut=(0.65,) * 7, chain=0.4, position=0.114 / 4)
"""Cell delays as in the Artix-7 library of Yosys, with about half a nanosecond for each route."""

import os
_SIX_INPUTS = Counters(POSITIONS, carry_out_cost=float(os.environ.get("BRK", 0.5)), worth=float(os.environ.get("WORTH", 1.55)))

TARGETS = {
    "generic": Target(_SIX_INPUTS, SERIES_7, PortableWriter),
    "xilinx": Target(_SIX_INPUTS, SERIES_7, XilinxWriter),
}
