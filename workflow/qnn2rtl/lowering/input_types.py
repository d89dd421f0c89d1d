"""The types that an input can be given, and the options that give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from qnn2rtl.errors import OptionError
from qnn2rtl.lbir.arrays import Shape
from qnn2rtl.lowering.exact import Exact, exact

MAX_INPUT_BITS = 32


@dataclass(frozen=True)
class InputType:
    """Codes from `low` to `high`, each standing for `code * scale + offset`."""

    low: int
    high: int
    scale: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)
    rounding: str = "ROUND"


_NAMED = {
    "bipolar": InputType(0, 1, Fraction(2), Fraction(-1), "HALF_UP"),
    "binary": InputType(0, 1),
    "bool": InputType(0, 1),
    "ternary": InputType(-1, 1),
}


def parse_type(text: str) -> InputType | None:
    """Read one of our type names, or qonnx's; None if it is neither."""
    text = "".join(text.lower().split())
    match = re.fullmatch(r"(?:ap_)?(u?)(?:int<?(\d{1,3})>?|fixed<(\d{1,3}),(-?\d{1,3})>)", text)
    if match is None:
        return _NAMED.get(text)
    bits = int(match[2] or match[3])
    if not 1 <= bits <= MAX_INPUT_BITS:
        return None
    low = 0 if match[1] else -(2 ** (bits - 1))
    return InputType(low, low + 2**bits - 1, Fraction(2) ** (int(match[4] or bits) - bits))


def required_type(text: Any) -> InputType:
    if (found := parse_type(str(text))) is None:
        raise OptionError(
            f"--input-type is {text!r}; it must be like int8, uint4, bipolar, fixed<8,4> or ufixed<8,0>, "
            f"of 1 to {MAX_INPUT_BITS} bits, after NAME: for one input of several"
        )
    return found


def by_input(values: Sequence[Any], names: Sequence[str], flag: str) -> dict[str | None, Any]:
    """Sort an option's values by the input that they name; None holds the one that names no input."""
    if len(values) > 1 and not any(isinstance(value, str | dict) for value in values):
        return {None: np.array(values)}
    chosen: dict[str | None, Any] = {}
    for value in values:
        if isinstance(value, dict):
            if unknown := set(value) - set(names):
                raise OptionError(f"{flag} names {sorted(unknown)}, but the inputs are {list(names)}")
            chosen |= value
            continue
        named = [name for name in names if isinstance(value, str) and value.startswith(f"{name}:")]
        name = max(named, key=len, default=None)
        if name in chosen:
            raise OptionError(f"{flag} is given twice for one input; put NAME: ahead of each, from {list(names)}")
        chosen[name] = value if name is None else value[len(name) + 1 :]
    return chosen


def numbers(value: Any, shape: Shape, flag: str) -> Exact:
    """A number (`1/255` too), an array, or a file of them; the result broadcasts against `shape`."""
    if isinstance(value, str):
        try:
            return exact(np.array(Fraction(value.replace(" ", "")), object))
        except (ValueError, ZeroDivisionError):
            if not Path(value).is_file():
                raise OptionError(f"{flag} is {value!r}; it must be a number, or a file with one a feature") from None
    if isinstance(value, str | Path):
        from qnn2rtl.samples import read

        value = read(value)
    try:
        array = np.asarray(value, float)
        array = array.reshape(shape) if array.size == np.prod(shape) else array
        np.broadcast_to(array, (1, *shape))
    except (ValueError, TypeError):
        raise OptionError(f"{flag} must hold one number, or numbers that broadcast against {list(shape)}") from None
    if not np.isfinite(array).all():
        raise OptionError(f"{flag} holds NaN or infinity; give finite numbers")
    return exact(array.reshape(array.shape[-len(shape) :]) if shape else array.reshape(()))
