"""Everything under results/NAME."""

import base64
import os
from collections.abc import Container, Sequence
from pathlib import Path

import jinja2
import pandas as pd

from qnn2rtl.files import replacing
from qnn2rtl.reporting import table as tables
from qnn2rtl.reporting.figures import make_figures, render
from qnn2rtl.reporting.heatmaps import heatmaps
from qnn2rtl.reporting.rows import RESOURCES, Result
from qnn2rtl.schedule.display import dataflow_svg
from qnn2rtl.sweeps.plan import Plan
from qnn2rtl.sweeps.task import Facts

PRINTED = ("accuracy_circuit", "r2_circuit", "mismatches", "luts", "flip_flops", "latency_cycles", "interval_cycles")
MOST_ILLUSTRATED = 50
"""A larger sweep has no confusion matrices, as they would make its page slow to write and to open."""


def write_report(plan: Plan, unfinished: Container[str] = ()) -> str:
    """Write the table, the figures and the page. `unfinished` has the folders of steps that failed or never ran."""
    folder = Path(plan.folder)
    results = [Result.read(run, unfinished) for run in plan.runs]
    table = tables.make_table(results)
    tables.write_csv(table, folder / "designs.csv")
    tables.write_latex(table, folder / "designs.tex")
    _link_designs(results, folder / "designs")

    (folder / "figures").mkdir(exist_ok=True)
    pictures = {}
    for name, figure in make_figures(table, plan.config.get("published", ())).items():
        pictures[name] = render(figure, "svg")
        for kind, content in (("svg", pictures[name]), ("pdf", render(figure, "pdf"))):
            with replacing(folder / f"figures/{name}.{kind}") as scratch:
                scratch.write_bytes(content)

    with replacing(folder / "report.html") as scratch:
        scratch.write_text(_page(plan, results, table, pictures), "utf-8")
    return _summary(table, folder)


def _page(plan: Plan, results: Sequence[Result], table: pd.DataFrame, pictures: dict[str, bytes]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("qnn2rtl.reporting"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["svg"] = lambda content: "data:image/svg+xml;base64," + base64.b64encode(content).decode()
    return templates.get_template("report.html").render(
        plan=plan,
        designs=list(zip(results, table.to_dict("records"), strict=True)),
        passed=int((table.status == "ok").sum()),
        estimated=bool((table.counted_by == "estimate").any()),
        columns={name: tables.HEADINGS[name] for name in tables.shown(table)},
        cell=tables.cell,
        pictures=pictures,
        headings=tables.HEADINGS,
        resources=RESOURCES,
        dataflow_svg=dataflow_svg,
        heatmaps=_heatmaps if len(results) <= MOST_ILLUSTRATED else lambda record: {},
    )


def _heatmaps(record: Facts) -> dict[str, bytes]:
    return {name: render(figure, "svg") for name, figure in heatmaps(record).items()}


def _link_designs(results: Sequence[Result], folder: Path) -> None:
    """Give each design's folder, which sweeps share, the name that it has in this one."""
    folder.mkdir(exist_ok=True)
    for earlier in folder.iterdir():
        if earlier.is_symlink():
            earlier.unlink()
    for result in results:
        if result.manifest and not (link := folder / result.run.name).exists():
            link.symlink_to(os.path.relpath(result.run.steps["generate"].folder, folder))


def _summary(table: pd.DataFrame, folder: Path) -> str:
    columns = ["design", "status", *(name for name in tables.shown(table) if name in PRINTED)]
    cells = {
        tables.HEADINGS.get(name, name.title()): [tables.cell(name, value) for value in table[name]] for name in columns
    }
    failures = [
        f"{row.design} failed at {row.status}: {row.reason}" for row in table.itertuples() if row.status != "ok"
    ]
    rows = pd.DataFrame(cells).to_string(index=False, max_rows=80)
    return "\n".join(["", rows, *failures, "", f"The report is {folder / 'report.html'}", ""])
