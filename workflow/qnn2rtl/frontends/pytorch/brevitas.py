"""Brevitas's own QONNX export, with two of its faults mended, and the activations that it is checked against."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import onnx
from brevitas.export.onnx.qonnx.function import BrevitasQuantOp
from brevitas.export.onnx.qonnx.handler import BrevitasQuantProxyHandler
from brevitas.export.onnx.qonnx.manager import QONNXManager
from brevitas.proxy.runtime_quant import ActQuantProxyFromInjectorBase, TruncQuantProxyFromInjector

from qnn2rtl.frontends.kernels import Array
from qnn2rtl.frontends.pytorch.tensors import flat_tensors


def _mended(handler: Any) -> Any:
    class Mended(handler):
        def prepare_for_export(self, proxy: Any) -> None:
            super().prepare_for_export(proxy)
            # Brevitas writes every 1-bit quantizer as ±1, though a 1-bit QuantReLU gives 0 or 1.
            if proxy.is_quant_enabled and not self.symbolic_kwargs["signed"]:
                self.quant_op = BrevitasQuantOp

        def symbolic_execution(self, x: Any, *others: Any, **keywords: Any) -> Any:
            # It writes the float weights under a plain Quant, whatever rounding or normalization gave their codes.
            quantized = getattr(self, "quant_weight_values", {}).get(x.data_ptr())
            return super().symbolic_execution(x if quantized is None else quantized.detach(), *others, **keywords)

    return Mended if issubclass(handler, BrevitasQuantProxyHandler) else handler


class _Manager(QONNXManager):
    handlers = tuple(map(_mended, QONNXManager.handlers))


def export(module: Any, example: tuple[Any, ...], **settings: Any) -> onnx.ModelProto:
    """Brevitas keeps the handlers of any earlier export, so they are set aside for this one and then put back."""
    handlers = {part: part.export_handler for part in module.modules() if hasattr(part, "export_handler")}
    try:
        for part in handlers:
            part.export_handler = None
        with module.register_forward_hook(lambda _module, _inputs, result: tuple(flat_tensors(result))):
            return _Manager.export(module, example, dynamo=False, **settings)
    finally:
        _Manager.set_export_mode(module, enabled=False)
        for part, handler in handlers.items():
            part.export_handler = handler


def activations(module: Any, forward: Callable[[list[Array]], Any], arrays: list[Array]) -> list[Array]:
    seen: list[Array] = []

    def record(_part: Any, _inputs: Any, result: Any) -> None:
        seen.append(flat_tensors(result)[0].cpu().numpy().copy())  # A later layer may work in place.

    with ExitStack() as hooks:
        for part in module.modules():
            if isinstance(part, ActQuantProxyFromInjectorBase | TruncQuantProxyFromInjector) and part.is_quant_enabled:
                hooks.enter_context(part.register_forward_hook(record))
        forward(arrays)
    return seen
