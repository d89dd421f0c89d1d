"""The table of Keras layers, and the export of those without a kernel."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from qnn2rtl.frontends.keras import weighted_layers as weighted
from qnn2rtl.frontends.keras.activations import activate, affine, softmax
from qnn2rtl.frontends.keras.builder import Builder, Tensor, UnsupportedError, integers
from qnn2rtl.frontends.keras.quantizers import array, quantize
from qnn2rtl.frontends.keras.weighted_layers import channels_first, pads, spatial_sizes

Shape = tuple[int, ...]
# From the layer, its input or list of inputs, and the shape of its result.
Handler = Callable[[Builder, Any, Any, Shape], Tensor]


def _pool(operator: str, builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    window = {"kernel_shape": layer.pool_size, "strides": layer.strides, "pads": pads(layer, x, layer.pool_size)}
    y = builder.apply(operator, channels_first(builder, layer, x), **window)
    return _after_pool(builder, layer, y, math.prod(layer.pool_size))


def _global_pool(operator: str, builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    y = builder.apply(operator, channels_first(builder, layer, x))
    if not layer.keepdims:
        y = Tensor(builder.node("Flatten", y.name), shape)
    return _after_pool(builder, layer, y, int(spatial_sizes(layer, x.shape).prod()))


def _after_pool(builder: Builder, layer: Any, y: Tensor, area: int) -> Tensor:
    """QKeras multiplies a window's sum by its quantized 1 / area."""
    if getattr(layer, "average_quantizer", None):
        y = affine(builder, y, area * quantize(layer.average_quantizer_internal, 1 / area))
    return activate(builder, getattr(layer, "activation", None), y)


def _alike(builder: Builder, operands: list[Any], shape: Shape) -> list[Any]:
    """The tensors in one layout and at the result's rank, which Keras reaches by adding axes after the batch."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    moved = any(x.moved for x in tensors)
    return [
        builder.arranged(x if len(x.shape) == len(shape) else _widened(builder, x, len(shape)), moved)
        if isinstance(x, Tensor)
        else x
        for x in operands
    ]


def _widened(builder: Builder, x: Tensor, rank: int) -> Tensor:
    return builder.reshaped(x, (1,) * (rank - len(x.shape)) + x.shape)


def _merge(operator: str, builder: Builder, layer: Any, operands: list[Any], shape: Shape) -> Tensor:
    operands = _alike(builder, operands, shape)
    like = next(x for x in operands if isinstance(x, Tensor))
    names: list[Any] = [x.name if isinstance(x, Tensor) else like.aligned(array(x)) for x in operands]
    return replace(like, name=functools.reduce(lambda left, right: builder.node(operator, left, right), names))


def _average(builder: Builder, layer: Any, operands: list[Tensor], shape: Shape) -> Tensor:
    return builder.apply("Div", _merge("Add", builder, layer, operands, shape), len(operands))


def _concatenate(builder: Builder, layer: Any, operands: list[Tensor], shape: Shape) -> Tensor:
    first, *others = _alike(builder, operands, shape)
    return builder.apply("Concat", first, *(x.name for x in others), axis=first.axis(layer.axis))


def _flatten(builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    name = builder.arranged(x, False).name
    if layer.data_format == "channels_first" and len(x.shape) > 2:
        name = builder.node("Transpose", name, role="Transpose", perm=[0, *range(2, len(x.shape)), 1])
    return Tensor(builder.node("Flatten", name), shape)


def _zero_padding(builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    ends = np.vstack([np.zeros((2, 2)), np.reshape(layer.padding, (-1, 2))])
    return builder.apply("Pad", channels_first(builder, layer, x), integers(ends.T.ravel()))


def _cropping(builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    starts = np.reshape(layer.cropping, (-1, 2))[:, 0]
    bounds = (starts, starts + spatial_sizes(layer, shape), range(2, len(shape)))
    return builder.apply("Slice", channels_first(builder, layer, x), *map(integers, bounds))


def _upsampling(builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    if getattr(layer, "interpolation", "nearest") != "nearest":
        raise UnsupportedError(f"its interpolation is {layer.interpolation!r}; it must be 'nearest'")
    settings = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return builder.apply("Resize", channels_first(builder, layer, x), "", [1, 1, *np.ravel(layer.size)], **settings)


def _relu(builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    if layer.threshold:
        raise UnsupportedError(f"its threshold is {layer.threshold}; it must be 0")
    slope = float(layer.negative_slope)
    y = builder.apply("LeakyRelu", x, alpha=slope) if slope else builder.apply("Relu", x)
    return y if layer.max_value is None else builder.apply("Clip", y, "", layer.max_value)


def _normalization(builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    deviation = np.maximum(np.sqrt(array(layer.variance)), keras.config.epsilon())
    if layer.invert:
        return affine(builder, x, deviation, layer.mean)
    return builder.apply("Div", affine(builder, x, 1, -array(layer.mean)), x.aligned(deviation))


def _in_all_ranks(name: str, handler: Handler) -> dict[str, Handler]:
    return {name.format(f"{rank}D"): handler for rank in (1, 2, 3)}


def _named(names: str, handler: Handler) -> dict[str, Handler]:
    return dict.fromkeys(names.split(), handler)


def _unchanged(builder: Builder, layer: Any, x: Tensor, shape: Shape) -> Tensor:
    return x


LAYERS: dict[str, Handler] = {
    **_named("Dense QDense QDenseBatchnorm", weighted.dense),
    **_in_all_ranks("Conv{}", weighted.convolution),
    **_named("QConv1D QConv2D QConv2DBatchnorm", weighted.convolution),
    **_named("DepthwiseConv1D DepthwiseConv2D QDepthwiseConv2D QDepthwiseConv2DBatchnorm", weighted.depthwise),
    **_named("SeparableConv1D SeparableConv2D QSeparableConv1D QSeparableConv2D", weighted.separable),
    **_in_all_ranks("Conv{}Transpose", weighted.transposed),
    **_named("QConv1DTranspose QConv2DTranspose", weighted.transposed),
    "BatchNormalization": weighted.batch_normalization,
    "QBatchNormalization": weighted.quantized_batch_normalization,
    "QScaleShift": weighted.scale_shift,
    "Normalization": _normalization,
    "Rescaling": lambda builder, layer, x, shape: affine(builder, x, np.array(layer.scale), np.array(layer.offset)),
    **_named("Activation QActivation", lambda builder, layer, x, shape: activate(builder, layer.activation, x)),
    "QAdaptiveActivation": lambda builder, layer, x, shape: activate(builder, layer.quantizer, x),
    "ReLU": _relu,
    "LeakyReLU": lambda builder, layer, x, shape: builder.apply("LeakyRelu", x, alpha=float(layer.negative_slope)),
    "PReLU": lambda builder, layer, x, shape: builder.apply("PRelu", x, x.aligned(array(layer.alpha))),
    "ELU": lambda builder, layer, x, shape: builder.apply("Elu", x, alpha=float(layer.alpha)),
    "Softmax": lambda builder, layer, x, shape: softmax(builder, x, layer.axis),
    **_in_all_ranks("MaxPooling{}", functools.partial(_pool, "MaxPool")),
    **_in_all_ranks("AveragePooling{}", functools.partial(_pool, "AveragePool")),
    "QAveragePooling2D": functools.partial(_pool, "AveragePool"),
    **_in_all_ranks("GlobalMaxPooling{}", functools.partial(_global_pool, "GlobalMaxPool")),
    **_in_all_ranks("GlobalAveragePooling{}", functools.partial(_global_pool, "GlobalAveragePool")),
    "QGlobalAveragePooling2D": functools.partial(_global_pool, "GlobalAveragePool"),
    "Add": functools.partial(_merge, "Add"),
    "Subtract": functools.partial(_merge, "Sub"),
    "Multiply": functools.partial(_merge, "Mul"),
    **_named("TrueDivide Divide", functools.partial(_merge, "Div")),
    "Maximum": functools.partial(_merge, "Max"),
    "Minimum": functools.partial(_merge, "Min"),
    "Average": _average,
    "Concatenate": _concatenate,
    "Flatten": _flatten,
    "Reshape": lambda builder, layer, x, shape: builder.reshaped(x, shape),
    "Permute": lambda builder, layer, x, shape: Tensor(
        builder.node("Transpose", x.name, perm=[x.axis(axis) for axis in (0, *layer.dims)]), shape
    ),
    **_in_all_ranks("ZeroPadding{}", _zero_padding),
    **_in_all_ranks("Cropping{}", _cropping),
    **_in_all_ranks("UpSampling{}", _upsampling),
    **_in_all_ranks("SpatialDropout{}", _unchanged),
    **_named("Identity Dropout AlphaDropout GaussianDropout GaussianNoise ActivityRegularization", _unchanged),
    **_named("RandomFlip RandomRotation RandomTranslation RandomZoom RandomContrast RandomBrightness", _unchanged),
}
