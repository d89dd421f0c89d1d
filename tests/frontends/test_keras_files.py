"""Keras 2 and 3 files of every kind. keras2/make.py wrote the older ones, with Keras 2's own outputs."""

import json
import shutil
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
import qkeras
from keras import layers

from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.frontends import load
from qnn2rtl.options.importing import ImportOptions

KERAS2 = Path(__file__).parent / "keras2"


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    x = keras.Input((4,))
    inner = keras.Sequential(
        [keras.Input((4,)), qkeras.QDense(4, kernel_quantizer="ternary"), layers.BatchNormalization()]
    )
    y = qkeras.QActivation("quantized_relu(4,1)")(inner(x) + x)
    y = qkeras.QActivation("binary_tanh")(layers.Normalization(mean=0.5, variance=2)(y))
    return keras.Model(x, layers.Dense(2, activation="hard_sigmoid")(y))


@pytest.mark.parametrize(
    "name", ["nested.h5", "nested.keras", "nested_layers.json", "arithmetic.h5", "quantized.h5", "pruned.h5"]
)
def test_keras_2(name, outputs_of):
    stored = np.load(KERAS2 / "outputs.npz")
    options = ImportOptions(weights=KERAS2 / "nested.h5" if name.endswith(".json") else None)
    got = outputs_of(load(KERAS2 / name, options), stored["x"])
    np.testing.assert_allclose(got, stored[Path(name).stem.removesuffix("_layers")], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("suffix", [".keras", ".h5", ".json"])
def test_keras_3(suffix, model, tmp_path, random, outputs_of):
    path = tmp_path / f"net{suffix}"
    if suffix == ".json":
        path.write_text(model.to_json(), encoding="utf-8-sig")
        model.save_weights(tmp_path / "net.weights.h5")
    else:
        model.save(path)
    x = random.normal(size=(8, 4)).astype(np.float32)
    got = outputs_of(load(path.rename(path.with_suffix(suffix.upper()))), x)
    np.testing.assert_allclose(got, model(x), rtol=1e-5)


def test_weights_must_be_found_and_fit(model, tmp_path):
    path = tmp_path / "net.json"
    path.write_text(model.to_json())
    with pytest.raises(OptionError, match="no weights are beside it; name the file with --weights"):
        load(path)
    with pytest.raises(ModelError, match=r"the weights in pruned\.h5 cannot be loaded"):
        load(path, ImportOptions(weights=KERAS2 / "pruned.h5"))
    model.save_weights(tmp_path / "net.weights.h5")
    with pytest.raises(ModelError, match="it holds only weights"):
        load(tmp_path / "net.weights.h5")
    shutil.copy(tmp_path / "net.weights.h5", tmp_path / "net_weights.h5")
    with pytest.raises(OptionError, match="are both beside it"):
        load(path)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_lambda_is_refused(suffix, tmp_path):
    keras.Sequential([keras.Input((4,)), layers.Lambda(lambda x: x * 2, name="twice")]).save(tmp_path / f"net{suffix}")
    with pytest.raises(ModelError, match="layer 'twice' is a Lambda, which holds code that is never run"):
        load(tmp_path / f"net{suffix}")


def test_no_module_is_imported(model, tmp_path, monkeypatch):
    (tmp_path / "own_layers.py").write_text("open(__file__ + '.imported', 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    config = json.loads(model.to_json())
    config["config"]["layers"][-1]["module"] = "own_layers"
    (tmp_path / "net.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match="needs Dense from own_layers, which is never imported"):
        load(tmp_path / "net.json")
    assert not (tmp_path / "own_layers.py.imported").exists()


def test_only_known_functions_are_looked_up(model, tmp_path):
    config = json.loads(model.to_json())
    function = {"module": "keras.utils", "class_name": "function", "config": "get_file"}
    config["config"]["layers"][-1]["config"]["activation"] = function
    (tmp_path / "net.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match="needs get_file, which cannot be exported"):
        load(tmp_path / "net.json")


def test_training_functions_of_the_user_are_not_needed(tmp_path):
    dense = layers.Dense(2, kernel_initializer=lambda shape, dtype: np.ones(shape, "float32"))
    keras.Sequential([keras.Input((4,)), dense]).save(tmp_path / "net.keras")
    assert load(tmp_path / "net.keras").graph.node[0].op_type == "MatMul"


@pytest.mark.parametrize("name", ["nested.h5", "nested.keras", "nested_layers.json"])
def test_truncated_file(name, tmp_path):
    (tmp_path / name).write_bytes((KERAS2 / name).read_bytes()[:3000])
    with pytest.raises(ModelError, match=f"{name}: it is damaged or not a Keras model"):
        load(tmp_path / name)


def test_archive_without_weights(tmp_path):
    with zipfile.ZipFile(KERAS2 / "nested.keras") as source, zipfile.ZipFile(tmp_path / "net.keras", "w") as target:
        for name in ("config.json", "metadata.json"):
            target.writestr(name, source.read(name))
    with pytest.raises(ModelError, match=r"the weights in net\.keras cannot be loaded"):
        load(tmp_path / "net.keras")
