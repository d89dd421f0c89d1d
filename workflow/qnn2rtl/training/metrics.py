"""How well outputs match a data set's labels."""

import numpy as np

from qnn2rtl.errors import DataError
from qnn2rtl.training.datasets import Array, Dataset

SAME_SCORE = 2.0**-20
"""Quantized scores often tie. Float32 noise must not pick the winner, so scores this close count as equal."""


def score(outputs: Array, data: Dataset | None) -> dict[str, float]:
    """On the test set: accuracy for classes, RMSE and R² for regression, and nothing without labels."""
    if data is None or data.y_test is None:
        return {}
    values, labels = outputs.reshape(len(outputs), -1).astype(np.float64), data.y_test
    if data.is_regression:
        if values.shape != labels.shape:
            raise DataError(f"the model gives {values.shape[1]} values and the data has {labels.shape[1]} targets")
        error, variance = np.mean((values - labels) ** 2), float(labels.var(axis=0, dtype=np.float64).mean())
        return {"rmse": float(np.sqrt(error))} | ({"r2": float(1 - error / variance)} if variance else {})
    return {"accuracy": float(np.mean(predicted_classes(outputs, data) == labels))}


def predicted_classes(outputs: Array, data: Dataset) -> Array:
    """Outputs may be a score for each class, the class itself, or one probability or logit."""
    values = outputs.reshape(len(outputs), -1).astype(np.float64)
    if values.shape[1] == 1 and np.isin(values, np.arange(len(data.classes))).all():
        return values[:, 0].astype(np.int64)
    if max(values.shape[1], 2) <= (last := np.asarray(data.y_test).max()):
        raise DataError(f"the model gives {values.shape[1]} scores and the labels reach {last}; check the data")
    if values.shape[1] == 1:
        return (values[:, 0] > (0.5 if 0 <= values.min() <= values.max() <= 1 else 0)).astype(np.int64)
    slack = SAME_SCORE * np.abs(values).max(axis=1, keepdims=True)
    return (values >= values.max(axis=1, keepdims=True) - slack).argmax(axis=1)
