"""Writes small TFLite files by hand, and runs them with LiteRT's reference kernels."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


class Net:
    """A model under construction. Its tensors have random scales and zero points unless they are given.

    An odd seed gives round scales. Their ratios make near-ties, which show the precision that a kernel works in.
    """

    def __init__(self, dtype, seed=0):
        self.dtype, self.rng = np.dtype(dtype), np.random.default_rng(seed)
        self.decimals = 2 if seed % 2 else 9
        self.quantized = self.dtype.kind != "f"
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[], outputs=[])
        self.model = schema.ModelT(version=3, subgraphs=[self.graph], buffers=[schema.BufferT()], operatorCodes=[])

    def tensor(self, shape=(), scale=None, zero=None, dtype=None, data=None, axis=0):
        dtype = np.dtype(dtype or self.dtype)
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, dtype.name.upper()))
        tensor.name = f"t{len(self.graph.tensors)}"
        if dtype.kind != "f" and (dtype.itemsize == 1 or scale is not None):
            scales = np.ravel(round(self.rng.uniform(0.02, 0.08), self.decimals) if scale is None else scale).tolist()
            zero = int(self.rng.integers(-60, 60)) + 128 * (dtype.kind == "u") if zero is None else zero
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[zero] * len(scales), quantizedDimension=axis
            )
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(np.frombuffer(np.asarray(data, dtype).tobytes(), np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def rule(self, index):
        """The scale and zero point of a tensor, as keywords for another."""
        rule = self.graph.tensors[index].quantization
        return {"scale": rule.scale[0], "zero": rule.zeroPoint[0]} if rule else {}

    def input(self, *shape, **rule):
        self.graph.inputs.append(self.tensor((1, *shape), **rule))
        return self.graph.inputs[-1]

    def ints(self, values):
        return self.tensor(np.shape(values), dtype=np.int32, data=values)

    def random(self, *shape, **rule):
        data = self.rng.integers(-127, 128, shape) + 128 * (self.dtype.kind == "u")
        return self.tensor(shape, data=data if self.quantized else data / 128, **rule)

    def weights(self, x, shape, axis=0, per_channel=True, bias=2000):
        """Weights and a bias for the input `x`."""
        count, signed = shape[axis], self.dtype.kind == "i"
        if not self.quantized:
            return self.random(*shape), self.random(count)
        scales = self.rng.uniform(0.002, 0.01, count if signed and per_channel else 1).astype(np.float32)
        weights = self.random(*shape, scale=scales, zero=0 if signed else None, axis=axis)
        biases = self.rng.integers(-bias, bias, count)
        return weights, self.tensor([count], scales * self.rule(x)["scale"], 0, np.int32, biases)

    def op(self, kind, inputs, options=None, count=1, **rule):
        """Append an operator. `options` is the name of its table and a dict of its fields."""
        code = getattr(schema.BuiltinOperator, kind)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        outputs = [self.tensor(**rule) for _ in range(count)]
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, list(inputs), outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options[0]}Options")
            operator.builtinOptions = getattr(schema, f"{options[0]}OptionsT")(**options[1])
        self.graph.operators.append(operator)
        self.graph.outputs = outputs
        return outputs[0]

    def keeping(self, kind, x, *constants, options=None, count=1):
        """An operator whose result has the scale of `x`, with integer constants as its other inputs."""
        return self.op(kind, [x, *map(self.ints, constants)], options, count, **self.rule(x))

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def run_litert(path, samples, seed=0):
    """Random real inputs, and the real outputs that the reference kernels give for them."""
    runtime, rng = (
        Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF),
        np.random.default_rng(seed),
    )
    runtime.allocate_tensors()

    def real(tensor, codes):
        scale, zero = tensor["quantization"]
        return (codes.astype(float) - zero) * (scale or 1.0)

    sources, inputs, outputs = runtime.get_input_details(), [], []
    for _ in range(samples):
        for tensor in sources:
            floating = tensor["dtype"] == np.float32
            values = rng.normal(0, 2, tensor["shape"]) if floating else rng.integers(0, 256, tensor["shape"])
            runtime.set_tensor(tensor["index"], values.astype(tensor["dtype"]))
        inputs.append([real(tensor, runtime.get_tensor(tensor["index"])) for tensor in sources])
        runtime.invoke()
        outputs.append([real(tensor, runtime.get_tensor(tensor["index"])) for tensor in runtime.get_output_details()])
    return ([np.concatenate(arrays) for arrays in zip(*side, strict=True)] for side in (inputs, outputs))
