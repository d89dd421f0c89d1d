"""The table of designs, and its forms as CSV and LaTeX."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from qnn2rtl.files import replacing
from qnn2rtl.reporting.rows import Result

HEADINGS = {
    "accuracy_float": "Float accuracy",
    "accuracy_model": "Model accuracy",
    "accuracy_circuit": "Circuit accuracy",
    "rmse_float": "Float RMSE",
    "rmse_model": "Model RMSE",
    "rmse_circuit": "Circuit RMSE",
    "r2_float": "Float R²",
    "r2_model": "Model R²",
    "r2_circuit": "Circuit R²",
    "samples": "Samples",
    "mismatches": "Mismatches",
    "ties": "Float32 ties",
    "luts": "LUTs",
    "area": "LUT sites",
    "flip_flops": "Flip-flops",
    "dsps": "DSPs",
    "brams": "BRAMs",
    "latency_cycles": "Latency",
    "interval_cycles": "Interval",
    "fmax_mhz": "ECP5 MHz",
}
"""The measured columns, in order."""

OPTIONAL = re.compile(r"rmse_|r2_|accuracy_float|fmax_")
"""These columns are left out when no design has them."""

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "²": "$^2$"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}"} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


def make_table(results: Sequence[Result]) -> pd.DataFrame:
    """A row a design: what it is, its axes, what was measured, the time of each stage, and what made it."""
    table = pd.DataFrame([result.row() for result in results], dtype=object)
    measured = [name for name in HEADINGS if name in table or not OPTIONAL.match(name)]
    seconds = [name for name in table if name.startswith("seconds_")]
    first = ["design", "model", "status", *axes_of(table), *measured, "counted_by", "clock_mhz", *seconds]
    return table.reindex(columns=[*first, *(name for name in table if name not in first)])


def axes_of(table: pd.DataFrame) -> list[str]:
    return [name for name in table if "." in name]


def shown(table: pd.DataFrame) -> list[str]:
    """The measured columns that are not empty."""
    return [name for name in HEADINGS if name in table and table[name].notna().any()]


def cell(column: str, value: Any) -> str:
    """A value as people read it."""
    if pd.isna(value):
        return ""
    if column.startswith("accuracy"):
        return f"{value:.2%}"
    if column.startswith(("rmse", "r2")):
        return f"{value:.4g}"
    return f"{value:,.10g}" if column in HEADINGS else str(value)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that starts like a formula."""
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    with replacing(path) as scratch:
        pd.DataFrame([map(inert, row) for row in table.to_numpy()], None, table.columns, object).to_csv(
            scratch, index=False
        )


def write_latex(table: pd.DataFrame, path: Path) -> None:
    """A tabular of the designs that passed, for the booktabs package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(text.translate(str.maketrans(LATEX)) for text in cells) + r" \\"

    columns = [name for name in shown(table) if name not in ("samples", "mismatches", "ties")]
    rows = table[table.status == "ok"].to_dict("records")
    lines = [rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\toprule"]
    lines += [line(["Design", *(HEADINGS[name] for name in columns)]), r"\midrule"]
    lines += [line([cell(name, row[name]) for name in ("design", *columns)]) for row in rows]
    with replacing(path) as scratch:
        scratch.write_text("\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""]), "utf-8")
