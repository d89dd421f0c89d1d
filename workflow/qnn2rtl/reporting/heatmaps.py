"""The pictures of one classifier: its confusion matrix, and the features of one recording."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qnn2rtl.reporting.figures import STYLE


@mpl.rc_context(STYLE)
def heatmaps(record: Mapping[str, Any]) -> dict[str, Figure]:
    """Those that a simulation's record has the data for, by name."""
    makers: dict[str, Any] = {"features": _features, "confusion": _confusion}
    return {name: make(**record[name]) for name, make in makers.items() if name in record}


def _features(label: str, codes: list[list[int]]) -> Figure:
    figure = Figure((5, 3.2))
    axes = figure.subplots()
    axes.grid(False)
    image = axes.imshow(codes, "magma", origin="lower", aspect="auto", interpolation="none")
    axes.set(title=f"A test recording of “{label}”", xlabel="Frame", ylabel="Mel band")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image, label="Log energy (code)")
    return figure


def _confusion(classes: list[str], counts: list[list[int]]) -> Figure:
    side = max(3.2, 1 + 0.26 * len(classes))
    figure, matrix = Figure((side, side)), np.array(counts)
    axes = figure.subplots()
    axes.grid(False)
    axes.imshow(matrix, "Blues", vmin=0, interpolation="none")
    axes.set_xticks(range(len(classes)), classes, rotation=90 * (max(map(len, classes)) > 2))
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="The circuit's class", ylabel="True class")
    for row, column in np.argwhere(matrix):
        colour = "white" if 2 * matrix[row, column] > matrix.max() else "black"
        axes.text(column, row, str(matrix[row, column]), ha="center", va="center", color=colour, size=7)
    return figure
