"""The steps that take each point from its model to its figures.

A step's folder is named after everything that decides its contents, and nothing else. So points share the steps that
they have in common, within a sweep and between sweeps, and a name stays the same when the sweep changes.
"""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from qnn2rtl.errors import OptionError, Qnn2RtlError
from qnn2rtl.options.importing import FRAMEWORKS, format_of
from qnn2rtl.sweeps.downloads import file_name
from qnn2rtl.sweeps.points import Point, expand
from qnn2rtl.sweeps.recipes import find_recipe
from qnn2rtl.sweeps.schema import Settings, checked, suggestion
from qnn2rtl.sweeps.sources import WORKFLOW, code_hash, fingerprint
from qnn2rtl.training.options import PUBLIC_SETS

STORE = "results/stages"
LABEL_LENGTH = 80
ENVIRONMENTS = FRAMEWORKS | {"brevitas": "pytorch", "qkeras": "tensorflow"}
"""By format or framework; any other needs only the compiler's."""

COMPANION_SUFFIXES = (".h5", ".hdf5", ".data", ".bin")


@dataclass(frozen=True, eq=False)
class Step:
    """One job. `inputs` are earlier steps by role, `files` the user's own, and `code` what runs beside its script."""

    stage: str
    label: str
    key: str
    settings: Settings
    inputs: dict[str, "Step"]
    files: tuple[Path, ...] = ()
    code: tuple[Path, ...] = ()
    environment: str = ""

    @property
    def folder(self) -> str:
        return f"{STORE}/{self.stage}/{self.key}"

    @property
    def log(self) -> str:
        return f"{self.folder}.log"

    def task(self) -> str:
        """What the script is told. Snakemake reruns the job when this text changes."""
        task = {
            "settings": self.settings,
            "inputs": {role: step.folder for role, step in self.inputs.items()},
            "files": {str(path): fingerprint(path) for path in self.files},
            "output": self.folder,
            "code": code_hash(WORKFLOW / f"scripts/{self.stage}.py", *self.code),
        }
        return json.dumps(task, sort_keys=True)


@dataclass(frozen=True)
class Run:
    """A point under its name in the table, with its steps by stage, in order."""

    name: str
    point: Point
    steps: dict[str, Step]


@dataclass
class Plan:
    """A whole sweep. Making one checks the config."""

    config: Settings
    runs: list[Run] = field(init=False)
    steps: dict[tuple[str, str], Step] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.config = checked(self.config)
        if self.folder.casefold() == STORE:
            raise OptionError(f"the name {self.name!r} is kept for the steps that sweeps share; set another 'name'")
        points = expand(self.config)
        names = [_label(point.model, point.axes) for point in points]
        uses = Counter(map(str.casefold, names))
        self.runs = []
        for name, point in zip(names, points, strict=True):
            unique = name if uses[name.casefold()] == 1 else f"{name}-{_digest([point.model, point.axes])}"
            self.runs.append(Run(unique, point, {step.stage: step for step in self._steps(point)}))

    @property
    def name(self) -> str:
        return self.config.get("name", "default")

    @property
    def folder(self) -> str:
        return f"results/{self.name}"

    def last_steps(self) -> list[str]:
        """The folders that the report needs, which need all the others."""
        stages = ("simulate", "synthesize")
        return list(
            dict.fromkeys(run.steps[stage].folder for run in self.runs for stage in stages if stage in run.steps)
        )

    def _steps(self, point: Point) -> Iterator[Step]:
        settings, place = point.settings, f"models.{point.model}"

        def section(name: str) -> Settings:
            return settings.get(name, {})

        data = None
        if "data" in settings:
            names = [section("data").get(key, "") for key in ("source", "labels", "test", "test_labels")]
            if names[0] not in PUBLIC_SETS and not Path(names[0]).exists():
                remedy = suggestion(names[0], PUBLIC_SETS, f"name a file, or one of {', '.join(PUBLIC_SETS)}")
                raise OptionError(f"{place}.data: there is no file or data set {names[0]!r}; {remedy}")
            files = [file for name in names if name and name not in PUBLIC_SETS for file in _files(name, place)]
            shown = {key: value for key, value in section("data").items() if key != "source"}
            data = self._add("data", _label(Path(names[0]).stem, shown), section("data"), {}, files=files)
            yield data

        if "recipe" in settings:
            model = self._train(settings, data, place)
        else:
            download = None
            if "url" in settings:
                source = {key: settings[key] for key in ("url", "sha256")}
                download = self._add("fetch", _label(Path(file_name(settings["url"])).stem), source, {})
                yield download
            model = self._import(settings, download, place)
        yield model

        def after(before: Step, stage: str, options: str, uses_data: bool = False, **more: Any) -> Step:
            inputs = {"model": before, "data": data if uses_data else None}
            label, given = _label(before.label, section(options)), {"options": section(options), **more}
            return self._add(stage, label, given, inputs, files=list(_mentioned(section(options))))

        yield (model := after(model, "cleanup", "cleanup"))
        if "quantization" in settings:
            if data is None and not section("quantization").get("calibration"):
                raise OptionError(f"{place} has no samples to quantize with; add 'data' or quantization.calibration")
            yield (model := after(model, "quantize", "quantization", uses_data=True))
        yield (model := after(model, "lower", "lowering", uses_data=True, name=point.model))
        yield (design := after(model, "generate", "hardware"))
        yield after(design, "simulate", "simulation", uses_data=True)
        if section("synthesis").get("enabled", True):
            yield after(design, "synthesize", "synthesis")

    def _train(self, settings: Settings, data: Step | None, place: str) -> Step:
        recipe = find_recipe(settings, place)
        if recipe.framework == "onnx":
            data = None
        elif data is None:
            raise OptionError(
                f"{place} has nothing to train on; add 'data', as a file or one of {', '.join(PUBLIC_SETS)}"
            )
        given = {name: settings.get(name, {}) for name in ("network", "training")}
        stem = settings["recipe"] if recipe.built_in else recipe.function
        label = _label(f"{stem}-{data.label}" if data else stem, given["network"] | given["training"])
        file = f"qnn2rtl.training.{recipe.file.stem}" if recipe.built_in else str(recipe.file)
        given |= {"framework": recipe.framework, "recipe": f"{file}:{recipe.function}"}
        files = [*([] if recipe.built_in else recipe.files()), *_mentioned(given["network"])]
        code = (recipe.file,) if recipe.built_in else ()
        environment = ENVIRONMENTS.get(recipe.framework, "compiler")
        return self._add("train", label, given, {"data": data}, files=files, code=code, environment=environment)

    def _import(self, settings: Settings, download: Step | None, place: str) -> Step:
        options = settings.get("import", {})
        path = f"{download.folder}/{file_name(settings['url'])}" if download else settings["file"]
        files = [*([] if download else _files(path, place)), *_mentioned(options)]
        try:
            environment = ENVIRONMENTS.get(format_of(path, options.get("model_format")), "compiler")
        except Qnn2RtlError as error:
            raise OptionError(f"{place}: {str(error).replace('--model-format', 'import.model_format')}") from error
        label, given = _label(Path(path).stem, options), {"file": path, "options": options}
        return self._add("import_model", label, given, {"download": download}, files=files, environment=environment)

    def _add(self, stage: str, label: str, settings: Settings, inputs: dict[str, Any], **more: Any) -> Step:
        inputs = {role: step for role, step in inputs.items() if step}
        key = f"{label}-{_digest([settings, [step.key for step in inputs.values()]])}"
        more["files"] = tuple(dict.fromkeys(more.get("files", ())))
        return self.steps.setdefault((stage, key), Step(stage, label, key, settings, inputs, **more))


def _label(stem: str, values: Settings | None = None) -> str:
    """Text that is safe as a folder's name, such as mlp-bits4-target_xilinx."""
    parts = [stem]
    for key, value in sorted((values or {}).items()):
        text = "x".join(map(str, value)) if isinstance(value, list) else str(value)
        parts.append(key.rpartition(".")[2] + ("" if text[:1].isdigit() else "_") + text)
    label = re.sub(r"[^\w.-]+", "_", "-".join(parts)).strip("_.-")
    return label.encode()[:LABEL_LENGTH].decode(errors="ignore") or "model"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


@cache
def _files(name: str, place: str) -> list[Path]:
    """A file with the weights that lie beside it under its name, or all the files of a folder."""
    path = Path(name)
    if not path.exists():
        raise OptionError(f"{place}: there is no file {name!r}; give its path from the working folder")
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    beside = [file for file in path.parent.iterdir() if file.suffix.lower() in COMPANION_SUFFIXES and file.is_file()]
    return [path, *sorted(file for file in beside if re.match(rf"{re.escape(path.stem)}[._-]", file.name))]


def _mentioned(value: Any) -> Iterator[Path]:
    """The files that options name, alone or on either side of a colon, as in steps.py:Name or input:scales.npy."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _mentioned(item)
    elif isinstance(value, str):
        yield from (Path(text) for text in (value, *value.rsplit(":", 1)) if os.path.isfile(text))  # noqa: PTH113
