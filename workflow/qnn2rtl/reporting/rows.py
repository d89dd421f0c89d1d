"""What each point's steps recorded, gathered into one row."""

import json
import textwrap
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qnn2rtl.sweeps.plan import Run, Step
from qnn2rtl.sweeps.task import ERROR, Facts, read_record

RESOURCES = ("luts", "flip_flops", "dsps", "brams")


@dataclass(frozen=True)
class Result:
    """A point with the records of the steps that finished, and the first step that did not."""

    run: Run
    records: dict[str, Facts]
    failed: Step | None
    manifest: Facts

    @classmethod
    def read(cls, run: Run, unfinished: Container[str] = ()) -> "Result":
        finished = {stage: step for stage, step in run.steps.items() if step.folder not in unfinished}
        records = {
            stage: read_record(Path(step.folder)) for stage, step in finished.items() if Path(step.folder).exists()
        }
        failed = next((step for stage, step in run.steps.items() if step.folder in unfinished), None)
        manifest = Path(run.steps["generate"].folder, "manifest.json")
        return cls(run, records, failed, json.loads(manifest.read_bytes()) if "generate" in records else {})

    def merged(self, key: str) -> dict[str, str]:
        """The `files` or the `versions` of all steps."""
        return dict(sorted(item for record in self.records.values() for item in record[key].items()))

    def row(self) -> dict[str, Any]:
        point, records = self.run.point, self.records
        simulated, lowered = records.get("simulate", {}), records.get("lower", {})
        row: dict[str, Any] = {
            "design": self.run.name,
            "model": point.model,
            "status": self.failed.stage if self.failed else "ok",
        }
        row |= {
            axis: json.dumps(value) if isinstance(value, list | dict) else value for axis, value in point.axes.items()
        }
        # A model that was trained here is scored by its framework, and any other by a float32 run of its graph.
        in_framework = records.get("train", lowered) if "quantize" not in self.run.steps else lowered
        for suffix, record in (("float", records.get("quantize", {})), ("model", in_framework), ("circuit", simulated)):
            row |= {f"{name}_{suffix}": value for name, value in record.get("scores", {}).items()}
        row |= {
            "samples": simulated.get("samples"),
            "mismatches": 0 if simulated else None,
            "ties": lowered.get("ties"),
        }
        row |= self._resources()
        row |= {name: self.manifest.get(name) for name in ("latency_cycles", "interval_cycles", "clock_mhz")}
        row |= {f"seconds_{stage}": record["seconds"] for stage, record in records.items()}
        return row | {
            "reason": _reason(self.failed) if self.failed else None,
            "data": self.run.steps["data"].label if "data" in self.run.steps else None,
            "seed": records.get("train", {}).get("seed"),
            "config": json.dumps(point.settings, sort_keys=True, ensure_ascii=False),
            "input_hashes": json.dumps(self.merged("files"), ensure_ascii=False),
            "versions": json.dumps(self.merged("versions")),
            "folder": self.run.steps["generate"].folder if self.manifest else None,
        }

    def _resources(self) -> dict[str, Any]:
        if "synthesize" in self.records:
            counted, names = self.records["synthesize"], (*RESOURCES, "area", "fmax_mhz")
            whole = {"luts": counted["luts"] + counted["memory_luts"], "counted_by": "yosys"}
            return {name: counted[name] for name in names if name in counted} | whole
        if "estimate" in self.manifest and "synthesize" not in self.run.steps:
            return {name: self.manifest["estimate"].get(name, 0) for name in RESOURCES} | {"counted_by": "estimate"}
        return {}


def _reason(step: Step) -> str:
    """The refusal in a step's log, or else the last line of its traceback."""
    log = Path(step.log)
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    start = max((index for index, line in enumerate(lines) if line.startswith(ERROR)), default=None)
    if start is not None:
        return textwrap.shorten(" ".join(lines[start:]).removeprefix(ERROR), 1000)
    if any(line.startswith("Traceback") for line in lines):
        return f"{textwrap.shorten(lines[-1], 300)} (see {log})"
    return f"the job was stopped, or ran out of time or memory (see {log})"
