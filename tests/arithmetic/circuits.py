"""Runs a netlist on many inputs at once, with no simulator."""

import numpy as np

from qnn2rtl.arithmetic.netlist import Chain, Netlist
from qnn2rtl.arithmetic.words import Sum
from qnn2rtl.lbir.arrays import signed_width
from qnn2rtl.rtl.targets import TARGETS


class Bench:
    def __init__(self, target="xilinx"):
        self.netlist = Netlist(TARGETS[target].counters)
        self.values = {0: 0}

    def input(self, codes, low, high):
        nets = self.netlist.nets(signed_width(low, high)[0])
        self.values |= {net: np.asarray(codes) >> place & 1 for place, net in enumerate(nets)}
        return Sum.of_code(nets, low, high)

    def read(self, value):
        for cell in self.netlist.cells:
            if isinstance(cell, Chain) and cell.outputs[0] not in self.values:
                carry = self._bit(cell.carry)
                for (inputs, propagate, generate), output in zip(cell.positions, cell.outputs, strict=True):
                    passes = self._table(propagate, inputs)
                    self.values[output] = passes ^ carry
                    carry = np.where(passes, carry, self._table(generate, inputs))
            elif not isinstance(cell, Chain) and cell.output not in self.values:
                self.values[cell.output] = self._table(cell.table, cell.inputs)
        return value.constant + sum(scale * self._number(word.bits) for word, scale in value.terms.items())

    def _bit(self, literal):
        return self.values[literal & ~1] ^ literal & 1

    def _number(self, bits):
        return sum(self._bit(bit) << place for place, bit in enumerate(bits))

    def _table(self, table, inputs):
        assert len(inputs) <= 6
        return np.array([table >> row & 1 for row in range(1 << len(inputs))])[self._number(inputs)]
