"""SavedModels and frozen graphs."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import qnn2rtl
from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.frontends import load
from qnn2rtl.options.importing import ImportOptions

SHAPE = (6, 6, 2)


@pytest.fixture
def images(random):
    return random.normal(size=(16, *SHAPE)).astype(np.float32)


@pytest.fixture(scope="module")
def cnn():
    keras.utils.set_random_seed(0)
    body = [layers.Conv2D(3, 3, strides=2, padding="same"), layers.BatchNormalization(), layers.ReLU()]
    return keras.Sequential([keras.Input(SHAPE), *body, layers.DepthwiseConv2D(2), layers.Flatten(), layers.Dense(3)])


def freeze(function, shape, path):
    concrete = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(shape, name="image"))
    path.write_bytes(convert_variables_to_constants_v2(concrete).graph.as_graph_def().SerializeToString())
    return path


def test_saved_model(cnn, images, tmp_path, outputs_of):
    cnn.export(tmp_path / "net", verbose=False)
    for path in (tmp_path / "net", tmp_path / "net" / "saved_model.pb"):
        exported = load(path)
        np.testing.assert_allclose(outputs_of(exported, images), cnn(images), rtol=1e-5, atol=1e-5)
    assert qnn2rtl.load(exported, calibration=images).predict(images).shape == (16, 3)


def test_names_of_a_signature(tmp_path, random, outputs_of):
    module = tf.Module()
    module.gain = tf.Variable([1.0, 2.0])
    specs = [tf.TensorSpec((None, 2), name=name) for name in ("b", "a")]
    function = tf.function(lambda b, a: {"sum": a + b, "gained": a * module.gain}, specs, autograph=False)
    tf.saved_model.save(module, str(tmp_path / "net"), {"predict": function})
    exported = load(tmp_path / "net")
    assert [value.name for value in (*exported.graph.input, *exported.graph.output)] == ["a", "b", "gained", "sum"]
    a, b = random.normal(size=(2, 4, 2)).astype(np.float32)
    np.testing.assert_array_equal(outputs_of(exported, [a, b]), np.hstack([a * [1, 2], a + b]))


@pytest.mark.parametrize("batch", [None, 3])
def test_frozen_graph(batch, cnn, images, tmp_path, outputs_of):
    exported = load(freeze(lambda image: cnn(image), (batch, *SHAPE), tmp_path / "net.PB"))
    np.testing.assert_allclose(outputs_of(exported, images), cnn(images), rtol=1e-5, atol=1e-5)


def test_open_shape(images, tmp_path, outputs_of):
    path = freeze(lambda image: tf.nn.max_pool2d(image, 2, 2, "SAME"), (None, None, None, 2), tmp_path / "net.pb")
    with pytest.raises(OptionError, match="input 'image' has the open shape"):
        load(path)
    exported = load(path, ImportOptions(input_shape="image:1,6,6,2"))
    np.testing.assert_array_equal(
        outputs_of(exported, images), images.reshape(16, 3, 2, 3, 2, 2).max((2, 4)).reshape(16, -1)
    )


def test_fake_quantization_compiles_without_calibration(images, random, tmp_path):
    kernel = random.normal(size=(3, 3, 2, 3)).astype(np.float32)
    fake = tf.quantization

    def network(image):
        x = fake.fake_quant_with_min_max_args(image, -2.1, 3.3, num_bits=6)
        reach = np.abs(kernel).max((0, 1, 2))
        weights = fake.fake_quant_with_min_max_vars_per_channel(kernel, -reach, reach, 4, narrow_range=True)
        return fake.fake_quant_with_min_max_vars(tf.nn.relu(tf.nn.conv2d(x, weights, 1, "SAME")), 0.0, 7.0, 5)

    model = qnn2rtl.load(freeze(network, (None, *SHAPE), tmp_path / "net.pb"))
    np.testing.assert_array_equal(np.rint(model.predict(images) * 31 / 7), np.rint(network(images) * 31 / 7))


def test_damaged_files(tmp_path):
    (tmp_path / "net.pb").write_bytes(b"not a graph")
    (tmp_path / "empty.pb").touch()
    for path in (tmp_path / "net.pb", tmp_path):
        with pytest.raises(ModelError, match="it is not a whole SavedModel or frozen graph"):
            load(path)
    with pytest.raises(ModelError, match="no inputs or no outputs"):
        load(tmp_path / "empty.pb")
