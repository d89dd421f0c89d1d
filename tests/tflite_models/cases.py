"""One small model for each TFLite operator and option. Each function takes a Net and builds on it."""

import numpy as np

SAME, VALID = 0, 1
RELU, RELU1, RELU6 = 1, 2, 3
ALL, SIGNED, INTEGER = ("int8", "uint8", "float32"), ("int8", "float32"), ("int8", "uint8")
CASES = {}


def case(name, build, types=ALL):
    CASES.update({f"{name}-{dtype}": (dtype, build) for dtype in types})


def window(padding=SAME, stride=(1, 1), activation=0, **more):
    return {
        "padding": padding,
        "strideH": stride[0],
        "strideW": stride[1],
        "fusedActivationFunction": activation,
        **more,
    }


def conv(n, x=None, inputs=4, scale=0.1, **options):
    x = n.input(7, 6, 4) if x is None else x
    return n.op("CONV_2D", [x, *n.weights(x, (6, 3, 2, inputs))], ("Conv2D", window(**options)), scale=scale)


def depthwise(n):
    x, options = n.input(7, 6, 3), window(stride=(2, 1), depthMultiplier=2, dilationWFactor=2)
    n.op("DEPTHWISE_CONV_2D", [x, *n.weights(x, (1, 3, 3, 6), axis=3)], ("DepthwiseConv2D", options))


def detour(n):
    """How TensorFlow spells a dilated convolution."""
    x = n.keeping("SPACE_TO_BATCH_ND", n.input(7, 6, 4), [2, 3], [[2, 3], [1, 2]])
    n.keeping("BATCH_TO_SPACE_ND", conv(n, x, padding=VALID), [2, 3], [[0, 1], [0, 0]])


def detour_along_one_axis(n):
    x = n.keeping("EXPAND_DIMS", n.keeping("SPACE_TO_BATCH_ND", n.input(10, 4), [4], [[8, 2]]), 1)
    y = n.op("CONV_2D", [x, *n.weights(x, (6, 1, 3, 4))], ("Conv2D", window(VALID)), scale=0.1)
    n.keeping("BATCH_TO_SPACE_ND", n.keeping("RESHAPE", y, [4, 3, 6]), [4], [[0, 2]])


def transposed(n, size, **options):
    x = n.input(3, 4, 2)
    weights, bias = n.weights(x, (3, 3, 3, 2))
    n.op("TRANSPOSE_CONV", [n.ints([1, *size, 3]), weights, x, bias], ("TransposeConv", window(**options)))


def dense(n, shape=(2, 3, 4), inputs=24, per_channel=False, scale=0.1, bias=2000, **options):
    x = n.input(*shape)
    weights = n.weights(x, (9, inputs), per_channel=per_channel, bias=bias)
    return n.op("FULLY_CONNECTED", [x, *weights], ("FullyConnected", options), scale=scale)


def rows(n):
    """How converters spell a dense layer on each row of a sample."""
    n.keeping("RESHAPE", dense(n, inputs=4), [1, 2, 3, 9])


def wide(n):
    """Sums beyond 2**24, of which the bias takes most away again."""
    x = n.input(1, 1, 1500, scale=0.5, zero=-128)
    weights = n.tensor((4, 1, 1, 1500), 0.5, 0, data=n.rng.integers(120, 128, (4, 1, 1, 1500)))
    bias = n.tensor([4], 0.25, 0, np.int32, [-23_600_001] * 4)
    n.op("CONV_2D", [x, weights, bias], ("Conv2D", window()), scale=1500.0)


def product(n):
    n.op(
        "BATCH_MATMUL",
        [n.input(3, 8), n.random(8, 5, scale=0.01, **({"zero": 0} if n.quantized else {}))],
        ("BatchMatMul", {}),
    )


def binary(n, kind, other, activation=0, swap=False):
    operands = [n.input(8, 8, 4), other(n)][:: -1 if swap else 1]
    n.op(kind, operands, (kind.title(), {"fusedActivationFunction": activation}), scale=n.rng.uniform(0.04, 0.1))


def tied_add(n):
    """Every other sum is a tie, which goes away from zero."""
    n.op("ADD", [n.input(64, scale=0.25), n.input(64, scale=0.25)], ("Add", {}), scale=0.5)


def pool(n, kind, size, **options):
    options = window(filterHeight=size[0], filterWidth=size[1], **options)
    n.keeping(kind, n.input(7, 6, 4), options=("Pool2D", options))


def reduction(n, kind, axes, keep, scale):
    x = n.input(5, 3, 8, zero=3 + 128 * (n.dtype.kind == "u"))
    n.op(kind, [x, n.ints(axes)], ("Reducer", {"keepDims": keep}), scale=scale)


def joined(n, kind, options, same=True):
    x = n.input(3, 4, 2)
    n.op(kind, [x, n.input(3, 4, 2, **(n.rule(x) if same else {}))], options, **n.rule(x))


def flatten(n):
    """Keras's Flatten under an open batch size."""
    x = n.input(3, 4, 2)
    shape = n.op("SHAPE", [x], ("Shape", {"outType": 2}), dtype=np.int32)
    ends = map(n.ints, ([0], [1], [1]))
    batch = n.op("STRIDED_SLICE", [shape, *ends], ("StridedSlice", {"shrinkAxisMask": 1}), dtype=np.int32)
    rest = n.op("GATHER", [shape, n.ints([1, 2, 3])], ("Gather", {}), dtype=np.int32)
    count = n.op("REDUCE_PROD", [rest, n.ints([0])], ("Reducer", {}), dtype=np.int32)
    sizes = n.op("PACK", [batch, count], ("Pack", {"valuesCount": 2}), dtype=np.int32)
    n.op("RESHAPE", [x, sizes], **n.rule(x))


def float_ends(n, zero):
    x = n.op("QUANTIZE", [n.input(7, 6, 4, dtype="float32")], zero=zero)
    n.op("DEQUANTIZE", [conv(n, x)], dtype="float32")


def residual(n):
    x = conv(n, activation=RELU)
    total = n.op("ADD", [x, conv(n, x, 6, scale=0.3)], ("Add", {"fusedActivationFunction": RELU}), scale=0.2)
    n.graph.outputs = [n.op("MEAN", [total, n.ints([1, 2])], ("Reducer", {})), x]


def split(n):
    x = n.input(4, 6)
    n.op("SPLIT", [n.ints(2), x], ("Split", {"numSplits": 3}), 3, **n.rule(x))


def fill(n):
    x = n.input(3, 4, 2)
    n.op("PADV2", [x, n.ints([[0, 0], [1, 0], [0, 2], [0, 0]]), n.random(1, **n.rule(x))], **n.rule(x))


def limit(n, kind):
    x = n.input(16, 4)
    n.op(kind, [x, n.random(4, **n.rule(x))], **n.rule(x))


def moving(kind, *constants, table=None, count=1, shape=(4, 6, 8), **options):
    return lambda n: n.keeping(kind, n.input(*shape), *constants, options=table and (table, options), count=count)


def squashing(kind, scale, centre):
    return lambda n: n.op(kind, [n.input(256)], scale=scale, zero=centre + 128 * (n.dtype.kind == "u"))


case("conv", conv)
case("conv_strided_relu6", lambda n: conv(n, stride=(2, 3), activation=RELU6))
case("conv_dilated_valid", lambda n: conv(n, padding=VALID, dilationHFactor=2, activation=RELU1))
case("conv_grouped", lambda n: conv(n, inputs=2, activation=RELU), SIGNED)
case("conv_wide", wide, ["int8"])
case("dilated_by_batches", detour)
case("dilated_by_batches_along_one_axis", detour_along_one_axis)
case("depthwise", depthwise)
case("transposed_same", lambda n: transposed(n, (6, 8), stride=(2, 2), activation=RELU))
case("transposed_valid", lambda n: transposed(n, (8, 6), stride=(2, 1), padding=VALID))
case("dense", dense)
case("dense_per_channel", lambda n: dense(n, per_channel=True, fusedActivationFunction=RELU), ["int8"])
case("dense_large_bias", lambda n: dense(n, scale=2000.0, bias=2**30), ["int8"])
case("dense_last_axis", lambda n: dense(n, inputs=4, keepNumDims=True))
case("dense_rows", rows)
case("matrix_product", product, SIGNED)
for kind in ("ADD", "SUB", "MUL"):
    case(f"{kind}", lambda n, kind=kind: binary(n, kind, lambda n: n.input(8, 8, 4)))
    case(f"{kind}_broadcast", lambda n, kind=kind: binary(n, kind, lambda n: n.input(1, 1, 4), RELU, swap=True))
    case(f"{kind}_constant", lambda n, kind=kind: binary(n, kind, lambda n: n.random(4), RELU6, swap=kind == "SUB"))
case("add_ties", tied_add, INTEGER)
for kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
    case(f"{kind}_same", lambda n, kind=kind: pool(n, kind, (3, 2), stride=(2, 1)))
    case(f"{kind}_relu", lambda n, kind=kind: pool(n, kind, (2, 2), stride=(2, 2), padding=VALID, activation=RELU))
case("mean", lambda n: reduction(n, "MEAN", [1, 2], False, 0.01))
case("mean_kept", lambda n: reduction(n, "MEAN", [2, 1], True, 0.01))
case("mean_last", lambda n: reduction(n, "MEAN", [-1], True, 0.02))
case("mean_same_scale", moving("MEAN", [1, 2], table="Reducer"))
case("sum", lambda n: reduction(n, "SUM", [1], False, 0.1))
case("sum_same_scale", moving("SUM", [2], table="Reducer"))
case("reduce_max", moving("REDUCE_MAX", [1, 2], table="Reducer"))
case("reduce_min", moving("REDUCE_MIN", [1], table="Reducer", keepDims=True))
case("arg_max", lambda n: n.op("ARG_MAX", [n.input(40), n.ints(1)], ("ArgMax", {"outputType": 4}), dtype=np.int64))
for kind in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"):
    case(kind, lambda n, kind=kind: n.op(kind, [n.input(256)]))
for kind in ("ELU", "EXP", "ABS"):
    case(kind, lambda n, kind=kind: n.op(kind, [n.input(256)]), SIGNED)
# 0.05 / 0.04 is 1.25 in float32 and a little more in float64, which decides every fourth code.
for kind in ("RELU_N1_TO_1", "QUANTIZE", "ABS"):
    case(f"{kind}_near_ties", lambda n, kind=kind: n.op(kind, [n.input(256, scale=0.05)], scale=0.04), ["int8"])
case("gelu", lambda n: n.op("GELU", [n.input(256)], ("Gelu", {})))
case("gelu_by_tanh", lambda n: n.op("GELU", [n.input(256)], ("Gelu", {"approximate": True})))
case("logistic", squashing("LOGISTIC", 1 / 256, -128))
case("tanh", squashing("TANH", 1 / 128, 0))
case("leaky_relu", lambda n: n.op("LEAKY_RELU", [n.input(256)], ("LeakyRelu", {"alpha": 0.3})))
case("prelu", lambda n: n.op("PRELU", [n.input(8, 8, 4), n.random(1, 1, 4, scale=0.004)]))
case("maximum_constant", lambda n: limit(n, "MAXIMUM"))
case("minimum_constant", lambda n: limit(n, "MINIMUM"))
case("maximum", lambda n: joined(n, "MAXIMUM", None))
case("requantize", lambda n: n.op("QUANTIZE", [n.input(256)], dtype="int8"), INTEGER)
for zero in (-128, 0, 37):
    case(f"float_ends_{zero}", lambda n, zero=zero: float_ends(n, zero), ["int8"])
case("residual", residual)
case("concatenation", lambda n: joined(n, "CONCATENATION", ("Concatenation", {"axis": -1})))
case("concatenation_rescaled", lambda n: joined(n, "CONCATENATION", ("Concatenation", {"axis": 1}), False), ["uint8"])
case("pack", lambda n: joined(n, "PACK", ("Pack", {"valuesCount": 2, "axis": 2})))
case("pack_first", lambda n: joined(n, "PACK", ("Pack", {"valuesCount": 2, "axis": 0})))
case("unpack", moving("UNPACK", table="Unpack", count=4, num=4, axis=1))
case("flatten", flatten)
case("reshape", moving("RESHAPE", [-1, 12, 16]))
case("squeeze", moving("SQUEEZE", table="Squeeze", shape=(1, 5, 1), squeezeDims=[-3]))
case("expand_dims", moving("EXPAND_DIMS", 2))
case("transpose", moving("TRANSPOSE", [0, 3, 1, 2]))
case("split", split)
case("split_v", moving("SPLIT_V", [1, -1, 2], 2, table="SplitV", count=3, numSplits=3))
case("slice", moving("SLICE", [0, 1, 2, 0], [1, 2, -1, 5]))
ends = [0, 3, 1, -2], [0, 0, 6, 0], [1, -1, 2, 1]
case("strided_slice", moving("STRIDED_SLICE", *ends, table="StridedSlice", endMask=3, shrinkAxisMask=8))
ends = [0, 0, 1], [0, 0, 5], [1, 1, 1]
case("strided_ellipsis", moving("STRIDED_SLICE", *ends, table="StridedSlice", ellipsisMask=1, newAxisMask=2))
case("gather", moving("GATHER", [5, 0, 0], table="Gather", axis=2))
case("tile", moving("TILE", [1, 2, 1, 3]))
pads = [[0, 0], [1, 2], [2, 0], [0, 1]]
case("pad", moving("PAD", pads))
case("pad_value", fill)
case("pad_reflect", moving("MIRROR_PAD", pads, table="MirrorPad", mode=0))
case("pad_symmetric", moving("MIRROR_PAD", pads, table="MirrorPad", mode=1))
case("depth_to_space", moving("DEPTH_TO_SPACE", table="DepthToSpace", blockSize=2))
case("space_to_depth", moving("SPACE_TO_DEPTH", table="SpaceToDepth", blockSize=2))
for option in ("alignCorners", "halfPixelCenters"):
    case(option, moving("RESIZE_NEAREST_NEIGHBOR", [7, 12], table="ResizeNearestNeighbor", **{option: True}))
