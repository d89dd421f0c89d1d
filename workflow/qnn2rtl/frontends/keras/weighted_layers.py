"""Exports the layers that have weights: dense, convolutions, and normalization."""

from typing import Any

import keras
import numpy as np

from qnn2rtl.frontends.keras import weights
from qnn2rtl.frontends.keras.activations import activate, affine
from qnn2rtl.frontends.keras.builder import Builder, Tensor, UnsupportedError
from qnn2rtl.frontends.keras.quantizers import array
from qnn2rtl.frontends.kernels import Array


def dense(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    kernel, bias = _parameters(layer, "kernel")
    operand = weights.operand(builder, kernel, _quantizer(layer, "kernel"), np.asarray, 1)
    y = Tensor(builder.node("MatMul", builder.arranged(x, False).name, operand), shape)
    if bias is not None:
        y = builder.apply("Add", y, bias)
    return activate(builder, layer.activation, y)


def convolution(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    kernel, bias = _parameters(layer, "kernel")
    mask = getattr(layer, "_mask", None) if not hasattr(layer, "batchnorm") else None
    operand = weights.operand(builder, kernel, _quantizer(layer, "kernel"), _outputs_first, 0, mask)
    return activate(builder, layer.activation, _convolve(builder, layer, x, operand, bias, layer.groups))


def depthwise(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    kernel, bias = _parameters(layer, "depthwise_kernel" if hasattr(layer, "depthwise_kernel") else "kernel")
    operand = weights.operand(builder, kernel, _quantizer(layer, "depthwise"), _depthwise_layout, 0)
    return activate(builder, layer.activation, _convolve(builder, layer, x, operand, bias, kernel.shape[-2]))


def separable(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    kernel = weights.stored(layer, "depthwise_kernel")
    operand = weights.operand(builder, kernel, _quantizer(layer, "depthwise"), _depthwise_layout, 0)
    y = _convolve(builder, layer, x, operand, None, kernel.shape[-2])
    kernel, bias = _parameters(layer, "pointwise_kernel")
    operand = weights.operand(builder, kernel, _quantizer(layer, "pointwise"), _outputs_first, 0)
    y = builder.apply("Conv", y, operand, *_present(bias), kernel_shape=kernel.shape[:-2])
    return activate(builder, layer.activation, y)


def transposed(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    kernel, bias = _parameters(layer, "kernel")
    operand = weights.operand(builder, kernel, _quantizer(layer, "kernel"), _outputs_first, 1)
    reach = (np.array(layer.kernel_size) - 1) * layer.dilation_rate + 1
    surplus = (spatial_sizes(layer, x.shape) - 1) * layer.strides + reach - spatial_sizes(layer, shape)
    before = np.maximum(surplus, 0) // 2 * (layer.padding == "same")
    y = builder.apply(
        "ConvTranspose",
        channels_first(builder, layer, x),
        operand,
        *_present(bias),
        kernel_shape=layer.kernel_size,
        strides=layer.strides,
        dilations=layer.dilation_rate,
        pads=[*before, *np.maximum(surplus - before, 0)],
        output_padding=np.maximum(-surplus, 0).tolist(),
    )
    return activate(builder, layer.activation, y)


def batch_normalization(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    axis = _only_axis(layer, x)
    if axis not in (1, len(shape) - 1):
        raise UnsupportedError(f"it normalizes axis {axis}; the channels must be the first or the last axis")
    gamma, beta = (array(layer.gamma) if layer.scale else 1), (array(layer.beta) if layer.center else 0)
    parts = np.broadcast_arrays(gamma, beta, array(layer.moving_mean), array(layer.moving_variance))
    operands = [part.astype(np.float32) for part in parts]
    return builder.apply("BatchNormalization", builder.arranged(x, axis != 1), *operands, epsilon=float(layer.epsilon))


def quantized_batch_normalization(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The gain and the offset are worked out as QKeras does, in float32, since it may quantize the gain again."""

    def parameter(name: str, role: str) -> Any:
        return (_quantizer(layer, role) or keras.ops.convert_to_tensor)(getattr(layer, name))

    gain = 1 / keras.ops.sqrt(parameter("moving_variance", "variance") + layer.epsilon)
    gain = gain * parameter("gamma", "gamma") if layer.scale else gain
    gain = (_quantizer(layer, "inverse") or keras.ops.convert_to_tensor)(gain)
    offset = (parameter("beta", "beta") if layer.center else 0) - parameter("moving_mean", "mean") * gain
    along = (-1, *[1] * (len(shape) - 1 - _only_axis(layer, x)))
    return affine(builder, x, array(gain).reshape(along), array(offset).reshape(along))


def scale_shift(builder: Builder, layer: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    gain = weights.settled(layer.weight, _quantizer(layer, "weight"))
    offset = weights.settled(layer.bias, _quantizer(layer, "bias")) if layer.use_bias else 0
    return activate(builder, layer.activation, affine(builder, x, gain, offset))


def channels_first(builder: Builder, layer: Any, x: Tensor) -> Tensor:
    return builder.arranged(x, getattr(layer, "data_format", "channels_last") == "channels_last")


def spatial_sizes(layer: Any, shape: tuple[int, ...]) -> Array:
    return np.array(shape[1:-1] if getattr(layer, "data_format", "channels_last") == "channels_last" else shape[2:])


def pads(layer: Any, x: Tensor, reach: Any) -> list[int]:
    """ONNX's pads for a window that covers `reach` elements along each axis."""
    sizes, strides = spatial_sizes(layer, x.shape), np.array(layer.strides)
    if layer.padding == "causal":
        return [int(reach[0]) - 1, 0]
    total = np.maximum((-(-sizes // strides) - 1) * strides + reach - sizes, 0) * (layer.padding == "same")
    return [*(total // 2).tolist(), *(total - total // 2).tolist()]


def _convolve(builder: Builder, layer: Any, x: Tensor, kernel: Any, bias: Array | None, groups: int) -> Tensor:
    reach = (np.array(layer.kernel_size) - 1) * layer.dilation_rate + 1
    return builder.apply(
        "Conv",
        channels_first(builder, layer, x),
        kernel,
        *_present(bias),
        kernel_shape=layer.kernel_size,
        strides=layer.strides,
        dilations=layer.dilation_rate,
        pads=pads(layer, x, reach),
        group=groups,
    )


def _parameters(layer: Any, name: str) -> tuple[Any, Array | None]:
    """The kernel before its quantizer and the bias after its own, both with any batch norm of the layer folded in."""
    if hasattr(layer, "get_folded_weights"):
        kernel, bias = layer.get_folded_weights()
    else:
        kernel, bias = weights.stored(layer, name), (layer.bias if layer.use_bias else None)
    return kernel, None if bias is None else weights.settled(bias, _quantizer(layer, "bias"))


def _quantizer(layer: Any, role: str) -> Any:
    return getattr(layer, f"{role}_quantizer_internal", None)


def _present(bias: Array | None) -> list[Array]:
    return [] if bias is None else [bias]


def _outputs_first(kernel: Array) -> Array:
    return np.moveaxis(kernel, (-1, -2), (0, 1))


def _depthwise_layout(kernel: Array) -> Array:
    return _outputs_first(kernel.reshape(*kernel.shape[:-2], 1, -1))


def _only_axis(layer: Any, x: Tensor) -> int:
    return int(np.ravel(layer.axis)[0]) % len(x.shape)
