"""Keeps a finished sweep's table, less its timings, and its figures in results/published.

Usage: python benchmarks/publish.py results/NAME [FIGURE ...]
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd

PUBLISHED = Path(__file__).resolve().parents[1] / "results/published"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path, help="the sweep's folder")
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help="such as luts_by_axis")
    arguments = parser.parse_args()
    name = arguments.results.name
    table = pd.read_csv(arguments.results / "designs.csv", dtype=str, keep_default_na=False)
    table.loc[:, ~table.columns.str.startswith("seconds_")].to_csv(PUBLISHED / f"{name}.csv", index=False)
    for figure in arguments.figures:
        shutil.copyfile(arguments.results / f"figures/{figure}.svg", PUBLISHED / f"{name}_{figure}.svg")
