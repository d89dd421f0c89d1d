"""What a report shows of a classifier besides its score."""

from typing import Any

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.lbir.audio import LogMel
from qnn2rtl.training.datasets import Array, Dataset

MOST_CLASSES = 40


def inspect_classifier(graph: lbir.Graph, predicted: Array, data: Dataset) -> dict[str, Any]:
    """The confusion matrix of the test set, and the log-mel features of its first recording if the graph has any."""
    facts: dict[str, Any] = {}
    assert data.y_test is not None
    if (count := len(data.classes)) <= MOST_CLASSES and predicted.max() < count:
        counts = np.bincount(data.y_test * count + predicted.astype(int), minlength=count**2).reshape(count, count)
        facts["confusion"] = {"classes": data.classes.tolist(), "counts": counts.tolist()}
    if node := next((node for node in graph.nodes if isinstance(node.op, LogMel)), None):
        inputs = data.test_inputs({port.name: port.shape for port in graph.inputs})
        codes = lbir.trace(graph, lbir.encode(graph, [x[:1] for x in inputs]))[node.output][0]
        facts["features"] = {"label": str(data.classes[data.y_test[0]]), "codes": codes.T.tolist()}
    return facts
