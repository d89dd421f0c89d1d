"""Write a sweep's table, figures and page, and print its rows."""

import json
import sys

from qnn2rtl.reporting.report import write_report
from qnn2rtl.sweeps.plan import Plan

if __name__ == "__main__":
    task = json.load(sys.stdin)
    print(write_report(Plan(task["config"]), set(task["unfinished"])))
