"""Tables of numbers in CSV files, as people, spreadsheets and pandas save them."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import DataError

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""

NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])")  # but a spreadsheet's #DIV/0! is a bad cell
MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """Rows of equal length. `names` is the header, and is empty if the file has none."""

    path: Path
    names: list[str]
    rows: list[Row]

    @property
    def width(self) -> int:
        return len(self.rows[0][1])

    def text(self, column: int) -> list[str]:
        for line, cells in self.rows:
            if not cells[column]:
                raise DataError(f"{self._place(line, column)} is empty; fill it in or remove the row")
        return [cells[column] for _, cells in self.rows]

    def numbers(self, columns: list[int]) -> NDArray[np.float64]:
        """Some columns, as an array of (rows, columns)."""
        cells = [[row[column] for column in columns] for _, row in self.rows]
        try:
            values = np.array(cells, np.float64)
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass
        comma = self._has_decimal_commas([cell for row in cells for cell in row])
        return np.array([[self._number(row[c], comma, line, c) for c in columns] for line, row in self.rows])

    @staticmethod
    def _has_decimal_commas(cells: list[str]) -> bool:
        """True only on evidence: 1,5 is one and a half, but 1,500 may be fifteen hundred."""
        if any("." in cell for cell in cells):
            return False
        return any(DECIMAL_COMMA.fullmatch(cell) and not MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)

    def _number(self, cell: str, decimal_comma: bool, line: int, column: int) -> float:
        try:
            value = float(cell.replace("−", "-").replace(",", "." if decimal_comma else ","))
        except ValueError:
            value = np.nan
        if np.isfinite(value):
            return value
        if not cell:
            raise DataError(f"{self._place(line, column)} is empty; fill it in or remove the row")
        if NUMERIC.fullmatch(cell) and "," in cell:
            remedy = "its comma is ambiguous, so write numbers with a decimal point and no thousands separator"
        else:
            remedy = "write a plain finite number there, or remove the row or the column"
        raise DataError(f"{self._place(line, column)} holds {cell[:40]!r}; {remedy}")

    def _place(self, line: int, column: int) -> str:
        return f"{self.path}: line {line}, column {repr(self.names[column]) if self.names else column + 1}"


def read_table(path: Path) -> Table:
    """Read the cells, leaving out titles, comments, empty rows, empty columns and a pandas index."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    lines = ["" if COMMENT.match(line) else line for line in text.split("\n")]
    separator = _separator(lines)
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise DataError(f"{path}: line {reader.line_num} is not CSV ({error}); check its quotes") from error
    header, rows = _split_header(path, [row for row in rows if any(row[1])])

    width = max(len(header), *(len(cells) for _, cells in rows))
    used = [c for c in range(width) if any(c < len(cells) and cells[c] for _, cells in rows)]
    for line, cells in rows:
        if len(cells) <= used[-1]:
            longest = next(number for number, other in rows if len(other) > used[-1])
            raise DataError(f"{path}: line {line} has fewer values than line {longest}; give every row the same number")
    header = header if len(header) > used[-1] else []
    if header and len(used) > 1 and header[used[0]] in ("", "Unnamed: 0") and all(header[c] for c in used[1:]):
        used = used[1:]
    if len(used) < width:
        rows = [(line, [cells[c] for c in used]) for line, cells in rows]
    return Table(path, [header[c] for c in used] if header else [], rows)


def _separator(lines: list[str]) -> str:
    """The separator that most rows of numbers hold. Commas come late, as they may be decimal marks."""
    data = [line.strip() for line in lines if re.search(r"\d", line)][-25:]
    for separator in ";\t|, ":
        if 2 * sum(separator in line for line in data) > len(data):
            return separator
    return ","


def _split_header(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Of the leading rows that hold no number (titles, names, units), the header is the first of the fullest."""
    start = next((index for index, (_, cells) in enumerate(rows) if any(map(NUMERIC.fullmatch, cells))), None)
    if start is None:
        raise DataError(f"{path}: holds no numbers; write one sample a row, with commas between its values")
    line, first = rows[start]
    numbers = [cell for cell in first if NUMERIC.fullmatch(cell)]
    if start == 0 and len(rows) > 1 and len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]:
        # pandas numbers the columns of a frame that has no names.
        below = [cells for _, cells in rows[1:]]
        beside_names = len(numbers) < sum(bool(NUMERIC.fullmatch(cell)) for cell in below[0])
        if beside_names or all(re.search(r"[.,]", "".join(cells)) for cells in below):
            start = 1
        elif len(numbers) > 3:
            raise DataError(f"{path}: line {line} counts 0, 1, 2, ... and may be a header; put column names on line 1")
    header = max((cells for _, cells in rows[:start]), key=lambda cells: sum(map(bool, cells)), default=[])
    return header, [row for row in rows[start:] if row[1] != header]
