"""What a simulation plays: all samples at full rate, then a few under stalls, after a reset, and from cocotbext-axi."""

import random
from dataclasses import dataclass, replace
from typing import Any

SLOW_CYCLES = 20_000
"""A design with a longer latency gets one short check of its handshake, and none with Python on every clock."""


@dataclass(frozen=True)
class Run:
    """The bench's settings between two resets."""

    title: str
    samples: int
    seed: int
    patience: int
    """After this many cycles with no beat on any port, the design counts as hung."""
    drain: int
    """How long to watch for stray beats at the end."""
    span: int = 0
    """The longest stretch of one pattern of stalls; 0 for none."""
    closed: int = 0
    """How long the outputs are blocked at the start."""
    cut: int = 0
    """If not 0, the cycle at which the run is broken off."""
    from_host: bool = False

    def least_cycles(self, manifest: dict[str, Any]) -> int:
        return self.cut or manifest["latency_cycles"] + (self.samples - 1) * manifest["interval_cycles"]

    def expected_cycles(self, manifest: dict[str, Any]) -> int:
        busy = self.least_cycles(manifest)
        slowed = 2 * busy + self.closed // 2 if self.span or self.from_host else busy
        return 4 + (self.cut or slowed + self.drain)


def full_rate(manifest: dict[str, Any], samples: int, seed: int) -> Run:
    latency, interval = manifest["latency_cycles"], manifest["interval_cycles"]
    return Run("at full rate", samples, seed % 2**31, 4 * (latency + interval) + 500, min(interval, 500) + 4)


def handshake_runs(manifest: dict[str, Any], seed: int) -> list[Run]:
    latency, interval = manifest["latency_cycles"], manifest["interval_cycles"]
    in_flight = -(-latency // interval)
    few = full_rate(manifest, 2, seed)
    # Blocking the outputs at the start fills every buffer, and there are samples enough to do that.
    samples = in_flight + max(2, min(12, 100 // interval))
    stalled = replace(few, title="under stalls", samples=samples, span=max(interval, 8), closed=latency + 2 * interval)
    cut = random.Random(seed).randint(1, latency + interval // 2 + 1)
    cut += (cut + 2) % interval == 0  # The reset arrives two cycles later, and must not fall between samples.
    broken_off = replace(few, title="ahead of a reset", samples=cut // interval + 2, cut=cut)
    if latency > SLOW_CYCLES:
        title = "under stalls, after a reset in the middle of a sample"
        return [broken_off, replace(stalled, title=title, samples=2, closed=latency + interval)]
    return [
        stalled,
        broken_off,
        replace(few, title="after a reset in the middle of a sample", drain=few.drain + min(latency, 500)),
        replace(few, title="from cocotbext-axi", samples=max(1, min(8, 400 // interval)), drain=4, from_host=True),
    ]
