"""Estimated resources."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Cost:
    """On a 7-series part. `luts` includes LUTs used as memory, and `brams` counts 36-kbit blocks, in halves."""

    luts: float = 0
    flip_flops: float = 0
    dsps: float = 0
    brams: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.luts + other.luts, self.flip_flops + other.flip_flops, self.dsps + other.dsps, self.brams + other.brams
        )

    def __mul__(self, count: float) -> "Cost":
        return Cost(self.luts * count, self.flip_flops * count, self.dsps * count, self.brams * count)


def native_scale(target: str) -> int:
    """How many of a target's own LUTs, multipliers or RAM blocks stand for one of those in a `Cost`."""
    return 2 if target == "ecp5" else 1


def estimate_entry(cost: Cost, scale: int) -> dict[str, float]:
    """A cost as the manifest gives it, in the target's own resources."""
    counts = {"luts": cost.luts * scale, "flip_flops": cost.flip_flops, "dsps": cost.dsps * scale}
    return {key: math.ceil(count) for key, count in counts.items()} | {"brams": float(cost.brams * scale)}
