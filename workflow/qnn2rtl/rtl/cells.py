"""How tables and carry chains are written: as portable expressions, or as 7-series primitives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache

from qnn2rtl.arithmetic.netlist import FALSE, LUT_INPUTS, TRUE, Chain, Position
from qnn2rtl.rtl.slices import SLICE, Site, bypass, needs_lut

Names = Sequence[str]
"""The signal for each net, by net number."""


class CellWriter(ABC):
    """Collects one module's statements, and the wires that they need beyond the nets."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.wires: list[str] = []
        self.triples: list[str] = []

    def wire(self, stem: str) -> str:
        self.wires.append(f"{stem}{len(self.wires)}")
        return self.wires[-1]

    @abstractmethod
    def site(self, site: Site, names: Names, outputs: list[str]) -> None: ...

    @abstractmethod
    def chain(self, chain: Chain, names: Names, outputs: list[str]) -> None: ...


class PortableWriter(CellWriter):
    """A chain is one addition, which any synthesis tool puts on its carry logic."""

    def site(self, site: Site, names: Names, outputs: list[str]) -> None:
        inputs = [names[net >> 1] for net in site.inputs]
        for table, output in zip(site.tables, outputs, strict=True):
            self.lines.append(f"assign {output} = {_expression(table, len(inputs)).format(*inputs)};")

    def chain(self, chain: Chain, names: Names, outputs: list[str]) -> None:
        left, right = [], []
        if chain.carry != FALSE:
            left = ["1'b1" if chain.carry == TRUE else names[chain.carry >> 1]]
            right, outputs = left.copy(), [self.wire("unused"), *outputs]
        for nets, propagate, generate in chain.positions:
            inputs = [names[net >> 1] for net in nets]
            left.append(_expression(generate, len(nets)).format(*inputs))
            right.append(_expression(generate ^ propagate, len(nets)).format(*inputs))
        # Verilator would repeat an addition for each bit of a concatenation that it is assigned to.
        total = f"sum{len(self.lines)}"
        self.lines += [
            f"wire [{len(outputs) - 1}:0] {total} =\n    {concatenation(left)} +\n    {concatenation(right)};",
            f"assign {concatenation(outputs)} = {total};",
        ]


class XilinxWriter(CellWriter):
    def site(self, site: Site, names: Names, outputs: list[str]) -> None:
        self.lines.append(
            _lut(site.tables, len(site.inputs)).format(*outputs, *[names[net >> 1] for net in site.inputs])
        )

    def chain(self, chain: Chain, names: Names, outputs: list[str]) -> None:
        def signal(literal: int) -> str:
            return names[literal >> 1] if literal > TRUE else f"1'b{literal}"

        selects, data = [], []
        for index, position in enumerate(chain.positions):
            copied = bypass(position)
            if index == len(chain.positions) - 1:
                copied = FALSE
            elif index == 0 and chain.carry > TRUE and copied not in (FALSE, TRUE):
                copied = None  # the carry has the bypass pin
            select, datum = self._position(position, names, None if copied is None else signal(copied))
            selects.append(select)
            data.append(datum)
        spare = -len(selects) % SLICE
        selects += ["1'b0"] * spare
        data += ["1'b0"] * spare
        outputs += [self.wire("unused") for _ in range(spare)]
        carried = f".CI(1'b0), .CYINIT({signal(chain.carry)})"
        for start in range(0, len(selects), SLICE):
            part = slice(start, start + SLICE)
            inner = f"unused_carries{len(self.triples)}"
            self.triples.append(inner)
            carry = self.wire("carry" if start + SLICE < len(selects) else "unused")
            self.lines.append(
                f"CARRY4 c{len(self.wires)} ({carried}, .S({concatenation(selects[part])}), "
                f".DI({concatenation(data[part])}), .O({concatenation(outputs[part])}), .CO({{{carry}, {inner}}}));"
            )
            carried = f".CI({carry}), .CYINIT(1'b0)"

    def _position(self, position: Position, names: Names, datum: str | None) -> tuple[str, str]:
        nets, propagate, generate = position
        if datum is not None and not needs_lut(position):
            return f"1'b{propagate & 1}", datum
        outputs = [self.wire("p")] if datum else [self.wire("p"), self.wire("g")]
        tables = (propagate, generate)[: len(outputs)]
        self.lines.append(_lut(tables, len(nets)).format(*outputs, *[names[net >> 1] for net in nets]))
        return outputs[0], datum or outputs[1]


def concatenation(signals: Sequence[str]) -> str:
    """Signals, the least significant first, as one."""
    return signals[0] if len(signals) == 1 else "{" + ", ".join(signals[::-1]) + "}"


@cache
def _lut(tables: tuple[int, ...], inputs: int) -> str:
    """A format for the outputs' names, then the inputs'."""
    pins = [f".I{pin}({{{len(tables) + pin}}})" for pin in range(inputs)]
    if len(tables) == 1:
        return f"LUT{inputs} #(.INIT({1 << inputs}'h{tables[0]:x})) l_{{0}} ({', '.join(pins)}, .O({{0}}));"
    pins += [f".I{pin}(1'b{int(pin == LUT_INPUTS - 1)})" for pin in range(inputs, LUT_INPUTS)]
    return f"LUT6_2 #(.INIT(64'h{tables[0]:08x}_{tables[1]:08x})) l_{{0}} ({', '.join(pins)}, .O6({{0}}), .O5({{1}}));"


@cache
def _expression(table: int, inputs: int) -> str:
    """A format for the inputs' names."""
    text = _factored(tuple(table >> row & 1 for row in range(1 << inputs)), tuple(range(inputs)))
    return text[1:-1] if text[0] == "(" else text


@cache
def _factored(values: tuple[int, ...], inputs: tuple[int, ...]) -> str:
    """The shortest expression that peels off one input at a time. Unless it is one signal, it is in brackets."""
    if len(set(values)) == 1:
        return f"1'b{values[0]}"
    simple, choices = [], []
    for place, number in enumerate(inputs):
        name, rest = f"{{{number}}}", inputs[:place] + inputs[place + 1 :]
        clear, set_ = (tuple(v for row, v in enumerate(values) if row >> place & 1 == state) for state in (0, 1))
        if clear == set_:
            return _factored(clear, rest)
        if len(set(clear)) == len(set(set_)) == 1:
            return f"~{name}" if clear[0] else name
        if all(a != b for a, b in zip(clear, set_, strict=True)):
            simple.append((f"~{name} ^", set_, rest) if clear[0] else (f"{name} ^", clear, rest))
        elif len(set(clear)) == 1:
            simple.append((f"~{name} |" if clear[0] else f"{name} &", set_, rest))
        elif len(set(set_)) == 1:
            simple.append((f"{name} |" if set_[0] else f"~{name} &", clear, rest))
        else:
            choices.append((name, clear, set_, rest))
    if simple:
        start, remainder, rest = simple[0]
        text = _factored(remainder, rest)
        same_operator = text[0] == "(" and text.split()[1] == start[-1]
        return f"({start} {text[1:-1] if same_operator else text})"
    return min(
        (f"({name} ? {_factored(set_, rest)} : {_factored(clear, rest)})" for name, clear, set_, rest in choices[-3:]),
        key=len,
    )
