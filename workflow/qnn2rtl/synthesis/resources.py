"""What a 7-series netlist takes: its cells, the LUT sites that they fill, and its depth."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from qnn2rtl.errors import VerificationError

Net = int | str
"""A number, or a constant such as "0"."""

MEMORY_LUTS = {
    1: ("SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"),
    2: ("RAM32X1D", "RAM64X1D", "RAM128X1S"),
    4: ("RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"),
}
"""The cells that are LUTs used as memory, by the number of LUTs in each (AMD's UG474)."""

RESULT_PINS = ("O", "O5", "O6", "CO")
LUT_FED_PINS = {"CARRY4": ("S",), "MUXF7": ("I0", "I1")}
"""In a slice, these pins can only be reached through a LUT."""


@dataclass(frozen=True)
class Resources:
    """Yosys's result, before place and route."""

    luts: int
    """LUT cells of logic, as synthesis counts them."""
    memory_luts: int
    """LUTs that serve as RAM or shift registers."""
    flip_flops: int
    dsps: int
    brams: float
    """Blocks of 36 kbit; one of 18 kbit counts half."""
    carries: int
    area: int
    """The LUT sites that the slices must offer: the most that the LUTs, the carry cells or the flip-flops need."""
    levels: int
    """The most LUTs on a path between registers or ports."""
    cells: dict[str, int] = field(repr=False)

    def __str__(self) -> str:
        return (
            f"{self.luts:,} LUTs, {self.memory_luts:,} more as memory, {self.flip_flops:,} flip-flops, "
            f"{self.carries:,} carry cells, {self.dsps} DSPs, {self.brams:g} BRAMs; "
            f"area {self.area:,}, {self.levels} LUT levels"
        )


@dataclass(frozen=True)
class _Cell:
    kind: str
    pins: dict[str, list[Net]]

    @property
    def is_lut(self) -> bool:
        return self.kind.startswith("LUT") or self.kind == "INV"

    @property
    def operands(self) -> frozenset[Net]:
        return frozenset(net for pin, nets in self.pins.items() if pin not in RESULT_PINS for net in nets)

    @property
    def results(self) -> list[Net]:
        return [net for pin in RESULT_PINS for net in self.pins.get(pin, ())]


def count_resources(netlist: Iterable[dict[str, Any]]) -> Resources:
    """Measure the cells of a module in Yosys's JSON."""
    cells = [_Cell(cell["type"], cell["connections"]) for cell in netlist]
    kinds = Counter(cell.kind for cell in cells)
    memory_luts = sum(size * kinds[kind] for size, group in MEMORY_LUTS.items() for kind in group)
    flip_flops = sum(count for kind, count in kinds.items() if kind.startswith("FD"))
    return Resources(
        luts=sum(count for kind, count in kinds.items() if kind.startswith("LUT")),
        memory_luts=memory_luts,
        flip_flops=flip_flops,
        dsps=kinds["DSP48E1"],
        brams=kinds["RAMB36E1"] + kinds["RAMB18E1"] / 2,
        carries=kinds["CARRY4"],
        area=max(_logic_sites(cells) + memory_luts, 4 * kinds["CARRY4"], flip_flops // 2),
        levels=_levels(cells),
        cells=dict(sorted(kinds.items())),
    )


def _logic_sites(cells: list[_Cell]) -> int:
    """A site for each LUT and for each LUT-fed pin that has none of its own, less one for each pair that shares."""
    luts = [cell for cell in cells if cell.is_lut]
    fed = [net for cell in cells for pin in LUT_FED_PINS.get(cell.kind, ()) for net in cell.pins[pin]]
    feeding = {net for cell in luts for net in cell.results} & set(fed)
    route_throughs = sum(isinstance(net, int) for net in fed) - len(feeding)
    return len(luts) + route_throughs - _pairs([cell for cell in luts if not cell.kind.startswith("LUT6")], feeding)


def _pairs(luts: list[_Cell], feeding: set[Net]) -> int:
    """Match LUTs with five inputs between them, widest first, as Yosys never does. One of a pair may feed a pin."""
    operands = [cell.operands for cell in luts]
    feeds = [cell.results[0] in feeding for cell in luts]
    unmatched: dict[Net, dict[int, None]] = defaultdict(dict)
    for index, nets in enumerate(operands):
        for net in nets:
            unmatched[net][index] = None
    matched: set[int] = set()
    for index in sorted(range(len(luts)), key=lambda index: len(operands[index]), reverse=True):
        if index in matched:
            continue
        mine, best, most = operands[index], None, 0
        for other in (other for net in mine for other in unmatched[net] if other != index):
            common = len(mine & operands[other])
            if common > most and len(mine) + len(operands[other]) - common <= 5 and not (feeds[index] and feeds[other]):
                best, most = other, common
        if best is not None:
            for member in (index, best):
                matched.add(member)
                for net in operands[member]:
                    del unmatched[net][member]
    return len(matched) // 2


def _levels(cells: list[_Cell]) -> int:
    """The longest path, where a LUT costs 1, as does entering a carry cell's S pin from anything but a LUT."""
    from_lut = {net for cell in cells if cell.is_lut for net in cell.results}
    costs: dict[Net, list[tuple[Net, int]]] = {}
    for cell in cells:
        if cell.is_lut or cell.kind in ("MUXF7", "MUXF8"):
            sources = [(net, int(cell.is_lut)) for net in cell.operands]
            costs |= dict.fromkeys(cell.results, sources)
        elif cell.kind == "CARRY4":
            chain = [(net, 0) for pin in ("CI", "CYINIT") for net in cell.pins.get(pin, ())]
            for place, (select, data) in enumerate(zip(cell.pins["S"], cell.pins["DI"], strict=True)):
                summed = [*chain, (select, int(isinstance(select, int) and select not in from_lut))]
                chain = [*summed, (data, 0)]
                for pin, sources in (("O", summed), ("CO", chain)):
                    costs |= dict.fromkeys(cell.pins.get(pin, [])[place : place + 1], sources)
    depth: dict[Net, int] = {}
    try:
        for net in TopologicalSorter({net: [s for s, _ in sources] for net, sources in costs.items()}).static_order():
            depth[net] = max((depth[source] + cost for source, cost in costs.get(net, ())), default=0)
    except CycleError as error:
        raise VerificationError("the Verilog has a combinational loop; break it with a register") from error
    return max(depth.values(), default=0)
