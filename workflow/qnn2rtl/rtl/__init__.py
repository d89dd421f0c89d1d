"""Verilog: netlists, pipelining, targets, stream blocks and the design folder."""
