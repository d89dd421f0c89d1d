"""One lane of elementwise arithmetic, which serves several channels in turn with their constants in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import MAX_BITS, Ints, signed_width
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.folded.dsp_products import NARROW, WIDE, dsp_products
from qnn2rtl.rtl.folded.lut_products import lut_products
from qnn2rtl.rtl.folded.module import Bus, Circuit, Module, joined, literal
from qnn2rtl.rtl.folded.products import Products, Terms, adder, excess
from qnn2rtl.rtl.stream.cost import Cost


@dataclass(frozen=True, eq=False)
class Value:
    """A signal from `low` to `high` at `time`. The code that it stands for is the signal plus `offset[channel]`."""

    bus: Bus
    low: int
    high: int
    time: int
    offset: Any = 0

    @property
    def signed(self) -> bool:
        return self.low < 0


def is_uniform(array: Any) -> bool:
    return bool(np.all(array == np.ravel(array)[0]))


@lru_cache(maxsize=1024)
def _circuit(op: lbir.Operator, ranges: tuple[tuple[int, int], ...], options: HardwareOptions) -> Circuit:
    builder = lbir.GraphBuilder("lane")
    inputs = [builder.input("x", (1,), low, high) for low, high in ranges]
    return Circuit(builder.finish([builder.add("y", op, *inputs)]), options, measured=True)


@lru_cache(maxsize=1024)
def _rounding(shift: int, mode: str, low: int, high: int) -> lbir.Rescale:
    """Equal operators are one object, so that lanes share a kernel."""
    return lbir.Rescale(np.array([1]), np.array([0]), np.array([shift]), mode, np.array([low]), np.array([high]))


_MULTIPLY = lbir.Multiply()


class Lane:
    """`channels` lists the channel of each beat. Arrays of constants hold every channel of the tensor.

    Widths and latencies follow from all channels, so that all lanes have the same.
    """

    def __init__(self, module: Module, channels: Ints, dsps: bool) -> None:
        self.module, self.channels, self.dsps = module, channels, dsps

    def at(self, value: Value, time: int) -> Value:
        return replace(value, bus=self.module.delayed(value.bus, time - value.time), time=time)

    def narrowed(self, value: Value, low: int, high: int) -> Value:
        """The same number, known to lie from `low` to `high`, in the bits of that range."""
        bits = signed_width(low, high)[0]
        bus = value.bus.bits(0, bits)
        if bits > value.bus.width:
            bus = self.module.wire("wide", bits, value.bus.resized(bits, value.signed))
        return Value(bus, low, high, value.time)

    def unrolled(self, stem: str, op: lbir.Operator, *values: Value) -> Value:
        """An operator that is the same for every channel."""
        circuit = _circuit(op, tuple((value.low, value.high) for value in values), self.module.options)
        time = max(value.time for value in values)
        return self._run(stem, circuit, [self.at(value, time).bus for value in values], time)

    def rounded(self, value: Value, shift: int, mode: str, low: int, high: int) -> Value:
        return self.unrolled("rounded", _rounding(shift, mode, low, high), value)

    def constants(self, stem: str, values: Ints, bits: int, time: int) -> Bus:
        return self.module.sequence(stem, [(values[self.channels], bits)], time)[0]

    def read(self, stem: str, rows: Ints, bits: int, index: list[Bus], time: int) -> Bus:
        """`rows[channel, index]`, a clock after `time`."""
        rows = rows[self.channels]
        if (rows == rows[0]).all():
            rows = rows[:1]
        else:
            index = [*index, self.module.counter("beat", len(rows), self.module.valid(time))[0]]
        return self.module.lookup(stem, rows.ravel(), bits, joined(index) if index else "")

    def settled(self, value: Value, low: int, high: int) -> Value:
        """The code itself, which lies from `low` to `high`."""
        if not np.any(value.offset):
            return self.narrowed(value, low, high)
        return self.linear([(value, np.array([1]))], np.zeros((1, 1), np.int64), low, high)

    def linear(self, scaled: Sequence[tuple[Value, Ints]], addends: Any, low: int, high: int) -> Value:
        """The sum of codes times multipliers, plus `addends[0]`; it is known to lie from `low` to `high`.

        If there is an `addends[1]`, it takes over where the first value's signal is negative.
        """
        bits = signed_width(low, high)[0]
        if bits >= MAX_BITS - 1:
            raise ModelError(f"a shared multiplier would need {bits} bits")
        addends = addends.astype(object)
        parts: list[tuple[Terms, Bus, int]] = []
        for value, multiplier in scaled:
            addends = addends + multiplier.astype(object) * value.offset
            if is_uniform(multiplier):
                parts.append((Terms(value.high, (int(multiplier[0]),), low=value.low), value.bus, value.time))
            else:
                products = self._products(value, multiplier)
                addends = addends - excess(products.excess_rates, multiplier[None]) - products.constant(1)
                parts += self._multiply(products, value, multiplier)

        sign = scaled[0][0]
        time = max(*(ready for *_, ready in parts), sign.time + len(addends) - 1)
        terms, buses = [part[0] for part in parts], [self.module.delayed(bus, time - ready) for _, bus, ready in parts]
        least = int(addends.min())
        rest = ((addends - least) % (1 << bits)).astype(np.int64)
        if rest.any():
            terms.append(Terms(int(rest.max()), (1,)))
            buses.append(self._addend(rest, terms[-1].bits, sign, time))
        total = self._run("sum", adder(tuple(terms), least % (1 << bits), self.module.options), buses, time)
        return self.narrowed(total, low, high)

    def product(self, left: Value, right: Value) -> Value:
        """Of two settled values."""
        narrow, wide = sorted((left, right), key=lambda value: value.bus.width + (not value.signed))
        b_bits, a_bits = (value.bus.width + (not value.signed) for value in (narrow, wide))
        if not (self.dsps and 4 < b_bits <= NARROW and a_bits <= WIDE):
            return self.unrolled("product", _MULTIPLY, left, right)
        time, total = max(left.time, right.time), self.module.wire("product", a_bits + b_bits)
        a, b = (
            self.at(wide, time).bus.resized(a_bits, wide.signed),
            self.at(narrow, time).bus.resized(b_bits, narrow.signed),
        )
        shape: dict[str, object] = {"LENGTH": 1, "A_BITS": a_bits, "B_BITS": b_bits, "SUM_BITS": total.width}
        self.module.block("dsp_chain", shape, a=a, b=b, sum=total)
        self.module.cost += Cost(dsps=1)
        return Value(total, -(1 << total.width - 1), (1 << total.width - 1) - 1, time + 3)

    def clamped(self, value: Value, lows: Ints, highs: Ints) -> Value:
        """Between bounds that vary by channel, and lie within the value's range."""
        bits, signed = value.bus.width, "$signed" if value.signed else ""
        low, high = (self.constants("bound", bounds, bits, value.time) for bounds in (lows, highs))
        x = f"{signed}({value.bus})"
        choice = f"{x} < {signed}({low}) ? {low} : {x} > {signed}({high}) ? {high} : {value.bus}"
        return replace(value, bus=self.module.register("clamped", bits, choice, luts=2.5 * bits), time=value.time + 1)

    def unsigned(self, value: Value) -> tuple[Bus, int]:
        """The signal with any sign bit inverted, and what that adds to it."""
        flip = value.signed << (value.bus.width - 1)
        if not flip:
            return value.bus, 0
        return self.module.wire("lifted", value.bus.width, f"{value.bus} ^ {literal(flip, value.bus.width)}"), flip

    def _run(self, stem: str, circuit: Circuit, buses: Sequence[Bus], time: int) -> Value:
        bus = self.module.kernel(stem, circuit, buses)
        return Value(bus, circuit.output.min, circuit.output.max, time + circuit.latency)

    def _products(self, value: Value, multiplier: Ints) -> Products:
        in_luts = lut_products(value.low, value.high, multiplier)
        in_dsps = next(dsp_products(value.low, value.high, multiplier), None)
        worthwhile = self.dsps and in_dsps and in_dsps.pack == 1 and in_luts.sites > 30 * len(in_dsps.parts)
        return in_dsps if in_dsps and worthwhile else in_luts

    def _multiply(self, products: Products, value: Value, multiplier: Ints) -> list[tuple[Terms, Bus, int]]:
        stored = products.encode(multiplier.reshape(-1, 1, 1)).ravel()
        weight = self.constants("multiplier", stored, products.weight_bits, value.time)
        self.module.cost += products.cost(1, 1)
        (buses,) = products.emit(self.module, [value.bus], [weight])
        time = value.time + products.latency(1)
        return [(terms, bus, time) for terms, bus in zip(products.terms(1), buses, strict=True)]

    def _addend(self, addends: Ints, bits: int, sign: Value, time: int) -> Bus:
        if len(addends) == 1:
            return self.constants("addend", addends[0], bits, time)
        below = self.module.delayed(sign.bus.top, time - 1 - sign.time)
        return self.read("addend", addends.T, bits, [below], time - 1)
