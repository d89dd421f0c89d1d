"""Seeded LBIR graphs that stress streaming: odd sizes, windows of every kind, rearrangements and forks."""

import math

import numpy as np

from qnn2rtl import lbir


def ints(value, rank=0):
    array = np.asarray(value, np.int64)
    return array.reshape((1,) * (rank - array.ndim) + array.shape)


def same_window(axes, kernel):
    return lbir.Window(*((value,) * axes for value in (kernel, 1, 1, kernel // 2, (kernel - 1) // 2)))


class Drawing:
    def __init__(self, seed):
        self.rng, self.builder = np.random.default_rng(seed), lbir.GraphBuilder(f"drawn_{seed}")

    def between(self, low, high, size=None):
        drawn = self.rng.integers(low, high + 1, size)
        return int(drawn) if size is None else drawn

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def add(self, op, *inputs):
        return self.builder.add(type(op).__name__.lower(), op, *inputs)

    def input(self, shape):
        return self.builder.input("x", shape, *self.pick((0, 1), (0, 7), (-8, 7), (-2, 1)))

    def window(self, spatial):
        if self.between(0, 5) == 0:
            return lbir.Window(spatial, *((value,) * len(spatial) for value in (1, 1, 0, 0)))
        axes = []
        for size in spatial:
            kernel, dilation = self.pick(1, 2, 3, 3, 5 if len(spatial) < 3 else 2), self.pick(1, 1, 1, 2)
            span = (kernel - 1) * dilation + 1
            before, after = self.pick((0, 0), (span // 2, span // 2), (self.between(0, span), self.between(0, span)))
            axes.append((kernel, self.pick(1, 1, 1, 2, 3), dilation, before, max(after, span - size - before)))
        return lbir.Window(*zip(*axes, strict=True))

    def narrowed(self, x):
        """Back to a few bits, by constants that vary by channel or by position."""
        rank = len(x.shape)
        shape = x.shape[-self.pick(1, 1, 1, min(2, rank), rank) :]
        if self.pick(True, False):
            functions = [np.unique(self.between(x.min // 3, x.max // 3 + 1, 3)) for _ in range(3)]
            rows = [(thresholds, np.arange(len(thresholds) + 1) - 1) for thresholds in functions]
            return self.add(lbir.Step.of(rows, ints(self.between(0, 2, shape), rank)), x)
        addend, shift = ints(self.between(-4, 4, shape), rank), ints(max(x.bits - 4, 0), rank)
        return self.add(lbir.Rescale(ints(1, rank), addend, shift, "FLOOR", ints(-8, rank), ints(7, rank)), x)

    def conv(self, x, window=None, outputs=None):
        channels, window = x.shape[-1], window or self.window(x.shape[:-1])
        groups = 1 if outputs else self.pick(1, 1, channels, math.gcd(channels, 2))
        outputs = outputs or groups * self.between(1, 4 if groups < 3 else 1)
        weights = self.between(-3, 3, (*window.kernel, channels // groups, outputs))
        op = lbir.Conv(window, weights, self.between(-9, 9, outputs), groups, self.between(-1, 1, channels))
        return self.narrowed(self.add(op, x))

    def dense(self, x):
        if x.size < 80 and self.pick(True, False):
            x = self.add(lbir.Permute((x.size,), (0,), (1, x.size)), x)
        outputs = self.between(1, 7)
        op = lbir.Dense(self.between(-4, 3, (x.shape[-1], outputs)), self.between(-9, 9, outputs))
        return self.narrowed(self.add(op, x))

    def pool(self, x):
        kind = self.pick("max", "sum")
        fill = np.full(x.shape[-1], x.min if kind == "max" else 0)
        return self.add(lbir.Pool(self.window(x.shape[:-1]), kind, fill), x)

    def gather(self, x):
        def index(size):
            whole = np.arange(size)
            padded = np.pad(whole, self.between(0, 2, 2), constant_values=-1)
            return self.pick(
                whole, whole, whole.repeat(2), whole[size // 3 :: 2], padded, self.between(-1, size - 1, 4)
            )

        indices = tuple(map(index, x.shape))
        shape = self.pick((), (), (len(indices[-1]),), tuple(map(len, indices)))
        return self.add(lbir.Gather(indices, ints(self.between(-2, 2, shape), len(indices))), x)

    def permute(self, x):
        order = tuple(self.rng.permutation(len(x.shape)).tolist())
        return self.add(lbir.Permute(x.shape, order, tuple(x.shape[axis] for axis in order)), x)

    def skip(self, x):
        axes, rank = len(x.shape) - 1, len(x.shape)
        window = same_window(axes, self.pick(1, 3, 3, 5) if axes < 3 else 2)
        ends = self.pick(1, -1)
        pair = (x, self.conv(x, window, x.shape[-1]))[::ends]
        op = self.pick(lbir.Add((ints(1, rank), ints(-2, rank)), ints(1, rank)), lbir.Multiply(), None, None)
        return self.narrowed(self.add(op, *pair)) if op else self.add(lbir.Concat(self.between(0, axes)), *pair)

    def argmax(self, x):
        return self.add(lbir.ArgMax(self.pick(False, True)), x)


def drawn_graph(seed, most_codes=250):
    drawing = Drawing(seed)
    axes = drawing.pick(1, 2, 2, 2, 3)
    spatial = drawing.between(2, {1: 14, 2: 7, 3: 4}[axes], axes).tolist()
    tensors = [drawing.input((*spatial, drawing.between(1, 5)))]
    for _ in range(drawing.between(1, 3)):
        layer = drawing.pick("conv", "conv", "conv", "dense", "pool", "pool", "gather", "permute", "skip", "argmax")
        result = getattr(drawing, layer)(tensors[-1])
        if result.size <= most_codes:
            tensors.append(result)
    extra = drawing.pick(None, None, None, None, None, *tensors[:2])
    return drawing.builder.finish([tensors[-1], *([extra] if extra else [])])


def drawn_interval(seed, graph):
    largest = max([port.tensor.size for port in graph.inputs] + [node.output.size for node in graph.nodes])
    return max(2, round(largest * 2 ** np.random.default_rng(seed).uniform(-4, 4)))
