"""Reads a Keras 2 or 3 model from .h5, .keras, or JSON with a file of weights."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import h5py
import keras
from keras.src.legacy.saving import legacy_h5_format as legacy
from qkeras.utils import _add_supported_quantized_objects

from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.files import PathLike
from qnn2rtl.frontends.keras import config as configs
from qnn2rtl.frontends.keras.activations import FUNCTIONS, keras2_hard_sigmoid
from qnn2rtl.frontends.keras.layers import LAYERS
from qnn2rtl.frontends.refusals import quiet, refusing

WEIGHTS_BESIDE = ("{}_weights.h5", "{}.weights.h5", "{}.h5", "{}_weights.hdf5", "{}.hdf5")
PRUNING_STATE = ("mask", "threshold", "pruning_step")


def read(path: Path, weights: PathLike | None) -> Any:
    with refusing("it is damaged or not a Keras model", "save it again with model.save"):
        config, version, has_weights = _description(path)
        if config["class_name"] not in configs.MODELS:
            raise ModelError(
                f"it is the subclass {config['class_name']}, whose code is not in the file; export a SavedModel"
            )
        config = configs.modernized(config, is_keras2=not version.startswith("3"))
        configs.check_contents(config, _exportable_names())
    weights = Path(weights or (path if has_weights else _weights_beside(path)))
    if not weights.is_file():
        raise OptionError(f"there is no file of weights {weights}; check --weights")
    with quiet():
        model = _build(config)
        with refusing(f"the weights in {weights.name} cannot be loaded", "give the weights that were saved from it"):
            _load_weights(model, weights)
    return model


def _description(path: Path) -> tuple[configs.Config, str, bool]:
    """The model's config, the version of Keras that wrote it, and whether the file has weights too."""
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            if "model_config" not in file.attrs:
                raise ModelError("it holds only weights; name the model's JSON file, and give this one as --weights")
            return json.loads(file.attrs["model_config"]), str(file.attrs.get("keras_version", "2")), True
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            version = json.loads(archive.read("metadata.json"))["keras_version"]
            return json.loads(archive.read("config.json")), version, True
    config = json.loads(path.read_bytes())
    return config, config.get("keras_version", "3"), False


def _weights_beside(path: Path) -> Path:
    found = [weights for name in WEIGHTS_BESIDE if (weights := path.with_name(name.format(path.stem))).is_file()]
    if len(found) != 1:
        cause = f"{' and '.join(weights.name for weights in found)} are both" if found else "no weights are"
        raise OptionError(f"{cause} beside it; name the file with --weights")
    return found[0]


def _custom_objects() -> dict[str, Any]:
    objects = {"keras2_hard_sigmoid": keras2_hard_sigmoid}
    _add_supported_quantized_objects(objects)
    return objects


def _exportable_names() -> set[str]:
    """Quantizers that cannot be exported are among these: the exporter has more to say about them."""
    return {*LAYERS, *_custom_objects(), *(name.partition(".")[2] for name in FUNCTIONS)}


def _build(config: configs.Config) -> Any:
    kind = keras.Sequential if config["class_name"] == "Sequential" else keras.Model
    with (
        refusing("Keras cannot build it", "load it in Keras 3 and save it again"),
        keras.saving.custom_object_scope(_custom_objects()),
    ):
        model = kind.from_config(config["config"])
        if not model.built and config.get("build_config"):
            model.build_from_config(config["build_config"])
    return model


def _load_weights(model: Any, path: Path) -> None:
    if not h5py.is_hdf5(path):
        with zipfile.ZipFile(path) as archive, archive.open("model.weights.h5") as stream:
            _load_by_structure(model, stream)
        return
    with h5py.File(path) as file:
        group = legacy.safe_get_h5_group(file, "model_weights") if "model_weights" in file else file
        if "layer_names" in group.attrs:
            _load_in_order(model, group)
            return
    _load_by_structure(model, path)


def _load_by_structure(model: Any, source: Any) -> None:
    """Keras takes its newer format only from a file with the right suffix."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "model.weights.h5"
        copy.write_bytes(source.read_bytes() if isinstance(source, Path) else source.read())
        model.load_weights(copy)


def _load_in_order(model: Any, group: Any) -> None:
    """The older format. Keras's own reader cannot skip what a pruning wrapper adds."""
    stored = []
    for name in legacy.load_attributes_from_hdf5_group(group, "layer_names"):
        part = legacy.safe_get_h5_group(group, name)
        names = legacy.load_attributes_from_hdf5_group(part, "weight_names")
        if names:
            stored.append(_without_pruning(names, legacy.load_subset_weights_from_hdf5_group(part)))
    stored = [values for values in stored if values]
    layers = [layer for layer in model.layers if layer.weights]
    if len(layers) != len(stored):
        raise ValueError(f"it has weights for {len(stored)} layers, and the model has {len(layers)}")
    for layer, values in zip(layers, stored, strict=True):
        variables = layer.trainable_weights + layer.non_trainable_weights
        if [tuple(variable.shape) for variable in variables] != [value.shape for value in values]:
            raise ValueError(f"those for layer {layer.name!r} are of other shapes")
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
        if hasattr(layer, "finalize_state"):  # Normalization keeps copies of its weights.
            layer.finalize_state()


def _without_pruning(names: list[str], values: list[Any]) -> list[Any]:
    """A layer's weights with each pruning mask applied to the next kernel of its shape, as the wrapper would."""
    roles = [name.rpartition("/")[2].partition(":")[0] for name in names]
    if "pruning_step" not in roles:
        return values
    kernels = [index for index, role in enumerate(roles) if role.endswith("kernel")]
    for mask in (value for role, value in zip(roles, values, strict=True) if role == "mask"):
        index = next(index for index in kernels if values[index].shape == mask.shape)
        kernels.remove(index)
        values[index] = values[index] * mask
    return [value for role, value in zip(roles, values, strict=True) if role not in PRUNING_STATE]
