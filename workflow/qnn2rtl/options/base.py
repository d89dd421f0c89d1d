"""How an option is declared and checked."""

from dataclasses import dataclass, field, fields
from typing import Any

from qnn2rtl.errors import OptionError


def option(default: Any, kind: type, text: str, *, choices: tuple[str, ...] = (), least: float | None = None) -> Any:
    """Declare a field. `kind` is bool, int, float or str; or list, for an option that may be given several times.

    With `object`, the command line passes text, and whatever reads the option checks it.
    """
    return field(default=default, metadata={"kind": kind, "help": text, "choices": choices, "least": least})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, checked when it is made."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value, rule = flag(declared.name), getattr(self, declared.name), declared.metadata
            kind = rule["kind"]
            if kind is object or (value is None and declared.default is None):
                continue
            if kind is list:
                object.__setattr__(self, declared.name, tuple(value) if isinstance(value, list | tuple) else (value,))
                continue
            if not isinstance(value, int | float if kind is float else kind) or isinstance(value, bool) != (
                kind is bool
            ):
                raise OptionError(f"{name} is {value!r}; it must be of type {kind.__name__}")
            if rule["choices"] and value not in rule["choices"]:
                raise OptionError(f"{name} is {value!r}; it must be one of {', '.join(rule['choices'])}")
            if rule["least"] is not None and not rule["least"] <= value < float("inf"):
                raise OptionError(f"{name} is {value}; it must be {rule['least']} or more")
