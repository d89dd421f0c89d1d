"""The figures of a sweep. Each function takes the table of designs.csv, so notebooks can call them too."""

import io
import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from qnn2rtl.reporting.table import axes_of

STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "0.92",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "qnn2rtl",
    "text.parse_math": False,
}
COSTS = {"luts": "LUTs", "latency_cycles": "Latency (cycles)"}
QUALITIES = {"accuracy_circuit": ("Circuit accuracy (%)", 100), "r2_circuit": ("Circuit R²", 1)}
SEED = "training.seed"
MOST_LABELS = 16


@mpl.rc_context(STYLE)
def make_figures(table: pd.DataFrame, published: Sequence[dict[str, Any]] = ()) -> dict[str, Figure]:
    """Every figure that the table has the data for, by the stem of its file."""
    table = table[table.status == "ok"].infer_objects()
    figures = {}
    for quality in QUALITIES:
        for cost, word in (("luts", "area"), ("latency_cycles", "latency")):
            if quality in table and len(rows := table.dropna(subset=[quality, cost])):
                figures[f"{quality.removesuffix('_circuit')}_{word}"] = trade_off(rows, quality, cost)
    counted = table.dropna(subset="luts")
    if series := _series(counted):
        figures["luts_by_axis"] = _trends(series, published)
    if not figures and len(counted):
        figures["luts"] = _bars(counted)
    return figures


@mpl.rc_context(STYLE)
def render(figure: Figure, kind: str) -> bytes:
    """The figure as "svg" or "pdf", the same bytes on every run."""
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, metadata={"Date" if kind == "svg" else "CreationDate": None})
    return stream.getvalue()


def over_seeds(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """The mean, least and most of some columns, among designs that differ only in their seed."""
    axes = [axis for axis in axes_of(table) if axis != SEED]
    labels = [
        ", ".join(f"{axis.partition('.')[2]} {_text(row[axis])}" for axis in axes if pd.notna(row[axis]))
        for row in table.to_dict("records")
    ]
    groups = table.assign(label=labels).groupby(["model", "label"], sort=False)
    return groups[columns].agg(["mean", "min", "max"])


def pareto_front(cost: pd.Series, quality: pd.Series) -> pd.Index:
    """The points that no other beats in both, cheapest first."""
    ranked = pd.DataFrame({"cost": cost, "quality": quality}).sort_values(["cost", "quality"], ascending=[True, False])
    return ranked.index[ranked.quality > ranked.quality.cummax().shift(fill_value=-math.inf)]


@mpl.rc_context(STYLE)
def trade_off(table: pd.DataFrame, quality: str = "accuracy_circuit", cost: str = "luts") -> Figure:
    """A panel for each data set, with its Pareto front. Bars span the seeds."""
    sets, (title, factor) = table.groupby("data", sort=False), QUALITIES[quality]
    figure, panels = _grid(len(sets), 5.4, 3.6, 2)
    for panel, (name, rows) in zip(panels, sets, strict=True):
        points = over_seeds(rows.assign(**{quality: rows[quality] * factor}), [cost, quality]).astype(float)
        x, y = points[cost]["mean"], points[quality]["mean"]
        front = pareto_front(x, y)
        handles = panel.step(x[front], y[front], where="post", color="0.6", linestyle="--", linewidth=1)
        models = points.groupby("model", sort=False)
        for _, own in models:
            across, up = (own[name][["min", "max"]].sub(own[name]["mean"], axis=0).abs().T for name in (cost, quality))
            marks = panel.errorbar(own[cost]["mean"], own[quality]["mean"], up, across, "o", ms=5, elinewidth=1)
            handles.append(marks.lines[0])
        panel.legend(handles, ["Pareto front", *(f"{model} " for model, _ in models)], fontsize=8)
        panel.set(title=name, xlabel=COSTS[cost], ylabel=title)
        panel.margins(0.1)
        _scale(panel, "x", x)
        named = [*front, *points.index.drop(front)] if len(points) <= MOST_LABELS else front[:MOST_LABELS]
        _label(panel, [(key[1], (x[key], y[key])) for key in named])
    return figure


def _label(panel: Axes, labels: Sequence[tuple[str, tuple[float, float]]]) -> None:
    """Write each label that would not run into an earlier one."""
    panel.autoscale_view()
    taken: list[Bbox] = []
    for text, point in labels:
        note = panel.annotate(text, point, (4, -9), textcoords="offset points", fontsize=7, color="0.35")
        if (box := note.get_window_extent()).count_overlaps(taken):
            note.remove()
        else:
            taken.append(box)


def _series(table: pd.DataFrame) -> list[tuple[str, str, pd.Series]]:
    """The mean LUTs of each model that has a single axis of numbers, seeds aside."""
    found = []
    for model, rows in table.groupby("model", sort=False):
        axes = [axis for axis in axes_of(table) if axis != SEED and rows[axis].nunique() > 1]
        if len(axes) == 1 and (values := pd.to_numeric(rows[axes[0]], errors="coerce")).notna().all():
            found.append((str(model), axes[0], rows.luts.astype(float).groupby(values).mean()))
    return found


def _trends(series: list[tuple[str, str, pd.Series]], published: Sequence[dict[str, Any]]) -> Figure:
    figure, panels = _grid(len(series), *((5.4, 3.6) if len(series) < 3 else (3.2, 2.3)), 4)
    for panel, (model, axis, luts) in zip(panels, series, strict=True):
        panel.plot(luts.index, luts, "o-", label="qnn2rtl")
        others = [other for other in published if (other["model"], other["axis"]) == (model, axis)]
        for other in others:
            panel.plot(other["values"], other["luts"], "s--", label=other["label"], markerfacecolor="white")
        if others:
            panel.legend(fontsize=8)
        panel.set(title=model, xlabel=axis, ylabel="LUTs", ylim=(0, None))
        panel.locator_params("x", integer=bool((luts.index % 1 == 0).all()))
        panel.yaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def _bars(table: pd.DataFrame) -> Figure:
    largest = table.sort_values("luts").tail(40)
    figure, (panel,) = _grid(1, 5.4, 0.8 + 0.25 * len(largest), 1)
    panel.bar_label(panel.barh(largest.design, largest.luts), fmt="{:,.0f}", padding=3)
    panel.set(xlabel="LUTs")
    panel.margins(x=0.12)
    return figure


def _grid(count: int, width: float, height: float, columns: int) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((width * columns, height * rows))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _scale(panel: Axes, side: str, values: pd.Series) -> None:
    axis = getattr(panel, f"{side}axis")
    if values.max() > 10 * values.min() > 0:
        panel.set(**{f"{side}scale": "log"})
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if values.max() < 300 * values.min() else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(EngFormatter(sep=""))


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
