"""The FFT and the log-mel filter bank."""

from collections.abc import Iterator

from qnn2rtl.lbir import Fft, Graph, LogMel, Node, Port, Window
from qnn2rtl.rtl.audio.engines import can_fuse, engines
from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.engine import Engine
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.layers.base import Layer
from qnn2rtl.schedule.layers.feeding import feeder, plain


class AudioLayer(Layer, operators=(Fft, LogMel)):
    """Its engines have one speed, and differ in where their memories lie."""

    def can_join(self, node: Node) -> bool:
        return isinstance(self.nodes[-1].op, Fft) and can_fuse(node)

    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        yield from self.once("all", lambda: [self._form(engine) for engine in engines(self.nodes, self.options)])

    def _form(self, engine: Engine) -> Form:
        (x,), op, feed = self.inputs, self.nodes[0].op, engine.feed
        window = plain(1)
        if isinstance(op, Fft):  # The engine's idle steps between frames are read as padding.
            window = Window((feed.taps,), (op.hop,), (1,), (feed.taps - op.frame,), (0,))
        unit = Graph(self.name, (Port.plain(x),), tuple(self.nodes), (Port.plain(self.output),))
        core = Core(Stream.of(self.output, engine.results.length, engine.results.lanes), unit, engine)
        return Form(
            (feeder(Stream.of(x, 1, 1), (x.size // feed.channels,), window, None, core, feed),), "folded", engine.form
        )
