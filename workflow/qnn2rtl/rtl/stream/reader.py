"""A stage that keeps its input in a circular memory and reads it in any order.

This is the line buffer and the replay buffer of a folded layer, and the memory of a transposition or a gather.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.rtl.stream.core import Core, CoreStage
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.memory import Memory, style
from qnn2rtl.rtl.stream.timing import EVERY, Events, Intake, Pattern, Timing, Wait
from qnn2rtl.rtl.stream.verilog import Counter, Module, index_bits, literal, lookup, packed
from qnn2rtl.rtl.stream.walk import NEVER, Walk

WRITING, READING = 0, 1


class Reader(CoreStage):
    """`fill` is the beat that stands for padding, packed, with an axis for each loop; None if nothing is padded."""

    purpose = "a memory that is read in a new order"

    def __init__(self, stream: Stream, walk: Walk, core: Core, fill: NDArray[Any] | None = None) -> None:
        self.walk, self.fill = walk, fill
        advance = max(int(move.max(initial=0)) for move in walk.moves(walk.floors))
        self.memory = Memory(stream.width, max(walk.reach + advance, 2))
        address = index_bits(self.memory.depth)
        loops = sum(index_bits(loop.count) + 1.5 for loop in walk.loops if loop.count > 1)
        cost = Cost(0.8 * loops + 3.5 * address + 4, loops + 4 * address + 6)
        if fill is not None:
            cost += Cost(10 + 4 * len(walk.shape), stream.lanes * core.input_bits() + 3)
        super().__init__([stream], core, max(walk.beats, walk.steps), 1 if fill is None else 2, cost)

    def timing(self) -> Timing:
        walk = self.walk
        steps = walk.first_reads()
        beats = np.flatnonzero(
            steps < np.append(steps[1:], NEVER)
        )  # the newest beat that each step is the first to need
        steps, beats = np.append(0, steps[beats]), np.append(0, beats)
        needed = Wait(
            len(steps),
            Events(READING, Pattern.of(steps, walk.steps)),
            Events(WRITING, Pattern.of(beats, walk.beats), 1),
        )
        writes, retired = Events(WRITING, EVERY), Events(READING, Pattern.of(walk.retirements(), walk.steps), 1)
        claims, gives = self.core.events(READING, EVERY, self.delay)
        reuse = Wait(walk.beats, writes, retired, walk.oldest)
        return Timing((walk.beats, walk.steps), (Intake.of(writes),), claims, gives, (needed,), reuse)

    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        assert memory
        walk, (stream,) = self.walk, self.inputs
        module.wire("step")
        turning = module.loops("step", {loop.name: loop.count for loop in walk.loops if loop.count > 1})
        counters = [Counter(loop.name, loop.count) for loop in walk.loops]
        masks = [(walk.positions(axis)[1], walk.levels(axis)) for axis in range(len(walk.shape))]
        starts_blank = any(mask.flat[0] for mask, _ in masks)
        if starts_blank:
            module.line("// Padding needs no input, but a sample must not start before its first beat has come.")
            ends = " && ".join(counter.last for counter in turning) or "1'b1"
            module.register("starting", None, f"reset || (step ? {ends} : starting)")
        self._write_ring(module, counters, memory, block, starts_blank)

        allowed, bits = self.core.book(module), self.core.input_bits()
        valid = module.register("fetched", None, "step && !reset")
        data = module.resized("codes_read", "stored", stream.lanes, stream.bits, bits, stream.signed)
        if self.fill is None:
            module.assign("step", f"present && {allowed}")
            return self.core.connect(module, valid, [data])

        sides = [lookup(mask, [counters[level] for level in levels], 1) for mask, levels in masks if mask.any()]
        module.wire("padding", None, " || ".join(sides) or "1'b0")
        module.assign("step", f"(present || padding{' && !starting' * starts_blank}) && {allowed}")
        filler = lookup(self.fill, counters, stream.lanes * bits)
        if self.fill.size > 1:
            filler = module.register("filler", stream.lanes * bits, filler)
        module.register("blank", None, "padding")
        module.register("padded", stream.lanes * bits, f"blank ? {filler} : {data}")
        return self.core.connect(module, module.register("filled", None, f"{valid} && !reset"), ["padded"])

    def _write_ring(
        self, module: Module, counters: list[Counter], memory: Memory, block: bool, starts_blank: bool
    ) -> None:
        """If a sample `starts_blank`, in the padding, its first step stands at the first beat instead."""
        walk, depth = self.walk, memory.depth
        moves, retires = walk.moves(walk.offsets), walk.moves(walk.floors)
        lead = max(int(np.abs(move).max(initial=0)) for move in moves + retires) + abs(walk.start) + abs(walk.oldest)
        if self.fill is not None:  # Steps in the padding wait for nothing, so they may run on to the sample's end.
            lead += walk.beats + sum(int(np.ptp(offsets)) for offsets in walk.offsets)
        bits, detour = (depth + lead).bit_length() + 1, walk.start * starts_blank
        first_move = next((int(move[0]) + detour for move in reversed(moves[1:]) if len(move)), walk.beats)
        moves[0] = moves[0] - detour

        def moving(name: str, width: int, coded: Callable[[Any], Any]) -> str:
            text = _by_turn([coded(move) for move in moves], counters, width)
            return module.wire(
                name, width, f"starting ? {literal(coded(first_move), width)} : {text}" if detour else text
            )

        parameters = {"WIDTH": memory.width, "DEPTH": depth, "BITS": bits, "START": walk.start - detour}
        module.block(
            "ring", "ring", parameters | {"OLDEST": walk.oldest, "STYLE": style(block)},
            s_data="s0_data", s_valid="s0_valid", s_ready="s0_ready", step="step",
            present=module.wire("present"), data=module.wire("stored", memory.width),
            back=moving("back", bits, np.negative), hop=moving("hop", index_bits(depth), lambda move: move % depth),
            oldest_back=module.wire("oldest_back", bits, _by_turn([-move for move in retires], counters, bits)),
        )  # fmt: skip


def packed_beats(codes: Ints, lanes: int, bits: int) -> NDArray[Any]:
    """Cut the last axis into beats, each one Python integer."""
    spread = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % lanes)], mode="edge")
    beats = [packed(beat, bits) for beat in spread.reshape(-1, lanes)]
    return np.array(beats, object).reshape(*codes.shape[:-1], -1)


def _by_turn(moves: Sequence[Ints], counters: Sequence[Counter], bits: int) -> str:
    """The move of the innermost loop that is not on its last turn."""
    text = lookup(moves[0][0], [], bits)
    for move, counter in zip(moves[1:], counters, strict=True):
        if counter.count > 1:
            value = (
                lookup(move[0], [], bits) if np.ptp(move) == 0 else lookup(np.append(move, move[-1]), [counter], bits)
            )
            text = text if value == text else f"!{counter.last} ? {value} : {text}"
    return text
