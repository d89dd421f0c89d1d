"""What a part offers, and what its resources are worth."""

import math
from dataclasses import dataclass, replace

from qnn2rtl.errors import OptionError
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.options.parts import find_part
from qnn2rtl.rtl.stream.cost import Cost, native_scale

RESOURCES = {"luts": "LUTs", "dsps": "DSPs", "brams": "BRAMs"}

MARGIN = 1.15
"""LUTs are estimated, so a design is said to fit only if this many times its estimate does."""

FLIP_FLOP = 0.15
"""The price of a flip-flop in LUTs. Each LUT comes with two, so most cost nothing."""

FORBIDDEN = 1e7


@dataclass(frozen=True)
class Prices:
    """The price of one of each resource."""

    luts: float
    dsps: float
    brams: float

    def of(self, cost: Cost) -> float:
        return self.luts * (cost.luts + FLIP_FLOP * cost.flip_flops) + self.dsps * cost.dsps + self.brams * cost.brams

    def raised(self, resource: str, factor: float) -> "Prices":
        return replace(self, **{resource: getattr(self, resource) * factor})


@dataclass(frozen=True)
class Budget:
    """`limits` holds the limited resources, counted as the target does: `scale` of those make one in a `Cost`.

    `prices` are shares of the part, with a LUT as 1.
    """

    limits: dict[str, float]
    prices: Prices
    scale: int

    @classmethod
    def of(cls, options: HardwareOptions) -> "Budget":
        part, scale = find_part(options.part), native_scale(options.target)
        named = {resource: getattr(options, f"max_{resource}") for resource in RESOURCES}
        whole_part = options.part is not None or options.fastest
        limits = {resource: float(scale * getattr(part, resource)) for resource in RESOURCES if whole_part}
        limits |= {resource: float(limit) for resource, limit in named.items() if limit is not None}
        dsps, brams = (
            FORBIDDEN if limits.get(key) == 0 else part.luts / getattr(part, key) for key in ("dsps", "brams")
        )
        return cls(limits, Prices(1, dsps, brams), scale)

    def needed(self, cost: Cost) -> dict[str, float]:
        """What a part must have to hold `cost` for certain."""
        luts = math.ceil(MARGIN * self.scale * max(cost.luts, cost.flip_flops / 2))
        return {"luts": luts, "dsps": self.scale * cost.dsps, "brams": self.scale * cost.brams}

    def excess(self, cost: Cost) -> dict[str, float]:
        """By how much `cost` is over each limit that it breaks."""
        needs = self.needed(cost)
        return {resource: needs[resource] - limit for resource, limit in self.limits.items() if needs[resource] > limit}

    def strain(self, cost: Cost) -> float:
        """How far `cost` is from fitting, as one number."""
        return sum(over / max(self.limits[resource], 1) for resource, over in self.excess(cost).items())

    def refusal(self, cost: Cost, cycles: int | None) -> OptionError:
        """Say what is over, and by how much, in the smallest design that takes at most `cycles` a sample."""
        needs, excess = self.needed(cost), self.excess(cost)
        overs = " and ".join(
            f"{needs[key]:,.10g} {RESOURCES[key]} ({over:,.10g} over the limit of {self.limits[key]:,.10g})"
            for key, over in excess.items()
        )
        rate = f" at {cycles:,} cycle{'s' * (cycles > 1)} a sample" if cycles else ""
        flags = " or ".join(f"--max-{key}" for key in excess)
        remedy = "allow a longer --interval" if cycles else "name a larger --part"
        return OptionError(f"the smallest design{rate} needs about {overs}; {remedy}, or raise {flags}")
