"""Reads CSV as spreadsheets save it, and writes CSV and LaTeX in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from epilf.errors import InputError

_MAX_BYTES = 20_000_000
_DELIMITERS = ",;\t|"
_FORMULA_STARTS = ("=", "+", "-", "@")

_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {mark: f"\\symbol{{{ord(mark)}}}" for mark in "\\^~"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}", "\n": " "}
)


class Table(NamedTuple):
    """Holds a CSV file's column names and rows, with the lines that they stand on."""

    columns: list[str]  # in lower case, with underscores
    header_line: int
    rows: dict[int, list[str]]  # by the line that each starts on; none is empty


def read_table(path: Path, key: str) -> Table:
    """Returns the table in a CSV file.

    The header is the first row with the column `key`, which also shows the delimiter.
    """
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: past the limit of {_MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        table, line = None, 1
        try:
            for cells in ([cell.strip() for cell in row] for row in reader):
                columns = [re.sub(r"[\s_-]+", "_", cell.lower()).strip("_") for cell in cells]
                columns = [key if name.replace("_", "") == key else name for name in columns]
                if table is None and key in columns and sum(map(bool, columns)) > 1:
                    table = Table(columns, line, {})
                elif table and any(cells) and columns != table.columns:
                    table.rows[line] = cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}: line {line}: {error}") from error
        if table:
            return table
    raise InputError(f"{path}: no header row names the column {key!r} and another")


def encode_table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """Returns rows as the bytes of a CSV file.

    Text is always quoted, and an apostrophe keeps it from being taken for a formula.
    """

    def inert(value: object) -> object:
        risky = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
        return f"'{value}" if risky else value

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode(errors="replace")


def encode_latex(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """Returns a LaTeX `tabular` that needs no package. Text in it stays text."""

    def line(cells: Iterable[object]) -> str:
        shown = (
            "--" if c is None else f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells
        )
        return " & ".join(cell.translate(_LATEX_ESCAPES) for cell in shown) + r" \\"

    body = [line(map(row.get, columns)) for row in rows]
    start, rule = rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}", r"\hline"
    lines = [start, rule, line(columns), rule, *body, rule, r"\end{tabular}", ""]
    return "\n".join(lines).encode(errors="replace")
