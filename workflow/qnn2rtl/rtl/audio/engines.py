"""The audio operators as engines of the planner. Each takes a sample, or one filter's share of a bin, a clock."""

from collections.abc import Iterator, Sequence

from qnn2rtl.lbir.audio import Fft, LogMel
from qnn2rtl.lbir.graph import Node
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.audio.datapaths import IDLE_STEPS, Stream, held_twice, log_energies, share_lanes, spectrum
from qnn2rtl.rtl.folded.module import Bus, Module
from qnn2rtl.rtl.stream.engine import Engine, Feed, Results


class AudioEngine(Engine):
    """An Fft, a LogMel, or an Fft with the LogMel that alone reads it. A unit is one frame."""

    def __init__(self, nodes: Sequence[Node], options: HardwareOptions, block_ram: bool) -> None:
        self.nodes, self.options, self.block_ram = nodes, options, block_ram
        first, last = nodes[0].op, nodes[-1].op
        if isinstance(last, LogMel):
            self.owners = share_lanes(last, least=len(nodes))
        if isinstance(first, Fft):
            self.feed = Feed(first.frame + IDLE_STEPS, 1, 1, 1)
        else:
            bins, lanes = self.owners.shape
            self.feed = Feed(1, bins, bins, 1, hold=lanes)
        module, _, y = self._build("")
        beats, spacing, steps = nodes[-1].output.shape[-1], 1 if isinstance(last, LogMel) else 2, self.feed.steps
        self.results = Results(1, beats, beats, steps - 1, steps, y.delay - (beats - 1) * spacing, beats, spacing)
        self.cost = module.cost
        self.form = " and ".join("delay-feedback FFT" if isinstance(n.op, Fft) else "serial filter bank" for n in nodes)

    def _build(self, name: str) -> tuple[Module, Bus, Stream]:
        module, x = Module(self.options, self.block_ram, name), Bus("x0", self.nodes[0].inputs[0].bits)
        stream = Stream("x_valid", x, 0)
        if isinstance(self.nodes[0].op, Fft):
            stream = spectrum(module, self.nodes[0], x)
        if isinstance(self.nodes[-1].op, LogMel):
            stream = held_twice(module, stream) if len(self.nodes) > 1 else stream
            stream = log_energies(module, self.nodes[-1], stream, self.owners)
        return module, x, stream

    def emit(self, name: str) -> dict[str, str]:
        module, x, y = self._build(name)
        summary = [f"A {self.form}: {self.feed.steps} steps a frame, the last result {y.delay} clocks after them."]
        return module.finish(summary, [x], y.valid, y.data)


def can_fuse(node: Node) -> bool:
    """Whether a LogMel keeps up with the Fft ahead of it, as it does if no more than two filters overlap."""
    return isinstance(node.op, LogMel) and share_lanes(node.op).shape[1] <= 2


def engines(nodes: Sequence[Node], options: HardwareOptions) -> Iterator[Engine]:
    return (AudioEngine(nodes, options, block_ram) for block_ram in (True, False))
