"""Checking a config, with errors that name the key and the remedy."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import Field, fields
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from qnn2rtl.errors import OptionError
from qnn2rtl.sweeps.sections import SECTIONS
from qnn2rtl.sweeps.sources import WORKFLOW

Settings = dict[str, Any]

JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
TYPE_WORDS = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
    "array": "a list, as [1, 2]",
    "object": "a mapping of keys to values",
    "null": "empty",
}
EXPONENT = re.compile(r"[-+]?\d{1,9}(\.\d*)?[eE][-+]?\d{1,3}")


@cache
def schema() -> Settings:
    """The schema file, with the keys of every section filled in from its dataclass."""
    document = yaml.safe_load((WORKFLOW / "schemas/config.schema.yaml").read_bytes())
    shared = document["$defs"]["sweepable"]
    for section, options in SECTIONS.items():
        keys = {declared.name: _describe(declared) for declared in fields(options)}
        shared[section] = {"type": "object", "additionalProperties": False, "properties": keys}
    document["properties"] |= shared
    document["properties"]["models"]["additionalProperties"]["properties"] |= shared
    return document


def checked(config: Settings) -> Settings:
    """The config in its long form, or an error that lists all that is wrong with it."""
    config = {key: value for key, value in plain(config).items() if (key, value) != ("description", None)}
    models = config.get("models")
    for level in [config, *(models.values() if isinstance(models, dict) else ())]:
        if isinstance(level, dict):
            if isinstance(level.get("data"), str):
                level["data"] = {"source": level["data"]}
            level.update({section: {} for section in (*SECTIONS, "network") if level.get(section, {}) is None})
    _validate(config, schema(), ())
    return config


def check_axis(axis: str, value: Any, place: str) -> None:
    """Check one value of a sweep's axis, as if it stood in its section."""
    section, _, key = axis.partition(".")
    if section == "network" and key:
        return
    axes = [f"{name}.{key}" for name in SECTIONS for key in schema()["properties"][name]["properties"]]
    if axis not in axes:
        same_key = [known for known in axes if known.endswith(f".{axis}")]
        remedy = suggestion(same_key[0] if same_key else axis, axes, "write it as section.key, such as network.bits")
        raise OptionError(f"{place}: there is no axis {axis!r}; {remedy}")
    _validate(value, schema()["properties"][section]["properties"][key], (f"{place}: {axis}",))


def check_repeats(path: Path) -> None:
    """YAML keeps the last of two equal keys, which would silently drop a model or an axis."""
    pending, seen = [yaml.compose(path.read_bytes(), yaml.SafeLoader)], set()
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.CollectionNode) and id(node) not in seen:
            seen.add(id(node))
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            pending += [value for _, value in pairs] or node.value
            lines: dict[str, int] = {}
            for key, _ in pairs:
                name, line = str(key.value), key.start_mark.line + 1
                if name in lines:
                    raise OptionError(f"{name!r} stands on lines {lines[name]} and {line}; merge them, or rename one")
                lines[name] = line


def plain(value: Any) -> Any:
    """A copy that JSON can hold. YAML reads 1e-3 as text and the key 2024 as a number; tables write 2 as 2.0."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str) and EXPONENT.fullmatch(value):
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float | None) else str(value)


def suggestion(word: str, known: Iterable[str], otherwise: str = "") -> str:
    known = list(known)
    close = difflib.get_close_matches(word.lower().replace("-", "_"), known, n=1, cutoff=0.7)
    return f"did you mean {close[0]!r}?" if close else otherwise or f"use one of {', '.join(known)}"


def _describe(declared: Field) -> Settings:
    rule, optional = declared.metadata, declared.default is None
    entry = {"description": rule["help"]}
    if rule["choices"] and rule["kind"] is str:
        entry["enum"] = [*rule["choices"], *[None] * optional]
    elif rule["kind"] in JSON_TYPES:
        entry["type"] = [JSON_TYPES[rule["kind"]], *["null"] * optional]
    return entry


def _validate(value: Any, rules: Settings, place: Sequence[str]) -> None:
    errors = Draft202012Validator(rules).iter_errors(value)
    lines = [line for error in errors for line in _explain(error, place)]
    if lines:
        raise OptionError("\n".join(lines))


def _explain(error: ValidationError, outer: Sequence[str]) -> list[str]:
    place = ".".join(map(str, (*outer, *error.absolute_path))) or "the top level"
    rules: Any = error.schema
    if error.validator == "additionalProperties":
        unknown = [key for key in error.instance if key not in rules["properties"]]
        return [f"{place} has the unknown key {key!r}; {_remedy(key, rules['properties'])}" for key in unknown]
    if error.validator == "type":
        types = [rules["type"]] if isinstance(rules["type"], str) else rules["type"]
        remedy = "; to try several values, put it under sweep" if isinstance(error.instance, list) else ""
        return [f"{place} is {error.instance!r}; it must be {' or '.join(map(TYPE_WORDS.__getitem__, types))}{remedy}"]
    if error.validator == "enum":
        return [f"{place} is {error.instance!r}; it must be one of {', '.join(filter(None, rules['enum']))}"]
    return [f"{place}: {error.message}"]


def _remedy(key: str, known: Iterable[str]) -> str:
    homes = [section for section in SECTIONS if key in schema()["properties"][section]["properties"]]
    return f"it belongs under {homes[0]!r}" if homes else suggestion(key, known)
