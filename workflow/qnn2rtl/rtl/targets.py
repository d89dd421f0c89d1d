"""The targets, as a table: the counters to use, how long they take, and how they are written."""

from collections.abc import Callable
from dataclasses import dataclass

from qnn2rtl.arithmetic.counters import PLAIN_POSITIONS, SIX_INPUT_POSITIONS, Counters, Prices
from qnn2rtl.arithmetic.netlist import Chain
from qnn2rtl.rtl.cells import CellWriter, PortableWriter, XilinxWriter
from qnn2rtl.rtl.slices import Unit, count_four_input_luts, count_sites, count_tables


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
    count_luts: Callable[[Unit], int]
    """As synthesis will report them."""
    luts_per_site: float
    """For estimates: about how many it reports for each LUT site that a 7-series design would take."""
    joins_chains: bool
    """Whether carry logic comes in slices, which short counters should share."""


_SIX_INPUT_LUTS = Counters(
    SIX_INPUT_POSITIONS, 5, Prices(adder=1, carry_out=0.25, table=1, bit=0.59, shared_adder=0.85, shared_chain=0.7)
)
_FOUR_INPUT_LUTS = Counters(
    PLAIN_POSITIONS, 3, Prices(adder=2, carry_out=1.5, table=4, bit=1.6, shared_adder=2.4, shared_chain=3)
)

# Cell delays as in the Artix-7 library of Yosys, with about half a nanosecond for each route.
_SERIES_7 = Delays(register=0.5, lut=(0.65,) * 7, chain=0.4, position=0.114 / 4)
# From nextpnr's critical paths at speed grade 8. Yosys puts a LUT ahead of a chain for each inverted input.
_ECP5 = Delays(register=0.6, lut=(1.1, 1.1, 1.1, 1.1, 1.1, 1.5, 1.9), chain=1.2, position=0.03)

TARGETS = {
    "generic": Target(_SIX_INPUT_LUTS, _SERIES_7, PortableWriter, count_tables, 1.45, joins_chains=True),
    "xilinx": Target(_SIX_INPUT_LUTS, _SERIES_7, XilinxWriter, count_sites, 1.0, joins_chains=True),
    "ecp5": Target(_FOUR_INPUT_LUTS, _ECP5, PortableWriter, count_four_input_luts, 2.0, joins_chains=False),
}
