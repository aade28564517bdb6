"""Prints results on standard output: as JSON, as a list, or as a table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

_UNWRAPPED = 10_000  # columns: a terminal wraps a long line, and a program wants it whole


def print_json(values: object) -> None:
    """Prints one JSON value."""
    print(json.dumps(values, indent=2, allow_nan=False))


def print_lines(lines: Iterable[str]) -> None:
    """Prints each string on a line of its own."""
    print(*lines, sep="\n")


def written(path: Path, options: object) -> dict[str, str]:
    """Returns the summary of a command that writes one file or folder."""
    return {"output": str(path)}


def report(values: Mapping[str, object]) -> None:
    """Prints each name and its value on a line."""
    _print(values.items())


def print_table(rows: Mapping[str, Mapping[str, object]]) -> None:
    """Prints a line for each name, and a column for each key that holds no table itself."""
    keys = (key for row in rows.values() for key in row if not isinstance(row[key], Mapping))
    columns = list(dict.fromkeys(keys))
    _print(
        [
            ["", *columns],
            *([name, *(row.get(c, "") for c in columns)] for name, row in rows.items()),
        ]
    )


def _print(lines: Iterable[Sequence[object]]) -> None:
    table = Table.grid(padding=(0, 2))
    for line in lines:
        table.add_row(*map(_shown, line))
    console = Console(width=_UNWRAPPED, markup=False, emoji=False, highlight=False)
    with console.capture() as shown:
        console.print(table)
    print("\n".join(line.rstrip() for line in shown.get().splitlines()))


def _shown(value: object) -> str:
    return f"{value:.{4 if abs(value) < 1000 else 6}g}" if isinstance(value, float) else str(value)
