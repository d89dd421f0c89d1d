"""One simulator process: play a list of runs through a design, and read back what was recorded."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from qnn2rtl.errors import OptionError, ToolError
from qnn2rtl.files import replacing
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.progress import progress
from qnn2rtl.rtl.design import Design
from qnn2rtl.simulation.bench import WAVEFORM, Bench
from qnn2rtl.simulation.choice import choose
from qnn2rtl.simulation.runs import Run
from qnn2rtl.simulation.streams import Stream

STAMP_BYTES = 5
PERCENT = 100

_DIGITS = np.full(256, 16, np.uint8)
_DIGITS[np.frombuffer(b"0123456789abcdef", np.uint8)] = range(16)


@dataclass(frozen=True)
class Recording:
    """What one stream carried in one run."""

    stream: Stream
    codes: Ints
    """The whole samples, as (samples, beats * lanes)."""
    undefined: Ints
    """The samples with a bit that was X or Z."""
    ends: Ints
    """The cycle of each sample's last beat."""
    beats: int
    breach: str | None

    @classmethod
    def parse(cls, stream: Stream, text: bytes) -> "Recording":
        lines, _, breach = text.partition(b"!")
        length = lines.find(b"\n") + 1 or 2 * (STAMP_BYTES + stream.bytes) + 1
        beats = len(lines) // length
        digits = _DIGITS[np.frombuffer(lines, np.uint8, beats * length)].reshape(beats, length)[:, :-1]
        words = (digits[:, ::2] << 4 | digits[:, 1::2] & 15).astype(np.uint8, copy=False)
        ends = words[stream.beats - 1 :: stream.beats, :STAMP_BYTES] @ 256 ** np.arange(STAMP_BYTES)[::-1]
        undefined = np.unique(np.flatnonzero((digits > 15).any(axis=1)) // stream.beats)
        return cls(
            stream, stream.unpack(words[:, STAMP_BYTES:]), undefined, ends, beats, breach.decode().strip() or None
        )


@dataclass(frozen=True)
class Outcome:
    """How one run ended. `taken` and `undefined` tell of each input's tready; `frames` is what cocotbext-axi saw."""

    run: Run
    outputs: list[Recording]
    probes: list[Recording]
    cycles: int
    taken: list[bool]
    undefined: list[bool]
    frames: list[list[int]]


@dataclass(frozen=True)
class Session:
    """The runs that were played. They stop early after a hang, or after the `failure` of cocotb's own test."""

    simulator: str
    outcomes: list[Outcome]
    failure: str | None


def play(
    design: Design,
    bench: Bench,
    codes: Sequence[Ints],
    runs: Sequence[Run],
    simulator: str | None = None,
    waveform: Path | None = None,
) -> Session:
    """Each run starts again at the first of `codes`, and goes round if it needs more."""
    sources = bench.files() | {name: design.files[name] for name in design.manifest["sources"]}
    with tempfile.TemporaryDirectory(prefix="qnn2rtl-") as scratch:
        work = Path(scratch)
        program = choose(design, runs, simulator, work, sources, waveform is not None)
        program.build()
        for name, text in design.files.items():
            if name.startswith("rtl/") and name not in sources:
                (work / name).write_text(text, "utf-8")
        for index, (stream, values) in enumerate(zip(bench.inputs, codes, strict=True)):
            (work / f"in{index}.bin").write_bytes(stream.pack(values.reshape(len(values), -1)).tobytes())
        cycles = sum(run.expected_cycles(design.manifest) for run in runs)
        plan = {
            "inputs": [{"bytes": stream.bytes, "beats": stream.beats} for stream in bench.inputs],
            "outputs": [stream.name for stream in bench.outputs],
            "runs": [{key: int(value) for key, value in asdict(run).items() if key != "title"} for run in runs],
            "least_cycles": [run.least_cycles(design.manifest) for run in runs],
            "tick": max(cycles // PERCENT, 16),
        }
        (work / "plan.json").write_text(json.dumps(plan))
        driver = Path(shutil.copy(Path(__file__).with_name("driver.py"), work / "qnn2rtl_driver.py"))
        for _ in progress(_percents(program.run(driver, runs[0].seed), cycles), "simulating", PERCENT):
            pass
        if waveform:
            _keep(work / WAVEFORM, waveform)
        failure = program.failures().get("play", "the test did not start")
        if not (work / "report.json").exists():
            raise ToolError(f"cocotb failed under {program.name}: {failure}")
        return Session(program.name, _outcomes(work, bench, runs), failure)


def _keep(waves: Path, target: Path) -> None:
    try:
        with replacing(target) as scratch:
            shutil.copyfile(waves, scratch)
    except OSError as error:
        raise OptionError(f"{target}: cannot be written ({error.strerror}); choose another path") from error


def _percents(lines: Iterator[str], cycles: int) -> Iterator[int]:
    shown = 0
    for line in lines:
        if line.startswith("@cycles "):
            reached = min(int(line.split()[1]) * PERCENT // cycles, PERCENT)
            yield from range(shown, reached)
            shown = reached


def _outcomes(work: Path, bench: Bench, runs: Sequence[Run]) -> list[Outcome]:
    def read(stem: str, streams: Sequence[Stream]) -> list[list[bytes]]:
        return [(work / f"{stem}{index}.txt").read_bytes().split(b"#\n")[1:] for index in range(len(streams))]

    probed = [probe.stream for probe in bench.probes]
    outputs, probes = read("out", bench.outputs), read("probe", probed)
    return [
        Outcome(
            run,
            [Recording.parse(stream, texts[index]) for stream, texts in zip(bench.outputs, outputs, strict=True)],
            [Recording.parse(stream, texts[index]) for stream, texts in zip(probed, probes, strict=True)],
            **report,
        )
        for index, (run, report) in enumerate(zip(runs, json.loads((work / "report.json").read_text()), strict=False))
    ]
