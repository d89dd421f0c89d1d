"""Stages that give a whole window a clock: one for each axis, the last of which also puts in the padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.rtl.stream.core import Core, CoreStage
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.memory import Memory, style
from qnn2rtl.rtl.stream.timing import EVERY, Events, Intake, Pattern, Timing, Wait
from qnn2rtl.rtl.stream.verilog import Module, index_bits, joined, literal, packed, part

MAIN, TAKING = 0, 1


@dataclass(frozen=True)
class Slide:
    """The parameters of the block of that name."""

    size: int
    inner: int
    span: int
    head: int
    outputs: int
    stride: int

    @property
    def rows(self) -> int:
        return max(self.size, self.head + (self.outputs - 1) * self.stride + 1)

    @property
    def overlap(self) -> int:
        return min(self.head, self.rows - self.size, self.size - 1)

    @property
    def steps(self) -> int:
        return (self.rows - self.overlap) * self.inner

    @property
    def idle(self) -> bool:
        """Whether it gives just what it takes."""
        return self.span == 1 and self.outputs == self.size and (self.stride == 1 or self.size == 1)


@dataclass(frozen=True, eq=False)
class Padding:
    """`masks[axis][output, tap]` is set where a tap is off the input. A cell with any such tap holds `fill`."""

    masks: Sequence[NDArray[np.bool_]]
    fill: Ints


class Slider(CoreStage):
    """The block's output is cut into cells of `cell` codes, of which the core gets `picks`, an axis for each mask."""

    purpose = "a line buffer"

    def __init__(
        self, stream: Stream, slide: Slide, cell: int, picks: Ints, core: Core, padding: Padding | None
    ) -> None:
        self.slide, self.cell, self.picks, self.padding = slide, cell, picks, padding
        self.sweeps = stream.beats // (slide.size * slide.inner)
        row, beat, lines = index_bits(slide.rows), (slide.inner - 1).bit_length(), max(slide.overlap, 1)
        counters = row + beat + (slide.stride - 1).bit_length() + (2 * beat + 2) * (slide.overlap > 0)
        cost = Cost(1.1 * counters + 8, counters + 6)
        if slide.span > 1 and slide.inner > 1:
            self.memory = Memory(-(-stream.width * (slide.span - 1) // lines), slide.inner, copies=lines)
            cost += Cost(2.2 * beat, 2 * beat) * lines
        else:
            cost += Cost(0, stream.width * (slide.span - 1))
        if padding:
            counters = sum(index_bits(len(mask)) for mask in padding.masks)
            cost += Cost(1.3 * counters + picks.size, counters + picks.size * cell * core.input_bits())
        super().__init__([stream], core, self.sweeps * slide.steps, int(padding is not None), cost)

    def timing(self) -> Timing:
        slide = self.slide
        beats, early = slide.size * slide.inner, slide.overlap * slide.inner
        rows = slide.head - slide.overlap + np.arange(slide.outputs) * slide.stride
        giving = Pattern.of(np.add.outer(rows * slide.inner, np.arange(slide.inner)), slide.steps)
        if len(giving.offsets) == slide.steps:
            giving = EVERY
        claims, gives = self.core.events(MAIN, giving, self.delay)
        if not early:
            takes = EVERY if beats == slide.steps else Pattern.of(np.arange(beats), slide.steps)
            return Timing((self.cycles,), (Intake.of(Events(MAIN, takes)),), claims, gives)
        # An early beat is taken once a step of the sweep before has freed its place, and any other by its own step.
        main = np.arange(beats - early)
        enabling = Pattern.of(np.append(main, np.arange(slide.steps - early, slide.steps)), slide.steps)
        taken = Events(TAKING, EVERY)
        waits = (
            Wait(self.sweeps * beats, taken, Events(MAIN, enabling), early),
            Wait(
                self.sweeps, Events(MAIN, Pattern.of(0, slide.steps)), Events(TAKING, Pattern.of(early - 1, beats), 1)
            ),
        )
        needs = Events(MAIN, Pattern.of(np.append(np.zeros(early), main), slide.steps))
        return Timing((self.cycles, self.sweeps * beats), (Intake((needs, taken), taken),), claims, gives, waits)

    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        slide, (stream,), bits = self.slide, self.inputs, self.core.input_bits()
        parameters = {"WIDTH": stream.width} | {key.upper(): value for key, value in vars(slide).items()}
        module.wire("step")
        allowed = self.core.book(module)
        module.block(
            "slide", "slide", parameters | {"STYLE": style(block)},
            s_data="s0_data", s_valid="s0_valid", s_ready="s0_ready",
            m_data=module.wire("rows", slide.span * stream.width), m_valid=module.wire("whole"), m_ready=allowed,
        )  # fmt: skip
        module.assign("step", f"whole && {allowed}")
        rows = module.resized("wide_rows", "rows", slide.span * stream.lanes, stream.bits, bits, stream.signed)
        width = self.cell * bits
        if self.padding is None:
            window = module.wire("window", self.picks.size * width, joined(_slices(rows, self.picks.ravel(), width)))
            return self.core.connect(module, "step", [window])

        masks = self.padding.masks
        counters = module.loops("step", {f"position{axis}": len(mask) for axis, mask in enumerate(masks)})
        for axis, (mask, counter) in enumerate(zip(masks, counters, strict=True)):
            for tap in np.flatnonzero(mask.any(axis=0)):
                module.wire(f"off{axis}_{tap}", None, counter.among(mask[:, tap]))
        module.wire("fill", width, literal(packed(self.padding.fill, bits), width))
        cells = []
        for taps, pick in np.ndenumerate(self.picks):
            off = " || ".join(f"off{axis}_{tap}" for axis, tap in enumerate(taps) if masks[axis][:, tap].any())
            cells.append(f"{off} ? fill : {part(rows, int(pick), width)}" if off else part(rows, int(pick), width))
        module.register("window", self.picks.size * width, joined(cells))
        return self.core.connect(module, module.register("filled", None, "step && !reset"), ["window"])


def _slices(signal: str, picks: Ints, width: int) -> list[str]:
    """The fields `picks` of `signal`, with neighbours merged."""
    runs = (list(run) for _, run in groupby(enumerate(picks.tolist()), lambda pair: pair[1] - pair[0]))
    return [part(signal, run[0][1], width, len(run)) for run in runs]
