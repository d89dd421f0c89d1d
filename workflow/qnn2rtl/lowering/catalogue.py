"""The manual's table of operators. `python -m qnn2rtl.lowering.catalogue` prints it."""

import inspect
from functools import partial

import qnn2rtl.lowering.handlers  # noqa: F401
from qnn2rtl.lowering.registry import CHANNELS_LAST, HANDLERS, ONNX, QONNX, Handler


def _domain(handler: Handler) -> str:
    if CHANNELS_LAST in handler.domains:
        return "ONNX, channels-last"
    return "ONNX" if ONNX[0] in handler.domains else "QONNX" if handler.domains == QONNX else "qnn2rtl"


def _note(handler: Handler) -> str:
    function = handler.function.func if isinstance(handler.function, partial) else handler.function
    return " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())


def operator_table() -> str:
    """Markdown, with one row for operators that differ only in name."""
    rows: dict[tuple[str, str, str], list[str]] = {}
    for op_type, handler in sorted(HANDLERS.items()):
        attributes = ", ".join(f"`{name}`" for name in handler.attributes)
        rows.setdefault((_domain(handler), attributes, _note(handler)), []).append(op_type)
    lines = ["| Operators | Domain | Attributes | Notes |", "|---|---|---|---|"]
    lines += [f"| {', '.join(names)} | {' | '.join(row)} |" for row, names in rows.items()]
    return "\n".join(lines)


if __name__ == "__main__":
    print(operator_table())
