"""The table of handlers. A handler's signature is its contract, and the manual's table is made from it.

After the site come the node's inputs: annotated `Value` or `Constant` where only that kind will do, and with a default
where ONNX lets them be absent. Keyword-only parameters are the attributes; any other attribute is refused.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from qnn2rtl.errors import ModelError
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.value import HostCall, Value

Operand = Value | Constant
Function = TypeVar("Function", bound=Callable[..., Any])

ONNX = ("", "ai.onnx")
QONNX = ("qonnx.custom_op.general", "onnx.brevitas", "finn.custom_op.general")
CHANNELS_LAST = "qonnx.custom_op.channels_last"


@dataclass(frozen=True)
class Handler:
    function: Callable[..., Any]
    inputs: tuple[inspect.Parameter, ...]
    attributes: dict[str, inspect.Parameter]
    domains: tuple[str, ...]
    folds: bool
    """It also takes inputs that are all constants."""

    def check_attributes(self, given: dict[str, Any]) -> None:
        if unknown := [name for name in given if name not in self.attributes]:
            known = ", ".join(self.attributes) or "none"
            raise ModelError(f"the attribute {unknown[0]!r} is not supported (it may have: {known}); remove it")
        for name, parameter in self.attributes.items():
            if name not in given and parameter.default is parameter.empty:
                raise ModelError(f"it lacks the attribute {name!r}; export the model again")

    def check_inputs(self, given: list[Any]) -> None:
        repeats = self.inputs and self.inputs[-1].kind is inspect.Parameter.VAR_POSITIONAL
        if len(given) > len(self.inputs) and not repeats:
            raise ModelError(f"it has {len(given)} inputs, and takes {len(self.inputs)}; export the model again")
        for index in range(max(len(given), len(self.inputs))):
            parameter = self.inputs[min(index, len(self.inputs) - 1)]
            operand = given[index] if index < len(given) else None
            if operand is None:
                if parameter.default is parameter.empty:
                    raise ModelError(f"it lacks its input {parameter.name!r}; export the model again")
            elif not isinstance(operand, Operand if parameter.annotation is parameter.empty else parameter.annotation):
                raise ModelError(_mismatch(parameter.name, operand))


def _mismatch(name: str, operand: Any) -> str:
    if isinstance(operand, HostCall):
        return f"it follows a {operand.name}, which only the host can apply; end the model there, or in an ArgMax"
    if isinstance(operand, Constant):
        return f"its input {name!r} is a constant while another is computed; only {name!r} may be computed"
    return f"its input {name!r} is computed from the model's input; it must be a constant"


HANDLERS: dict[str, Handler] = {}


def handles(
    *op_types: str, domains: tuple[str, ...] = ONNX, folds: bool = False, like: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Register a handler. `like` is a function whose whole signature stands in for the handler's."""

    def register(function: Function) -> Function:
        parameters = list(inspect.signature(like or function).parameters.values())[0 if like else 1 :]
        inputs = tuple(p for p in parameters if p.kind is not p.KEYWORD_ONLY)
        attributes = {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY}
        for op_type in op_types:
            HANDLERS[op_type] = Handler(function, inputs, attributes, domains, folds)
        return function

    return register


def choice(name: str, value: Any, *allowed: Any) -> Any:
    if value not in allowed:
        raise ModelError(f"its {name} is {value!r}; it must be {' or '.join(map(repr, allowed))}")
    return value
