"""Small networks with seeded weights, built straight in LBIR, for the benchmarks of simulation and of the clock."""

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.lbir.stimulus import random_codes


class Network:
    """Weights are signed and activations unsigned, both of `bits` bits."""

    def __init__(self, name: str, bits: int) -> None:
        self.builder, self.bits, self.rng = lbir.GraphBuilder(name), bits, np.random.default_rng(0)

    def input(self, *shape: int) -> lbir.Tensor:
        return self.builder.input("x", shape, 0, 2**self.bits - 1)

    def weights(self, *shape: int) -> np.ndarray:
        return self.rng.integers(1 - 2 ** (self.bits - 1), 2 ** (self.bits - 1), shape)

    def dense(self, x: lbir.Tensor, outputs: int) -> lbir.Tensor:
        if len(x.shape) > 1:
            x = self.builder.add("flat", lbir.Permute((x.size,), (0,), (x.size,)), x)
        return self.builder.add("dense", lbir.Dense(self.weights(x.size, outputs), self.weights(outputs)), x)

    def conv(self, x: lbir.Tensor, outputs: int, size: int = 3, pad: int = 0, groups: int = 1) -> lbir.Tensor:
        weights = self.weights(*[size] * (len(x.shape) - 1), x.shape[-1] // groups, outputs)
        op = lbir.Conv(_window(x, size, 1, pad), weights, self.weights(outputs), groups, np.zeros(x.shape[-1], int))
        return self.builder.add("conv", op, x)

    def pool(self, x: lbir.Tensor) -> lbir.Tensor:
        return self.builder.add("pool", lbir.Pool(_window(x, 2, 2, 0), "max", np.zeros(x.shape[-1], int)), x)

    def add(self, x: lbir.Tensor, y: lbir.Tensor) -> lbir.Tensor:
        one = np.ones((1,) * len(x.shape), int)
        return self.builder.add("add", lbir.Add((one, 4 * one), 0 * one), x, y)

    def relu(self, x: lbir.Tensor) -> lbir.Tensor:
        """A ReLU and a quantizer with an arbitrary scale a channel, as behind a batch norm."""
        graph, channels, levels = self.builder.finish([x]), x.shape[-1], np.arange(2**self.bits)
        (values,) = lbir.run(graph, random_codes(graph, 32))
        functions = []
        for column in values.reshape(-1, channels).T:
            step = max(3 * column.std() * self.rng.uniform(0.7, 1.3) / len(levels), 1.0)
            functions.append((np.ceil(np.median(column) + step * (levels[1:] - 0.5)).astype(int), levels))
        select = np.arange(channels).reshape(*[1] * (len(x.shape) - 1), channels)
        return self.builder.add("relu", lbir.Step.of(functions, select), x)


def _window(x: lbir.Tensor, size: int, stride: int, pad: int) -> lbir.Window:
    return lbir.Window(*((value,) * (len(x.shape) - 1) for value in (size, stride, 1, pad, pad)))


def mlp(bits: int, inputs: int, *widths: int) -> lbir.Graph:
    net = Network("mlp", bits)
    x = net.input(inputs)
    for width in widths[:-1]:
        x = net.relu(net.dense(x, width))
    return net.builder.finish([net.dense(x, widths[-1])])


def cnn(bits: int, shape: tuple[int, ...], channels: int) -> lbir.Graph:
    """A convolution of size 3, a max-pool of size 2 and 10 outputs."""
    net = Network("cnn", bits)
    return net.builder.finish([net.dense(net.pool(net.relu(net.conv(net.input(*shape), channels))), 10)])


def residual(bits: int, shape: tuple[int, ...]) -> lbir.Graph:
    net, channels = Network("residual", bits), shape[-1]
    x = net.input(*shape)
    y = net.conv(net.relu(net.conv(x, channels, pad=1)), channels, pad=1)
    return net.builder.finish([net.relu(net.add(y, x))])


def separable(bits: int, shape: tuple[int, ...], outputs: int) -> lbir.Graph:
    net, channels = Network("separable", bits), shape[-1]
    x = net.relu(net.conv(net.input(*shape), channels, pad=1, groups=channels))
    return net.builder.finish([net.relu(net.conv(x, outputs, size=1))])
