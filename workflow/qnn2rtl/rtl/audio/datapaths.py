"""Puts the FFT and the filter bank together from their blocks."""

import math
from dataclasses import dataclass, replace
from importlib.resources import files

import numpy as np

from qnn2rtl.lbir.arrays import Ints, signed_width
from qnn2rtl.lbir.audio import (
    GUARD_BITS,
    MANTISSA_GUARD,
    SPECTRUM_GROWTH,
    UNIT_BITS,
    Fft,
    LogMel,
    twiddles,
    unpacking_twiddles,
)
from qnn2rtl.lbir.graph import Node
from qnn2rtl.rtl.folded.module import Bus, Module, joined, literal
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.memory import Memory, style

FACTOR_BITS = UNIT_BITS + 2
IDLE_STEPS = 2
"""A frame has one bin more than half its samples, and a bin takes two clocks: so it begins with two idle steps."""


@dataclass(frozen=True)
class Stream:
    """Words, and how many clocks after a frame's last step the last of them comes."""

    valid: str
    data: Bus
    delay: int


def _block(m: Module, kind: str, cost: Cost, parameters: dict[str, object], **pins: object) -> None:
    m.cost += cost
    if m.name:
        text = (files(__package__) / "blocks" / f"audio_{kind}.v").read_text("utf-8")
        m.files[f"rtl/{m.name}_{kind}.v"] = text.replace("audio_", f"{m.name}_", 1)
        m.instance(f"{m.name}_{kind}", kind, parameters, **pins)


def _pipe(
    m: Module, kind: str, x: Stream, bits: int, clocks: int, cost: Cost, parameters: dict[str, object], **pins: object
) -> Stream:
    """A block with one stream in and one out."""
    valid, y = m.wire(f"{kind}_valid", 1), m.wire(f"{kind}_word", bits)
    _block(m, kind, cost, parameters, reset="reset", x_valid=x.valid, x=x.data, y_valid=valid, y=y, **pins)
    return Stream(str(valid), y, x.delay + clocks)


def _multiplier(wide: int, narrow: int) -> Cost:
    """A product of two signed numbers, in DSP blocks of 25 x 18 bits."""
    dsps = math.ceil(max(wide - 1, 1) / (24 if wide <= 25 else 17)) * math.ceil(max(narrow - 1, 1) / 17)
    return Cost(dsps=dsps)


def _lut_ram(depth: int, width: int) -> float:
    return Memory(width, depth, registered=False).cost(block=False).luts


def _window(m: Module, op: Fft, x: Bus, signed: bool) -> Stream:
    m.comment("The window")
    place, _ = m.counter("place", op.frame + IDLE_STEPS, "x_valid")
    weight = m.lookup("weight", np.r_[[0] * IDLE_STEPS, op.window], FACTOR_BITS, place)
    sample, shift = m.register("sample", op.bits, x.resized(op.bits, signed)), UNIT_BITS - GUARD_BITS
    width = op.bits + FACTOR_BITS
    product = m.register("product", width, f"$signed({sample}) * $signed({weight})")
    rounded = m.register("windowed", width, f"{product} + {literal(1 << shift - 1, width)}")
    m.cost += _multiplier(FACTOR_BITS, op.bits)
    m.restart(f"x_valid && {place} >= {literal(IDLE_STEPS, place.width)}", 0)
    return Stream(m.valid(3), rounded.bits(shift, op.bits + GUARD_BITS + 1), 3)


def _butterfly(m: Module, x: Stream, half: int, *, negates: bool = False, swaps: bool = False) -> Stream:
    width, counters = x.data.width + 1, 2 * half.bit_length() + 2
    cost = Cost(2 * width + _lut_ram(half, width) + counters, width + counters)
    shape = {"WIDTH": width, "HALF": half, "NEGATES": literal(negates, 1), "SWAPS": literal(swaps, 1)}
    return _pipe(m, "butterfly", x, width, half + 1, cost, shape)


def _rotate(m: Module, x: Stream, matrices: Ints, bits: int, shift: int, addend: Bus | None = None) -> Stream:
    """`matrices` is (points, 2, 2): each takes a point's two words to its two results."""
    step, width = m.wire("rotate_step", 1), x.data.width
    address, _ = m.counter("twiddle_address", 2 * len(matrices), str(step))
    factors = m.lookup("twiddle", _packed(matrices.reshape(-1, 2)), 2 * FACTOR_BITS, address)
    cost = _multiplier(width, FACTOR_BITS) * 2 + Cost(6 + (width if addend else 0), width + 6)
    shape: dict[str, object] = {"WIDTH": width, "RESULT": bits, "UNIT": UNIT_BITS, "SHIFT": shift}
    return _pipe(m, "rotate", x, bits, 5, cost, shape, step=step, factors=factors, addend=addend or literal(0, width))


def _packed(pairs: Ints) -> Ints:
    return pairs[:, 0] % 2**FACTOR_BITS + (pairs[:, 1] << FACTOR_BITS)


def _matrices(phasors: Ints) -> Ints:
    real, imaginary = phasors
    return np.moveaxis(np.array([[real, -imaginary], [imaginary, real]]), 2, 0)


def _transform(m: Module, x: Stream, points: int) -> Stream:
    block = points
    while block >= 4:
        m.comment(f"Two stages on blocks of {block} points")
        x = _butterfly(m, _butterfly(m, x, block, negates=True), block // 2, swaps=True)
        if block > 4:
            matrices, swapped = _matrices(twiddles(block)), slice(block // 2, 3 * block // 4)
            matrices[swapped] = matrices[swapped, :, ::-1]
            x = _rotate(m, x, matrices, x.data.width, UNIT_BITS)
        block //= 4
    return _butterfly(m, x, 2) if block == 2 else x


def spectrum(m: Module, node: Node, samples: Bus) -> Stream:
    """The bins of each frame, one every other clock, each held for both."""
    op = node.op
    assert isinstance(op, Fft)
    points = op.frame // 2
    z = _transform(m, _window(m, op, samples, node.inputs[0].signed), points)

    m.comment("From the transform of the even and odd samples to that of all")
    width = z.data.width
    valid, total, difference = m.wire("mirror_valid", 1), m.wire("sum", width + 1), m.wire("difference", width + 1)
    shape = {"WIDTH": width, "POINTS": points, "SWAPPED": literal(points.bit_length() % 2, 1)}
    shape["STYLE"] = style(m.block_ram)
    cost = Cost(2 * width + 30, 2 * width + 25) + Memory(width, 4 * points, copies=2).cost(m.block_ram)
    pins = {"x_valid": z.valid, "x": z.data, "y_valid": valid, "sum": total, "difference": difference}
    _block(m, "mirror", cost, shape, reset="reset", **pins)
    mirrored, bits = Stream(str(valid), difference, z.delay + 2 + 2 * op.bins), op.bits + SPECTRUM_GROWTH
    parts = _rotate(m, mirrored, _matrices(unpacking_twiddles(op.frame)), bits, op.last_shift, m.delayed(total, 3))
    cost = _multiplier(bits, bits) + Cost(2 * bits, 4 * bits)
    return _pipe(
        m, "power", parts, 2 * bits - 1, 2, cost, {"WIDTH": bits, "REAL_ONLY": literal(op.spectrum == "real", 1)}
    )


def share_lanes(op: LogMel, least: int = 1) -> Ints:
    """Which band each lane sums at each bin, or -1: (bins, lanes), with as few lanes as the filters' overlap allows."""
    bins, bands = op.weights.shape
    lanes = [np.full(bins, -1) for _ in range(max(least, math.ceil(bands / bins)))]
    spans = [(used[0], used[-1], band) for band in range(bands) if len(used := np.flatnonzero(op.weights[:, band]))]
    for first, last, band in sorted(spans):
        if all(lane[first] >= 0 for lane in lanes):
            lanes.append(np.full(bins, -1))
        next(lane for lane in lanes if lane[first] < 0)[first : last + 1] = band
    return np.stack(lanes, axis=1)


def log_energies(m: Module, node: Node, x: Stream, owners: Ints) -> Stream:
    """The bands of each frame, back to back. `x` holds each bin for one step a lane of `owners`."""
    op = node.op
    assert isinstance(op, LogMel)
    m.comment("The filter bank")
    m.restart(x.valid, 0)
    (bins, bands), lanes = op.weights.shape, owners.shape[1]
    weights = np.where(owners < 0, 0, op.weights[np.arange(bins)[:, None], owners])
    closing = (owners >= 0) & (owners != np.vstack([owners[1:], np.full(lanes, -1)]))
    weight_bits, band_bits = int(weights.max()).bit_length(), signed_width(0, bands - 1)[0]
    fields = [
        (weights, weight_bits),
        (closing, 1),
        (owners * closing, band_bits),
        (np.arange(owners.size) == owners.size - 1, 1),
    ]
    weight, closes, band, ends = m.sequence("filters", [(values.ravel(), bits) for values, bits in fields], 0)

    width = max(op.most_energy(node.inputs[0]).bit_length(), x.data.width, weight_bits, 2)
    energy = m.wire("energy", width)
    cost = _multiplier(x.data.width + 1, weight_bits + 1) + Cost(width + 4, (lanes + 2) * width)
    shape: dict[str, object] = {"WIDTH": x.data.width, "WEIGHT": weight_bits, "ENERGY": width, "LANES": lanes}
    _block(
        m, "filters", cost, shape, reset="reset", x_valid=x.valid, x=x.data, weight=weight, closes=closes, energy=energy
    )

    m.comment("The logarithm")
    places, kept = (width - 1).bit_length(), op.fraction_bits + MANTISSA_GUARD
    exponent, mantissa = m.wire("exponent", places), m.wire("mantissa", kept)
    cost = Cost(width + places * (kept + 2), 2**places + places * (kept + 3))
    pins = {"x": energy.resized(1 << places), "exponent": exponent, "mantissa": mantissa}
    _block(m, "normalize", cost, {"PLACES": places, "KEPT": kept}, **pins)
    parts = [m.lookup("fraction", op.fractions, op.fraction_bits, mantissa)] if op.fraction_bits else []
    logarithm = m.wire("logarithm", places + op.fraction_bits, joined([*parts, m.delayed(exponent, 1)]))

    time, bits = 3 + places + 1, node.output.bits
    valid, y = m.wire("band_valid", 1), m.wire("band", bits)
    write, done = (f"{m.valid(time)} && {m.delayed(flag, time)}" for flag in (closes, ends))
    cost = Cost(_lut_ram(2 << band_bits, bits) + band_bits + 4, bits + band_bits + 3)
    pins = {"write": write, "band": m.delayed(band, time), "x": logarithm.resized(bits), "done": done}
    shape = {"WIDTH": bits, "BANDS": bands, "BITS": band_bits}
    _block(m, "collect", cost, shape, reset="reset", **pins, y_valid=valid, y=y)
    return Stream(str(valid), y, x.delay + time + 1 + bands)


def held_twice(m: Module, x: Stream) -> Stream:
    """Make each word, which is already held for two clocks, count as two steps."""
    m.restart(x.valid, 0)
    return replace(x, valid=str(m.wire("either", 1, f"{x.valid} || {m.valid(1)}")), delay=x.delay + 1)
