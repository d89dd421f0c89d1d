"""The pieces of Verilog that join the hand-written blocks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from textwrap import fill, indent
from typing import Any

import numpy as np
from numpy.typing import NDArray

PREFIX = "qnn2rtl"
"""What the blocks' names start with, until a design puts its own name there."""

LITERAL_BITS = 1024
"""Longer constants are written in parts, as simulators limit the length of a number."""


def index_bits(count: int) -> int:
    return max((count - 1).bit_length(), 1)


def literal(value: int, width: int) -> str:
    """`value` in two's complement."""
    value = int(value) % (1 << width)
    if width <= LITERAL_BITS:
        return f"{width}'d{value}" if width <= 32 else f"{width}'h{value:x}"
    return joined([literal(value >> low, min(LITERAL_BITS, width - low)) for low in range(0, width, LITERAL_BITS)])


def packed(codes: Iterable[int], bits: int) -> int:
    """Codes side by side, the first lowest."""
    return int("".join(f"{int(code) % (1 << bits):0{bits}b}" for code in reversed(list(codes))), 2)


def joined(parts: Sequence[str]) -> str:
    """A concatenation, the first part lowest."""
    return parts[0] if len(parts) == 1 else "{" + ", ".join(reversed(parts)) + "}"


def part(signal: str, index: int, width: int, count: int = 1) -> str:
    """`count` fields of `width` bits, from field `index` on."""
    return f"{signal}[{(index + count) * width - 1}:{index * width}]"


@dataclass(frozen=True)
class Counter:
    """A counter in a module: its value, and the flag of its last value."""

    name: str
    count: int

    @property
    def last(self) -> str:
        return f"{self.name}_last"

    def among(self, members: NDArray[np.bool_]) -> str:
        """Whether the value is one of `members`."""
        bits = index_bits(self.count)
        runs = np.flatnonzero(np.diff(members, prepend=False, append=False)).reshape(-1, 2).tolist()
        if len(runs) > 3:
            table = literal(packed(members, 1), self.count)
            return f"|({table} >> {self.name} & {literal(1, self.count)})"
        terms = []
        for start, stop in runs:
            if stop - start <= 2:
                terms += [
                    self.last if value == self.count - 1 else f"{self.name} == {bits}'d{value}"
                    for value in range(start, stop)
                ]
            else:
                limits = [f"{self.name} >= {bits}'d{start}"] * (start > 0)
                terms.append(" && ".join(limits + [f"{self.name} < {bits}'d{stop}"] * (stop < self.count)) or "1'b1")
        return "(" + " || ".join(terms) + ")" if terms else "1'b0"


def lookup(table: NDArray[Any], counters: Sequence[Counter], width: int) -> str:
    """The entry of `table` at the values of `counters`. An axis of length 1 stands for all values."""
    if not counters:
        return literal(np.asarray(table).item(), width)
    groups: dict[tuple[Any, ...], list[int]] = {}
    for index, row in enumerate(table.reshape(len(table), -1).tolist()):
        groups.setdefault(tuple(row), []).append(index)
    *others, commonest = sorted(groups.values(), key=len)
    text = lookup(table[commonest[0], ...], counters[1:], width)
    for indices in others:
        condition = counters[0].among(np.isin(np.arange(len(table)), indices))
        text = f"{condition} ? {lookup(table[indices[0], ...], counters[1:], width)} : {text}"
    return f"({text})" if others else text


class Module:
    """A module being written."""

    def __init__(self, name: str, header: str) -> None:
        self.name = name
        self._header = header
        self._ports: list[str] = []
        self._lines: list[str] = []

    def port(self, direction: str, name: str, width: int | None = None) -> None:
        self._ports.append(f"{direction:6} wire {_range(width)}{name}")

    def line(self, text: str = "") -> None:
        self._lines.append(
            text
            if text.startswith("//")
            else fill(text, 116, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
        )

    def wire(self, name: str, width: int | None = None, value: str | None = None) -> str:
        self.line(f"wire {_range(width)}{name}{f' = {value}' if value else ''};")
        return name

    def register(self, name: str, width: int | None, value: str) -> str:
        self.line(f"reg {_range(width)}{name};")
        self.line(f"always @(posedge clk) {name} <= {value};")
        return name

    def assign(self, name: str, value: str) -> None:
        self.line(f"assign {name} = {value};")

    def instance(self, module: str, label: str, parameters: Mapping[str, Any], **pins: str) -> None:
        values = ", ".join(
            f".{key}({int(value) if isinstance(value, bool) else value})" for key, value in parameters.items()
        )
        connections = ", ".join(f".{pin}({signal})" for pin, signal in pins.items())
        self.line(f"{module} {f'#({values}) ' if values else ''}{label} ({connections});")

    def block(self, kind: str, label: str, parameters: Mapping[str, Any], **pins: str) -> None:
        """Instantiate a hand-written block that has a clock and a reset."""
        self.instance(f"{PREFIX}_{kind}", label, parameters, clk="clk", reset="reset", **pins)

    def loops(self, step: str, counts: Mapping[str, int]) -> list[Counter]:
        """Nested counters, the outermost first."""
        counters = [Counter(name, count) for name, count in counts.items()]
        for counter in reversed(counters):
            value, last = self.wire(counter.name, index_bits(counter.count)), self.wire(counter.last)
            self.block(
                "counter", f"{counter.name}_counter", {"COUNT": counter.count}, step=step, value=value, last=last
            )
            step += f" && {last}"
        return counters

    def resized(self, name: str, signal: str, lanes: int, bits: int, new_bits: int, signed: bool) -> str:
        """`signal` with each lane extended or cut to `new_bits`."""
        if bits == new_bits:
            return signal
        parameters = {"LANES": lanes, "FROM": bits, "TO": new_bits, "SIGNED": signed}
        self.instance(f"{PREFIX}_resize", f"{name}_resize", parameters, x=signal, y=self.wire(name, lanes * new_bits))
        return name

    def file(self) -> dict[str, str]:
        header = indent(self._header, "// ", lambda _: True).replace("// \n", "//\n")
        ports, body = indent(",\n".join(self._ports), "    "), indent("\n".join(self._lines), "    ")
        text = (
            f"{header}\n`default_nettype none\n/* verilator lint_off UNUSEDSIGNAL */\n"
            f"module {self.name} (\n{ports}\n);\n{body}\nendmodule\n"
            "/* verilator lint_on UNUSEDSIGNAL */\n`default_nettype wire\n"
        )
        return {f"rtl/{self.name}.v": text}


def block_sources() -> dict[str, str]:
    """The text of each hand-written block, by its kind."""
    folder = resources.files(__package__) / "blocks"
    return {path.name.removesuffix(".v"): path.read_text("utf-8") for path in sorted(folder.iterdir(), key=str)}


def with_blocks(files: dict[str, str], top: str) -> dict[str, str]:
    """Add the blocks that `files` use, named after `top` so that two designs can share a project."""
    sources = block_sources()
    mention = re.compile(rf"^(\s*(?:module )?){PREFIX}_({'|'.join(sources)})(?= #)", re.MULTILINE)
    result, pending = {}, list(files.items())
    for name, text in pending:
        for kind in dict.fromkeys(match[2] for match in mention.finditer(text)):
            if (entry := (f"rtl/{top}_{kind}.v", sources[kind])) not in pending:
                pending.append(entry)
        result[name] = mention.sub(rf"\g<1>{top}_\2", text)
    return result


def _range(width: int | None) -> str:
    return "" if width is None else f"[{width - 1}:0] "
