"""A matrix-vector engine: weights from memory, shared multipliers, accumulators, and an elementwise tail."""

from qnn2rtl.lbir.arrays import Ints, signed_width
from qnn2rtl.rtl.folded import memory
from qnn2rtl.rtl.folded.elementwise import Pipeline
from qnn2rtl.rtl.folded.foldings import Folding
from qnn2rtl.rtl.folded.module import Bus, Module, joined, literal
from qnn2rtl.rtl.folded.products import Products, adder
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.engine import Engine, Results

FAST_MHZ = 260
"""Above this clock, a memory's output has no time to cross a LUT, and gets a register."""


def tail_shape(folding: Folding) -> tuple[int, int]:
    """The fewest lanes that clear one round of sums before the next is ready, and the channels that start a beat."""
    matrix = folding.matrix
    length = matrix.outputs * (matrix.groups if folding.groups > 1 else 1)
    for lanes in range(-(-folding.sums // (1 if folding.hold else folding.depth)), folding.sums):
        # Only the last burst of a unit may be cut short, not the last of each group.
        whole = length == matrix.groups * matrix.outputs or -length % folding.sums < lanes
        if folding.sums % lanes == 0 and whole:
            return lanes, length
    return folding.sums, length


class MatrixEngine(Engine):
    """The sums leave out the offset of the tail's source. `start` is what each must begin at to make that so."""

    def __init__(
        self, folding: Folding, weights: Ints, products: Products, start: int, tail: Pipeline, block_ram: bool
    ) -> None:
        self.folding, self.weights, self.products, self.tail = folding, weights, products, tail
        self.options, (source,) = tail.work.options, tail.sources
        self.bits = signed_width(source.low, source.high)[0]
        self.start = (start - folding.depth * products.constant(folding.inputs)) % (1 << self.bits)
        self.accumulates = folding.depth > 1
        self.adder = adder(products.terms(folding.inputs), 0 if self.accumulates else self.start, self.options)
        self.feed, self.multipliers = folding.feed, folding.multipliers

        beats, lanes = tail.layout.shape
        self.burst = folding.sums // lanes
        self.read_at = int(self.options.clock_mhz > FAST_MHZ)
        self.summed_at = self.read_at + products.latency(folding.inputs) + self.adder.latency
        self.tail_at = self.summed_at + self.accumulates + (self.burst > 1)
        first, every = ((folding.depth - 1) * folding.turns, 1) if folding.hold else (folding.depth - 1, folding.depth)
        self.results = Results(
            lanes, tail_shape(folding)[1], beats, first, every, self.tail_at + tail.latency, self.burst
        )

        self.rom = memory.rom_cost(folding.steps, folding.multipliers * products.weight_bits, block_ram)
        self.cost = self.rom + self._arithmetic_cost() + self._control_cost() + tail.cost
        self.form = self._describe()

    def _describe(self) -> str:
        folding = self.folding
        sizes = [folding.groups] * (folding.groups > 1) + [folding.inputs, folding.outputs]
        store = "block RAM" if self.rom.brams else "LUTs"
        return f"{' x '.join(map(str, sizes))} multipliers in {self.products.place}, weights in {store}"

    @property
    def _spare_lanes(self) -> int:
        """The lanes of a tap's last beat that must be blanked, for want of a weight of zero."""
        return -self.folding.matrix.inputs % self.folding.inputs if self.products.spare_weight else 0

    def _arithmetic_cost(self) -> Cost:
        folding, bits = self.folding, self.bits
        cost = self.products.cost(folding.inputs, folding.outputs) * folding.groups + self.adder.cost * folding.sums
        if self.accumulates and folding.hold:
            cost += Cost(2 + max(folding.turns / 64, 0.5), 1) * (bits * folding.sums)
        elif self.accumulates:
            cost += Cost(min(bits, self.adder.output.bits), 2 * bits) * folding.sums
        if self.burst > 1:
            cost += Cost(-(-(self.burst - 1) // 3), 1) * (bits * self.results.lanes)
        operands = folding.multipliers * self.products.weight_bits + self.feed.lanes * self.products.x_bits
        return cost + Cost(self._spare_lanes * self.products.x_bits, self.read_at * operands)

    def _control_cost(self) -> Cost:
        periods = self.folding.steps, self.folding.depth, self.burst, self.feed.hold if self.accumulates else 1
        return sum(map(memory.counter_cost, periods), Cost(2, self.results.delay))

    def emit(self, name: str) -> dict[str, str]:
        folding, products = self.folding, self.products
        module = Module(self.options, bool(self.rom.brams), name)
        port = Bus("x0", self.feed.lanes * products.x_bits)

        module.comment("The weights of each step: for each sum, one for each lane")
        stored = products.encode(folding.arrange(self.weights, products.spare_weight))
        (word,) = module.sequence("weights", [(stored, products.weight_bits)], 0)
        x, word = module.delayed(self._blanked(module, port), self.read_at), module.delayed(word, self.read_at)

        module.comment("Products, and their sum for one step")
        sums = [
            module.kernel("dot", self.adder, terms)
            for lanes, rows in zip(x.split(folding.groups), word.split(folding.groups), strict=True)
            for terms in products.emit(module, lanes.split(folding.inputs), rows.split(folding.outputs))
        ]
        totals, valid = self._totals(module, [total.resized(self.bits) for total in sums])

        module.comment("From here on, a step is a beat of finished sums")
        module.restart(valid, self.tail_at)
        result = self.tail.emit(module, [totals], self.tail_at)
        summary = [
            f"A matrix-vector engine: {self.form}.",
            f"A position takes {folding.steps} steps; a result follows its last by {self.results.delay} clocks.",
        ]
        return module.finish(summary, [port], module.valid(self.results.delay), result)

    def _blanked(self, module: Module, x: Bus) -> Bus:
        if not self._spare_lanes:
            return x
        step = module.valid(0)
        if self.feed.hold > 1:
            step = f"{step} && {module.counter('held', self.feed.hold, step)[1]}"
        _, last = module.counter("beat", self.feed.block_beats, step)
        bits = self._spare_lanes * self.products.x_bits
        blank = f"{{{self._spare_lanes}{{{literal(self.products.spare_input, self.products.x_bits)}}}}}"
        spare = f"({last} ? {blank} : {x.bits(x.width - bits, bits)})"
        return module.wire("blanked", x.width, joined([x.bits(0, x.width - bits), spare]))

    def _totals(self, module: Module, sums: list[str]) -> tuple[Bus, str]:
        """Finished sums on the tail's lanes at `tail_at`, and their valid."""
        step = module.valid(self.summed_at)
        if not self.accumulates:
            return module.wire("totals", len(sums) * self.bits, joined(sums)), step

        module.comment("Accumulators")
        turn: Bus | str = "1'b0"
        advance = step
        if self.feed.hold > 1:
            turn, last_turn = module.counter("turn", self.feed.hold, step)
            advance = f"{step} && {last_turn}"
        index, last = module.counter("term", self.folding.depth, advance)
        totals = module.wire("totals", len(sums) * self.bits)
        shape: dict[str, object] = {"BITS": self.bits, "DEPTH": self.feed.hold, "START": literal(self.start, self.bits)}
        first = module.wire("first", 1, f"{index} == {literal(0, index.width)}")
        control = {"reset": "reset", "step": step, "first": first, "last": last, "turn": turn}
        for term, total in zip(sums, totals.split(len(sums)), strict=True):
            module.block("accumulator", shape, **control, term=term, total=total)
        finishing = f"{step} && {last}"
        if self.burst == 1:
            return totals, str(module.register("finished", 1, f"!reset && {finishing}"))

        valid, part = module.wire("sending", 1), module.wire("beat", totals.width // self.burst)
        rounds = self.results.beats if self.results.length == self.tail.work.channels else self.burst
        shape = {"BITS": part.width, "PARTS": self.burst, "BEATS": rounds}
        module.block("serializer", shape, reset="reset", start=finishing, parts=totals, valid=valid, part=part)
        return part, str(valid)
