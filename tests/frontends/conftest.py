import numpy as np
import onnx.parser
import pytest

from qnn2rtl.frontends import execution


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def outputs_of():
    """Runs a QONNX model, and gives its outputs side by side with a row a sample."""

    def run(model, inputs):
        return np.hstack([y.reshape(len(y), -1) for y in execution.run(model, inputs).values()])

    return run


@pytest.fixture
def parse():
    """Makes a model from ONNX's text form, with `qonnx.` and `last.` for qonnx's two domains."""

    def model(text, opset=13):
        text = text.replace("qonnx.", "qonnx.custom_op.general.").replace("last.", "qonnx.custom_op.channels_last.")
        return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> {text}')

    return model
