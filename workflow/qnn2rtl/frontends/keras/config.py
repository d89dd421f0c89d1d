"""Makes the stored description of a Keras 2 or 3 model safe for Keras 3 to build, with its meaning kept."""

from collections.abc import Container, Iterator
from typing import Any

from qnn2rtl.errors import ModelError

Config = dict[str, Any]

MODELS = ("Sequential", "Functional", "Model")
PRUNING = "PruneLowMagnitude"
CODE = ("Lambda", "__lambda__", "TorchModuleWrapper", "TFSMLayer", "JaxLayer", "FlaxLayer")
STRUCTURE = (
    *(*MODELS, "InputLayer", "DTypePolicy", "FloatDTypePolicy", "Policy"),
    *("__keras_tensor__", "__tuple__", "__numpy__", "__tensor__", "TensorShape"),
)
# These matter only to training, and may name the user's own functions.
TRAINING_ONLY = ("_initializer", "_regularizer", "_constraint")
# Keras 2 stored a `groups` of 1 for these, which Keras 3 does not take.
UNGROUPED = ("Depthwise", "Separable", "Transpose")
# The functions of keras.ops that export as the layers of the same names do.
OPERATIONS = ("Add", "Subtract", "Multiply", "TrueDivide", "Divide", "Maximum", "Minimum", "Concatenate")
OPERATIONS_MODULE = "keras.src.ops.numpy"
# What Keras 2 stores for + - * / between tensors, and Keras 3's operation for each.
ARITHMETIC = {
    "__operators__.add": "Add",
    "math.add": "Add",
    "math.subtract": "Subtract",
    "math.multiply": "Multiply",
    "math.truediv": "TrueDivide",
}


def check_contents(config: Config, known: Container[str]) -> None:
    """Refuse any class or function that is not `known`, before Keras can import or call it."""
    refusals: dict[str, str] = {}
    for kind, module, layer in _objects(config, ""):
        if kind in CODE:
            refusals.setdefault(layer, f"is a {kind}, which holds code that is never run")
        elif module and module.partition(".")[0] not in ("keras", "qkeras", "builtins"):
            refusals.setdefault(layer, f"needs {kind} from {module}, which is never imported")
        elif kind not in known and kind not in STRUCTURE:
            refusals.setdefault(layer, f"needs {kind}, which cannot be exported")
    if refusals:
        lines = [f"layer {layer!r} {cause}" for layer, cause in refusals.items()]
        raise ModelError("\n".join(lines) + "; use the layers that docs/models.md lists")


def _objects(config: Any, layer: str) -> Iterator[tuple[str, str | None, str]]:
    """Each class or function that the config names, with its module and the layer that it is in."""
    if isinstance(config, dict) and "class_name" in config:
        inner = config.get("config")
        layer = inner.get("name", layer) if isinstance(inner, dict) else layer
        yield str(inner if config["class_name"] == "function" else config["class_name"]), config.get("module"), layer
    if isinstance(config, list | dict):
        for item in config.values() if isinstance(config, dict) else config:
            yield from _objects(item, layer)


def modernized(stored: Config, is_keras2: bool) -> Config:
    model: Config = _by_plain_names(stored, is_keras2)
    _modernize(model, is_keras2)
    return model


def _by_plain_names(config: Any, is_keras2: bool) -> Any:
    """Keras 2's modules are not Keras 3's. Where there is no module, Keras finds a class by its bare name."""
    if isinstance(config, list):
        return [_by_plain_names(item, is_keras2) for item in config]
    if not isinstance(config, dict):
        return config
    if "class_name" in config and (is_keras2 or "module" not in config):
        if config["class_name"] == "function":
            return config["config"]
        config = {key: value for key, value in config.items() if key not in ("module", "registered_name")}
        config["class_name"] = config["class_name"].removeprefix("qkeras>")
    return {key: _by_plain_names(value, is_keras2) for key, value in config.items()}


def _modernize(model: Config, is_keras2: bool) -> None:
    model.pop("compile_config", None)
    if isinstance(model["config"], list):  # A Sequential model was a bare list up to Keras 2.2.
        model["config"] = {"layers": model["config"]}
    layers = model["config"]["layers"]
    for layer in layers:
        if layer["class_name"] == PRUNING:
            inner = layer["config"]["layer"]
            kept = {key: value for key, value in layer["config"].items() if key in ("name", "batch_input_shape")}
            layer.update(inner, config=inner["config"] | kept)
        if layer["class_name"] in MODELS:
            _modernize(layer, is_keras2)
        else:
            _modernize_layer(layer, is_keras2)
    if is_keras2 and "output_layers" in model["config"]:
        _renumber_calls(model["config"])
        for layer in layers:
            if layer["class_name"] == "TFOpLambda" and layer["config"]["function"] in ARITHMETIC:
                _to_operation(layer)


def _modernize_layer(layer: Config, is_keras2: bool) -> None:
    kind = layer["class_name"]
    settings = layer["config"] = {
        key: value for key, value in layer["config"].items() if not key.endswith(TRAINING_ONLY)
    }
    function: Any = settings.get("activation")
    stored_as = (function.get("module"), function["class_name"]) if isinstance(function, dict) else None
    if kind.startswith("Q") and stored_as == ("qkeras.quantizers", "function"):
        settings["activation"] = function["config"]  # QKeras finds its own functions only by their bare names.
    if not is_keras2:
        if kind in OPERATIONS and "trainable" not in settings:  # An .h5 file does not tell x + y from the layer Add.
            layer.setdefault("module", OPERATIONS_MODULE)
        return
    if any(part in kind for part in UNGROUPED) and settings.get("groups") == 1:
        del settings["groups"]
    if settings.get("activation") == "hard_sigmoid" and not kind.startswith("Q"):
        settings["activation"] = "keras2_hard_sigmoid"


def _to_operation(layer: Config) -> None:
    def operand(stored: Any) -> Any:
        if not isinstance(stored, list) or not isinstance(stored[0], str):
            return stored
        if stored[0] == "_CONSTANT_VALUE":
            return stored[2]
        tensor = {"shape": [None], "dtype": "float32", "keras_history": stored[:3]}
        return {"class_name": "__keras_tensor__", "config": tensor}

    layer.update(
        module=OPERATIONS_MODULE,
        class_name=ARITHMETIC[layer["config"]["function"]],
        config={"name": layer["name"]},
        inbound_nodes=[
            {"args": [operand(call), operand(call[3]["y"])], "kwargs": {}} for call in layer["inbound_nodes"]
        ],
    )


def _renumber_calls(graph: Config) -> None:
    """Keras 2 often counts a nested model's calls from 1. Keras 3 counts from 0, but for a Functional among outputs."""
    uses = [use for layer in graph["layers"] for use in _references(layer["inbound_nodes"])]
    outputs = list(_references(graph["output_layers"]))
    for layer in graph["layers"]:
        if layer["class_name"] in MODELS:
            own = [use for use in uses + outputs if use[0] == layer["name"]]
            first = max((use[1] for use in own), default=0) + 1 - len(layer["inbound_nodes"])
            for use in own:
                is_output = any(use is output for output in outputs)
                use[1] += (is_output and layer["class_name"] != "Sequential") - first


def _references(nested: Any) -> Iterator[list[Any]]:
    """Each [layer, call, output] in a nest of lists and dicts."""
    if isinstance(nested, list) and nested and isinstance(nested[0], str):
        yield nested
        yield from _references(nested[3:])  # Further tensors come as keywords.
    elif isinstance(nested, list | dict):
        for item in nested.values() if isinstance(nested, dict) else nested:
            yield from _references(item)
