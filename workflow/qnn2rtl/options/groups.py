"""The groups of options, and sorting keywords into them."""

import difflib
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from qnn2rtl.errors import OptionError
from qnn2rtl.options.base import Options
from qnn2rtl.options.calibration import CalibrationOptions
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.options.importing import CleanupOptions, ImportOptions
from qnn2rtl.options.lowering import LoweringOptions

Group = TypeVar("Group", bound=Options)

MODEL_GROUPS: dict[str, type[Options]] = {
    "reading the model": ImportOptions,
    "cleanup": CleanupOptions,
    "quantizing a float model": CalibrationOptions,
    "inputs and outputs": LoweringOptions,
}
ALL_GROUPS: dict[str, type[Options]] = {"hardware": HardwareOptions, **MODEL_GROUPS}


def names_of(*groups: type[Options]) -> list[str]:
    return [declared.name for group in groups for declared in fields(group)]


def pick(group: type[Group], keywords: Mapping[str, Any]) -> Group:
    """Make a group from those keywords that belong to it."""
    return group(**{name: keywords[name] for name in names_of(group) if name in keywords})


def check_names(keywords: Mapping[str, Any], *groups: type[Options]) -> None:
    known = names_of(*groups)
    for name in keywords:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            remedy = f"did you mean {close[0]!r}?" if close else f"the options are {', '.join(known)}"
            raise OptionError(f"there is no option {name!r} here; {remedy}")
