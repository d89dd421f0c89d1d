"""The points of a sweep: every model, crossed with the grids and rows that apply to it."""

import csv
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from qnn2rtl.errors import OptionError
from qnn2rtl.sweeps.schema import Settings, check_axis, plain, suggestion
from qnn2rtl.sweeps.sections import SECTIONS

SOURCES = ("recipe", "file", "url")
COMMENT = re.compile(r"#(?![A-Z])")  # A spreadsheet's #N/A is a bad value.


@dataclass(frozen=True)
class Point:
    """One design. `axes` holds the swept values, and `settings` all that applies, those included."""

    model: str
    axes: Settings
    settings: Settings


def expand(config: Settings) -> list[Point]:
    """The points of a checked config, in its order."""
    shared = _rows(config, "", list(config["models"]))
    everything, points = [], []
    for name, model in config["models"].items():
        place = f"models.{name}"
        if sum(source in model for source in SOURCES) != 1:
            raise OptionError(f"{place} must have exactly one of the keys {', '.join(SOURCES)}")
        own = _rows(model, f"{place}.", [name])
        foreign = ("import",) if "recipe" in model else ("network", "training")
        for section in (*model, *(axis.partition(".")[0] for row in own for axis in row)):
            if section in foreign:
                raise OptionError(f"{place} has {section!r}, which does nothing for this kind of model; remove it")
        excluded = [*config.get("exclude", ()), *model.get("exclude", ())]
        distinct = {}
        for first, second in itertools.product(shared, own):
            if first.get("model", name) == name:
                axes = {axis: value for axis, value in (first | second).items() if axis != "model"}
                axes = {axis: value for axis, value in axes.items() if axis.partition(".")[0] not in foreign}
                distinct[json.dumps(axes, sort_keys=True)] = axes
        for axes in distinct.values():
            point = Point(name, axes, _merge(config, model, axes, foreign))
            everything.append(point)
            if not any(_matches(point, rule) for rule in excluded):
                points.append(point)
    set_keys = {f"network.{key}" for point in everything for key in point.settings.get("network", ())}
    for level in (config, *config["models"].values()):
        for axis in (axis for rule in level.get("exclude", ()) for axis in rule):
            if axis.startswith("network.") and axis not in set_keys:
                raise OptionError(f"exclude: no point has {axis!r}; {suggestion(axis, set_keys, 'remove that entry')}")
    if not points:
        raise OptionError("every point is excluded; remove an entry under 'exclude'")
    return points


def _merge(config: Settings, model: Settings, axes: Settings, foreign: tuple[str, ...]) -> Settings:
    settings = {key: model[key] for key in (*SOURCES, "sha256", "framework") if key in model}
    for section in ("network", *SECTIONS):
        if section not in foreign and (section in config or section in model):
            settings[section] = config.get(section, {}) | model.get(section, {})
    for axis, value in axes.items():
        section, _, key = axis.partition(".")
        settings.setdefault(section, {})[key] = value
    for section in SECTIONS.keys() & settings.keys():
        problem = _problem(section, json.dumps(settings[section]))
        if problem:
            raise OptionError(problem)
    return settings


@cache
def _problem(section: str, values: str) -> str | None:
    """What the section's own dataclass objects to, with its flags spelled as keys."""
    try:
        SECTIONS[section](**json.loads(values))
    except OptionError as error:
        return re.sub(r"--([a-z][a-z-]*)", lambda flag: f"{section}.{flag[1].replace('-', '_')}", str(error))
    return None


def _matches(point: Point, rule: Settings) -> bool:
    def value(axis: str) -> Any:
        section, _, key = axis.partition(".")
        default = getattr(SECTIONS.get(section), key, None)
        return point.model if axis == "model" else point.settings.get(section, {}).get(key, default)

    return all(value(axis) == wanted for axis, wanted in rule.items())


def _rows(level: Settings, prefix: str, models: list[str]) -> list[Settings]:
    """The rows under `points`, crossed with the grid under `sweep`."""

    def check(pairs: Any, place: str) -> None:
        for axis, value in pairs:
            if axis != "model":
                check_axis(axis, value, place)
            elif value not in models:
                raise OptionError(f"{place}: there is no model {value!r}; {suggestion(str(value), models)}")

    grid, table = level.get("sweep", {}), level.get("points", [{}])
    rows = dict(_read_table(Path(table))) if isinstance(table, str) else {}
    rows = rows or {f"{prefix}points.{index}": row for index, row in enumerate(table)}
    check(((axis, value) for axis, values in grid.items() for value in values), f"{prefix}sweep")
    check((pair for rule in level.get("exclude", ()) for pair in rule.items()), f"{prefix}exclude")
    for place, row in rows.items():
        check(row.items(), place)
        for axis in row.keys() & grid.keys():
            raise OptionError(f"{place}: {axis!r} is also under {prefix}sweep; keep one of the two")
    crossed = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    return [row | cell for row in rows.values() for cell in crossed]


def _read_table(path: Path) -> Iterator[tuple[str, Settings]]:
    """A CSV file with a column an axis. An empty cell leaves that option as it is."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise OptionError(f"{path}: cannot be read ({error}); name a table saved as 'CSV UTF-8'") from error
    start = next((index for index, line in enumerate(lines) if re.match(r"\W*[a-z]+\.\w|\W*model\b", line.lower())), 0)
    separator = max(",;\t|", key="".join(lines[start : start + 1]).count)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows = [(start + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    rows = [(line, cells) for line, cells in rows if any(cells) and not COMMENT.match(cells[0])]
    if len(rows) < 2:
        raise OptionError(f"{path}: has no points; write a header such as network.bits, then a row a point")
    header = [name.lower() for name in rows[0][1]]
    for axis in filter(None, header):
        if header.count(axis) > 1:
            raise OptionError(f"{path}: has two columns named {axis!r}; remove one")
    for line, cells in rows[1:]:
        place = f"{path}, line {line}"
        pairs = [(axis, cell) for axis, cell in itertools.zip_longest(header, cells) if cell]
        if not all(axis for axis, _ in pairs):
            raise OptionError(f"{place}: a value has no column name; name it, or quote a value that holds a comma")
        yield place, {axis: cell if axis == "model" else _value(cell) for axis, cell in pairs}


def _value(cell: str) -> Any:
    """A cell as YAML, so that it may be a number or a list; or else as text."""
    try:
        return cell if "#" in cell else plain(yaml.safe_load(cell))
    except yaml.YAMLError:
        return cell
