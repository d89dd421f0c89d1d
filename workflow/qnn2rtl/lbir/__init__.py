"""LBIR, the low-bitwidth intermediate representation: a graph of integer operators over tensors with known ranges."""

from qnn2rtl.lbir.audio import Fft, LogMel
from qnn2rtl.lbir.elementwise import Add, Multiply, Rescale, Step
from qnn2rtl.lbir.graph import Graph, GraphBuilder, Node
from qnn2rtl.lbir.interpreter import decode, encode, predict, run, trace
from qnn2rtl.lbir.linear import Conv, Dense
from qnn2rtl.lbir.ports import Port
from qnn2rtl.lbir.rearrange import Concat, Gather, Permute
from qnn2rtl.lbir.reductions import ArgMax, Pool
from qnn2rtl.lbir.storage import load, save, to_bytes
from qnn2rtl.lbir.tensor import Operator, Tensor
from qnn2rtl.lbir.window import Window

__all__ = [
    "Add", "ArgMax", "Concat", "Conv", "Dense", "Fft", "Gather", "Graph", "GraphBuilder", "LogMel", "Multiply",
    "Node", "Operator", "Permute", "Pool", "Port", "Rescale", "Step", "Tensor", "Window",
    "decode", "encode", "load", "predict", "run", "save", "to_bytes", "trace",
]  # fmt: skip
