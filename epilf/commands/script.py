"""Makes a job into a command, with flags from its schema, help, and one-line errors."""

import logging
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import NoReturn

from absl import flags

from epilf.commands.printing import print_json, report
from epilf.errors import EpilfError, is_out_of_memory
from epilf.options import ONE_OR_MORE, field_names, schema_of
from epilf.process import ending_on_closed_pipe, owning_stderr
from epilf.progress import notes

_INTERRUPTED = 130  # as a shell reports that signal


class Script[Result]:
    """Runs one job as a command. Each has its own flags, so several can be imported together."""

    def __init__(
        self,
        documentation: str | None,
        job: Callable[..., Result],
        operands: dict[str, str],
        show: Callable[..., None] = report,
        summary: Callable[..., object] = lambda result, options: result,
        failure: Callable[[Result], str | None] = lambda result: None,
        required: Sequence[str] = (),
    ) -> None:
        """Defines a flag for each of the job's options.

        `operands` maps positional arguments, [optional] or repeated..., to the job's options.

        The `summary` of the job's result and options is printed: by `show`, or with `--json` as it
        is. Any `failure` in the result follows. `required` flags are optional in Python.
        """
        self._documentation, self.job, self.operands = documentation or "", job, operands
        self._show, self._summary, self._failure, self._required = show, summary, failure, required
        self._flags = flags.FlagValues()
        self._flags.set_gnu_getopt()
        schema = schema_of(job)
        for name in field_names(schema):
            field, define = schema.model_fields[name], flags.DEFINE_string
            if field.annotation in (bool, bool | None):
                define = flags.DEFINE_boolean  # type: ignore[assignment]
            elif ONE_OR_MORE in field.metadata:
                define = flags.DEFINE_multi_string  # type: ignore[assignment]
            if name not in (*operands.values(), "progress"):
                define(name, None, schema.help(name), flag_values=self._flags)
        flags.DEFINE_boolean("json", None, "print the result as JSON", flag_values=self._flags)

    def run(self, arguments: Sequence[str]) -> None:
        """Runs the job with these arguments and prints its result, or exits with one line."""
        log, handler = logging.getLogger("epilf"), _ToStandardError()
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        log.propagate = False
        try:
            with ending_on_closed_pipe(), owning_stderr():
                self._run(arguments)
                handler.print_held()
        except KeyboardInterrupt:
            _fail("interrupted", _INTERRUPTED)
        except Exception as error:
            if is_out_of_memory(error):
                _fail("out of memory; use --size, --views or --crop", 1)
            if isinstance(error, EpilfError | OSError):
                _fail(str(error), 1)
            raise
        finally:
            log.removeHandler(handler)

    def _run(self, arguments: Sequence[str]) -> None:
        if {"--help", "-h"} & set(arguments):
            print(self._help())
            return
        options = self._parse(arguments)
        show = print_json if options.pop("json") else self._show
        result = self.job(**options)
        show(self._summary(result, schema_of(self.job).parse(**options)))
        if failure := self._failure(result):
            raise EpilfError(failure)

    def _parse(self, arguments: Sequence[str]) -> dict[str, object]:
        self._flags.unparse_flags()
        try:
            _, *given = self._flags(["epilf", *arguments])
        except flags.Error as error:
            _fail(str(error), 2)
        spare = len(given) - sum(not name.startswith("[") for name in self.operands)
        repeats = any("..." in name for name in self.operands)
        if spare < 0 or (len(given) > len(self.operands) and not repeats):
            wanted = " ".join(self.operands) or "only flags"
            _fail(f"expected {wanted}, but got {' '.join(given) or 'nothing'}; see --help", 2)
        options = self._flags.flag_values_dict()
        for name in self._required:
            if options[name] is None:
                _fail(f"--{name} is required", 2)
        for operand, name in self.operands.items():
            count = (not operand.startswith("[")) + spare * operand.endswith(("...", "]"))
            taken, given = given[:count], given[count:]
            options[name] = (taken if "..." in operand else taken[0]) if taken else None
        return options

    def _help(self) -> str:
        lines = [self._documentation]
        for name in self._flags:
            purpose = self._flags[name].help.partition(";\n")[0]  # without what absl appends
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
