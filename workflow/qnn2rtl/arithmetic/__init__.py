"""Exact integer arithmetic as small circuits: bit heaps, sharing, counters and step functions."""
