"""Simulate a design, and fail on anything that differs from its model or its manifest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.errors import DataError, OptionError, VerificationError
from qnn2rtl.files import PathLike
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.lbir.ports import Reals
from qnn2rtl.lbir.stimulus import random_codes
from qnn2rtl.rtl.design import Design
from qnn2rtl.samples import for_inputs
from qnn2rtl.simulation.bench import Bench
from qnn2rtl.simulation.choice import SIMULATORS
from qnn2rtl.simulation.diagnosis import blame, difference
from qnn2rtl.simulation.runs import full_rate, handshake_runs
from qnn2rtl.simulation.session import Outcome, Recording, play

DEFAULT_SAMPLES = 64
DEFAULT_CYCLES = 500_000
"""With no data, a slow design gets as many seeded samples as take about this long."""


@dataclass(frozen=True, eq=False)
class SimulationResult:
    """What the circuit gave, all of it equal to the model. Times are in clock cycles."""

    outputs: list[Reals] = field(repr=False)
    """Real values of (samples, *shape) for each output, with any last function of the host applied."""
    codes: list[Ints] = field(repr=False)
    """The codes behind them, in the order in which they travel."""
    samples: int
    latency: int
    interval: float
    finishes: Ints = field(repr=False)
    """At full rate, the cycle of each sample's last output beat, from the first input beat."""
    cycles: int
    """All the cycles that were simulated."""
    simulator: str
    checks: tuple[str, ...]
    """The conditions under which the design was run."""

    def __str__(self) -> str:
        return (
            f"{self.samples} sample{'s' * (self.samples != 1)} under {self.simulator}: no bit differs from the model; "
            f"latency {self.latency}, interval {self.interval:g} (cycles)"
        )


@dataclass(frozen=True)
class _Fault:
    text: str
    sample: int | None = None
    """The sample to look into, if a layer may be to blame."""


def simulate(
    design: Design | PathLike,
    inputs: Any = None,
    *,
    codes: Sequence[Ints] | None = None,
    samples: int | None = None,
    seed: int = 0,
    simulator: str | None = None,
    handshake: bool = True,
    waveform: PathLike | None = None,
) -> SimulationResult:
    """Run samples through the Verilog, and raise VerificationError unless every bit and cycle is right.

    `inputs` holds real samples, as arrays or files; `codes` holds them as the interpreter takes them. With neither,
    seeded ones are used. `samples` limits their number. `handshake` adds the runs under stalls and resets.
    `simulator` is "icarus" or "verilator", by default the quicker. `waveform` names a .vcd file, which is written
    when the design fails, too.
    """
    if simulator is not None and simulator not in SIMULATORS:
        raise OptionError(f"the simulator is {simulator!r}; it must be one of {', '.join(SIMULATORS)}")
    if samples is not None and samples < 1:
        raise OptionError(f"the number of samples is {samples}; it must be 1 or more")
    if seed < 0:
        raise OptionError(f"the seed is {seed}; it must be 0 or more")
    waves = None if waveform is None else Path(waveform)
    if waves is not None and (waves.suffix != ".vcd" or waves.is_dir()):
        raise OptionError(f"{waves}: waveforms are written as VCD; name a file that ends in .vcd")
    if not isinstance(design, Design):
        design = Design.open(design)
    manifest, graph = design.manifest, design.graph
    codes = _input_codes(design, inputs, codes, samples, seed)
    expected, count = lbir.run(graph, codes), len(codes[0])

    bench = Bench(manifest)
    runs = [full_rate(manifest, max(count, 2), seed)]  # An interval takes two samples to measure.
    runs += handshake_runs(manifest, seed) if handshake and bench.handshake else []
    session = play(design, bench, codes, runs, simulator, waves)
    for outcome in session.outcomes:
        if fault := _first_fault(design, bench, outcome, expected):
            text = f"design {manifest['top']!r} fails {outcome.run.title}: {fault.text}"
            if fault.sample is not None and outcome.run is runs[0]:
                text += f". {blame(design, codes, fault.sample, simulator)}"
            raise VerificationError(text)
    if len(session.outcomes) < len(runs):
        raise VerificationError(
            f"design {manifest['top']!r} fails {runs[len(session.outcomes)].title}: {session.failure}"
        )

    first = session.outcomes[0]
    finishes = np.max([recording.ends for recording in first.outputs], axis=0)
    latency, interval = _timing(design, finishes)
    results = [_samples(recording, port)[:count] for recording, port in zip(first.outputs, graph.outputs, strict=True)]
    checks = tuple(run.title for run in runs if not run.cut)
    cycles = session.outcomes[-1].cycles
    return SimulationResult(
        lbir.decode(graph, results),
        results,
        count,
        latency,
        interval,
        finishes[:count],
        cycles,
        session.simulator,
        checks,
    )


def _input_codes(
    design: Design, inputs: Any, codes: Sequence[Ints] | None, samples: int | None, seed: int
) -> list[Ints]:
    graph = design.graph
    if inputs is not None and codes is not None:
        raise DataError("both inputs and codes were given; give one of them")
    if inputs is not None:
        reals = for_inputs(inputs, {port.name: port.shape for port in graph.inputs})
        codes = lbir.encode(graph, [x[:samples] for x in reals])
    elif codes is None:
        affordable = max(2, DEFAULT_CYCLES // design.manifest["interval_cycles"])
        codes = random_codes(graph, samples or min(DEFAULT_SAMPLES, affordable), seed)
    codes = [np.asarray(x)[:samples] for x in codes]
    if len(codes) != len(graph.inputs) or len({len(x) for x in codes}) != 1 or not len(codes[0]):
        raise DataError(f"give the same number of samples, 1 or more, for each of the {len(graph.inputs)} inputs")
    for x, port in zip(codes, graph.inputs, strict=True):
        tensor = port.tensor
        if x.dtype.kind not in "iu" or x.shape[1:] != tensor.shape or ((x < tensor.low) | (x > tensor.high)).any():
            raise DataError(f"input {port.name!r} takes integer codes of {tensor.shape}, {tensor.min} to {tensor.max}")
    return [x.astype(np.int64, copy=False) for x in codes]


def _samples(recording: Recording, port: lbir.Port) -> Ints:
    return recording.codes[:, : port.tensor.size].reshape(-1, *port.tensor.shape)


def _first_fault(design: Design, bench: Bench, outcome: Outcome, expected: Sequence[Ints]) -> _Fault | None:
    run, count = outcome.run, len(expected[0])
    for stream, undefined in zip(bench.inputs, outcome.undefined, strict=True):
        if undefined:
            return _Fault(f"{stream.name} has an undefined tready")
    outputs = list(zip(outcome.outputs, design.graph.outputs, expected, strict=True))
    for recording, port, wanted in outputs:
        actual = _samples(recording, port)
        if len(recording.undefined):
            sample = int(recording.undefined[0]) % count
            return _Fault(f"output {port.name!r} has undefined bits in sample {sample}", sample)
        wanted = wanted if len(actual) == count else wanted[np.arange(len(actual)) % count]
        wrong = np.flatnonzero((actual != wanted).any(axis=tuple(range(1, actual.ndim))))
        if len(wrong):
            sample, where = int(wrong[0]) % count, difference(actual[wrong[0]], wanted[wrong[0]])
            text = f"output {port.name!r} differs in {len(wrong)} of {len(actual)} samples; in sample {sample}, {where}"
            return _Fault(text, sample)
        if recording.codes[:, port.tensor.size :].any():
            return _Fault(f"{recording.stream.name} has unused lanes that are not zero")
        if recording.breach:
            return _Fault(f"{recording.stream.name} {recording.breach}")
    if run.cut:
        return None
    for recording, _, _ in outputs:
        if len(recording.codes) < run.samples:
            beats = f"{recording.beats} of {run.samples * recording.stream.beats} beats"
            return _Fault(f"it hangs when {recording.stream.name} has given {beats}", len(recording.codes) % count)
    for stream, taken in zip(bench.inputs, outcome.taken, strict=True):
        if not taken:
            return _Fault(f"it never takes the last beats of {stream.name}")
    for stream, frames in zip(bench.outputs, outcome.frames, strict=False):
        if frames != [stream.beats] * run.samples:
            return _Fault(f"{stream.name} gives frames of {frames} beats, not {run.samples} of {stream.beats}")
    return None


def _timing(design: Design, ends: Ints) -> tuple[int, float]:
    """The first sample's latency, and the interval over the second half of the run."""
    manifest = design.manifest
    middle = (len(ends) - 1) // 2
    latency, interval = int(ends[0]), float(ends[-1] - ends[middle]) / (len(ends) - 1 - middle)
    for name, measured, wrong in (
        ("latency", latency, latency != manifest["latency_cycles"]),
        ("interval", interval, interval > manifest["interval_cycles"]),
    ):
        if wrong:
            raise VerificationError(
                f"design {manifest['top']!r} computes the right values, but its {name} is {measured:.10g} cycles "
                f"and the manifest says {manifest[f'{name}_cycles']}"
            )
    return latency, interval
