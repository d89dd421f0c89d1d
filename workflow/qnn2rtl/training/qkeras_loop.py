"""Trains a QKeras or plain Keras model."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from qnn2rtl.errors import OptionError
from qnn2rtl.progress import progress
from qnn2rtl.training import pruning
from qnn2rtl.training.datasets import Array, Dataset, fitted
from qnn2rtl.training.options import TrainingOptions


def train(build: Callable[[], keras.Model], data: Dataset, options: TrainingOptions) -> keras.Model:
    """Build a model under the seed, and train it. A classifier may end in scores or in a softmax."""
    if options.fold_batch_norm:
        raise OptionError("training.fold_batch_norm is for Brevitas; in QKeras, use a layer such as QConv2DBatchnorm")
    keras.utils.set_random_seed(options.seed)
    tf.config.experimental.enable_op_determinism()
    model = build()
    if not isinstance(model, keras.Model):
        raise OptionError(f"the recipe gave a {type(model).__name__}; with 'qkeras' it must give a Keras model")
    last = model.layers[-1]
    softmax = isinstance(last, keras.layers.Softmax) or getattr(last, "activation", None) is keras.activations.softmax
    loss = "mse" if data.is_regression else keras.losses.SparseCategoricalCrossentropy(from_logits=not softmax)
    x, y = fitted(data.x_train, "input", model.inputs[0].shape[1:]), np.asarray(data.y_train)
    size = min(options.batch_size, len(x))
    batches = len(x) // size
    rate = keras.optimizers.schedules.CosineDecay(options.learning_rate, options.epochs * batches)
    model.compile(keras.optimizers.Adam(rate), loss, jit_compile=False)
    model.optimizer.build(model.trainable_variables)
    weights = [variable for variable in model.trainable_variables if "kernel" in variable.name]

    @tf.function
    def step(inputs: tf.Tensor, labels: tf.Tensor, masks: list[tf.Tensor]) -> None:
        model.train_step((inputs, labels))
        for layer, mask in zip(weights, masks, strict=False):
            layer.assign(layer * mask)

    random = np.random.default_rng(options.seed)
    for epoch in progress(range(options.epochs), "training"):
        masks = pruning.masks([layer.numpy() for layer in weights], epoch, options) if options.pruning else []
        for batch in random.permutation(len(x))[: batches * size].reshape(batches, size):
            step(x[batch], y[batch], masks)
    return model


def predict(model: keras.Model, x: Array) -> Array:
    batches = np.split(x, range(1024, len(x), 1024))
    return np.concatenate([model(batch, training=False).numpy() for batch in batches])
