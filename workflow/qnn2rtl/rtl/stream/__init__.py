"""Streamed hardware: hand-written blocks, and the top module that joins them."""
