"""Trains one float CNN on scikit-learn's digits, saves it in five families of format, and simulates each circuit.

Usage: python benchmarks/model_formats.py
"""

import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import torch
from keras import layers
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import qnn2rtl

CHANNELS = 8
INTERVAL = 64
CALIBRATION_SAMPLES = 256


def trained(x: np.ndarray, y: np.ndarray) -> Any:
    keras.utils.set_random_seed(0)
    features = [
        layers.Conv2D(CHANNELS, 3),
        layers.BatchNormalization(momentum=0.9),
        layers.ReLU(),
        layers.MaxPooling2D(),
    ]
    model = keras.Sequential([keras.Input((8, 8, 1)), *features, layers.Flatten(), layers.Dense(10)])
    model.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(x, y, epochs=15, batch_size=64, verbose=0)
    return model


def in_pytorch(model: Any) -> nn.Module:
    """The same weights, with the channels first."""
    kernel, kernel_bias, gamma, beta, mean, variance, matrix, bias = model.get_weights()
    features = [nn.Conv2d(1, CHANNELS, 3), nn.BatchNorm2d(CHANNELS, eps=1e-3), nn.ReLU(), nn.MaxPool2d(2)]
    module = nn.Sequential(*features, nn.Flatten(), nn.Linear(len(matrix), 10))
    matrix = matrix.reshape(3, 3, CHANNELS, 10).transpose(3, 2, 0, 1).reshape(10, -1)
    values = [kernel.transpose(3, 2, 0, 1), kernel_bias, gamma, beta, mean, variance, 0, matrix, bias]
    module.load_state_dict(dict(zip(module.state_dict(), map(torch.tensor, values), strict=True)))
    return module.eval()


def save_all(model: Any, folder: Path) -> dict[str, tuple[int, ...]]:
    """Each file's name, with the shape of its input."""
    model.save(folder / "cnn.keras")
    model.export(folder / "saved_model", verbose=False)
    (folder / "cnn.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model")).convert())
    module = in_pytorch(model)
    torch.jit.save(torch.jit.script(module), folder / "cnn.pt")
    torch.onnx.export(module, (torch.zeros(1, 1, 8, 8),), folder / "cnn.onnx", verbose=False)
    channels_last = dict.fromkeys(("cnn.keras", "saved_model", "cnn.tflite"), (1, 8, 8, 1))
    return channels_last | dict.fromkeys(("cnn.pt", "cnn.onnx"), (1, 1, 8, 8))


def main() -> None:
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype(np.float32)
    x_train, x_test, y_train, y_test = train_test_split(images, digits.target, random_state=0, stratify=digits.target)
    model = trained(x_train, y_train)
    print(f"{'float':12} {np.mean(np.argmax(model(x_test), axis=1) == y_test):.2%} of {len(y_test)} test images")
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in save_all(model, Path(folder)).items():
            calibration = x_train[:CALIBRATION_SAMPLES].reshape(-1, *shape[1:])
            design = qnn2rtl.compile(Path(folder, name), input_shape=shape, calibration=calibration, interval=INTERVAL)
            (scores,) = qnn2rtl.simulate(design, x_test.reshape(-1, *shape[1:])).outputs
            print(f"{name:12} {np.mean(scores.argmax(axis=1) == y_test):.2%} in the circuit, at 8 bits", flush=True)


if __name__ == "__main__":
    main()
