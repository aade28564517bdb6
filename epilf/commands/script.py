"""What all scripts share: parsing their own absl flags, help, results, and one-line errors."""

import json
import logging
import sys
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from absl import flags

from epilf.errors import EpilfError
from epilf.progress import notes


class Script:
    """Each script has flags of its own, so that several can be imported side by side."""

    def __init__(self, documentation: str | None, *operands: str) -> None:
        """`operands` names the positional arguments; [optional] and repeated... as usual."""
        self._documentation = documentation or ""
        self._operands = operands
        self._flags = flags.FlagValues()
        self._flags.set_gnu_getopt()
        self._required: list[str] = []
        self._main: Callable[..., None]

    def flag(
        self,
        define: Callable[..., Any],
        name: str,
        purpose: str,
        default: Any = None,
        required: bool = False,
    ) -> None:
        """Declares a flag with one of absl's `DEFINE_` functions."""
        define(name, default, purpose, flag_values=self._flags)
        if required:
            self._required.append(name)

    def main(self, function: Callable[..., None]) -> None:
        """Marks the function that takes the operands, and as keywords the flags that are set."""
        self._main = function

    def run(self, arguments: list[str]) -> None:
        if {"--help", "-h"} & set(arguments):
            print(self._help())
            return
        operands = self._parse(arguments)
        options = {k: v for k, v in self._flags.flag_values_dict().items() if v is not None}
        log, handler = logging.getLogger("epilf"), _ToStandardError()
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        log.propagate = False
        try:
            self._main(*operands, **options)
            handler.print_held()
        except EpilfError as error:
            _fail(str(error), 1)
        except MemoryError:
            _fail("out of memory; use --size, --views or --crop", 1)
        except KeyboardInterrupt:
            _fail("interrupted", 130)
        finally:
            log.removeHandler(handler)

    def _parse(self, arguments: list[str]) -> list[str]:
        self._flags.unparse_flags()
        try:
            _, *operands = self._flags(["epilf", *arguments])
        except flags.Error as error:
            _fail(str(error), 2)
        fewest = sum(not name.startswith("[") for name in self._operands)
        repeats = any("..." in name for name in self._operands)
        if len(operands) < fewest or (len(operands) > len(self._operands) and not repeats):
            wanted = " ".join(self._operands) or "only flags"
            _fail(f"expected {wanted}, but got {' '.join(operands) or 'nothing'}; see --help", 2)
        for name in self._required:
            if not self._flags[name].value:
                _fail(f"--{name} is required; see --help", 2)
        return operands

    def _help(self) -> str:
        lines = [self._documentation]
        for name in self._flags:
            flag = self._flags[name]
            default = f" (default {flag.default})" if flag.default else ""
            purpose = flag.help.partition(";\n")[0] + default  # without what absl appends
            first, *rest = textwrap.wrap(purpose, 78)
            lines += [f"  --{name:<18}{first}", *(" " * 22 + line for line in rest)]
        return "\n".join(lines)


class _ToStandardError(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._held: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self._held[record.getMessage()] = None
        if record.name != notes.name:
            self.print_held()

    def print_held(self) -> None:
        for message in self._held:
            print(message, file=sys.stderr)  # looked up now: a progress bar replaces it
        self._held.clear()


def _fail(message: str, status: int) -> NoReturn:
    print(textwrap.indent(message, "epilf: "), file=sys.stderr)
    sys.exit(status)


def report(values: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(values, indent=2, allow_nan=False))
        return
    for name, value in values.items():
        print(f"{name:<{max(map(len, values))}}  {_shown(value)}")


def report_rows(rows: Mapping[str, Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        report(rows, as_json)
    else:
        print_table(rows)


def print_table(rows: Mapping[str, Mapping[str, Any]]) -> None:
    """A line for each name, and a column for each of their keys."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [["", *columns]]
    lines += [[name, *(_shown(row.get(key, "")) for key in columns)] for name, row in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _shown(value: Any) -> str:
    return f"{value:.{4 if abs(value) < 1000 else 6}g}" if isinstance(value, float) else str(value)
