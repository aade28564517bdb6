"""Declares each option once, as a pydantic field, beside the job that takes it.

A job's flags, Python keywords, help, job file columns and `run.json` all derive from its fields.
"""

import functools
import inspect
import os
import re
import reprlib
import textwrap
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field, PlainValidator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from epilf.errors import SettingError

PathLike = str | os.PathLike[str]


def instance_of(wanted: str, *kinds: type) -> PlainValidator:
    """Passes a value on as it is. Text must be able to name a file."""

    def check(value: object) -> object:
        if not isinstance(value, kinds) or (
            isinstance(value, str) and ("\0" in value or not value)
        ):
            raise ValueError(wanted)
        return value

    return PlainValidator(check)


def whole_numbers(form: str, *lowest: int) -> BeforeValidator:
    """Takes a sequence, or text such as `3x5` or `0,0,64,64`."""

    def parse(value: object) -> tuple[int, ...]:
        listed = isinstance(value, Iterable) and not isinstance(value, str)
        text = ",".join(map(str, value)) if listed else str(value)  # type: ignore[call-overload]
        parts = re.split(r"\s*[xX\u00d7,]\s*", text.strip())
        if len(parts) != len(lowest) or not all(
            part.isdecimal() and int(part) >= least
            for part, least in zip(parts, lowest, strict=True)
        ):
            raise ValueError(f"{form}, in whole numbers")
        return tuple(map(int, parts))

    return BeforeValidator(parse)


def separated(pattern: str = ",") -> BeforeValidator:
    """Takes a sequence, or text that lists its items."""
    return BeforeValidator(lambda v: re.split(pattern, v.strip()) if isinstance(v, str) else v)


ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
File = Annotated[PathLike, instance_of("a path", str, os.PathLike)]
GridOption = Annotated[tuple[int, int], whole_numbers("RxC", 1, 1)]


class Options(pydantic.BaseModel):
    """Fields with `kw_only=False` are also the positional arguments of the job's function."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, **given: object) -> Self:
        """Takes values, or their text. None stands for the default."""
        options = cls.parse_leniently(**given)
        if unused := options.ineffective_given():
            raise SettingError(*(f"--{name} does nothing {why}" for name, why in unused.items()))
        return options

    @classmethod
    def parse_leniently(cls, **given: object) -> Self:
        """Lets through options that would do nothing."""
        values = {
            name: value.lower() if isinstance(value, str) and cls.choices(name) else value
            for name, value in given.items()
            if value is not None
        }
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            faults = (e for e in error.errors() if e["type"] != "default_factory_not_called")
            raise SettingError(*dict.fromkeys(map(_fault, faults))) from None

    @classmethod
    def choices(cls, name: str) -> tuple[str, ...]:
        """Returns the words that an option may be, or none if it is not a choice of words."""
        kind = cls.model_fields[name].annotation if name in cls.model_fields else None
        literals = [k for k in (kind, *typing.get_args(kind)) if typing.get_origin(k) is Literal]
        return typing.get_args(literals[0]) if literals else ()

    @classmethod
    def help(cls, name: str) -> str:
        """Returns an option's line of help, with its choices and its default."""
        field, choices = cls.model_fields[name], "|".join(cls.choices(name))
        stated = not field.is_required() and not field.default_factory and field.default
        default = "x".join(map(str, stated)) if isinstance(stated, tuple) else stated
        return (
            f"{choices}: " * bool(choices)
            + f"{field.description}"
            + (f" (default {default})" if stated else "")
        )

    def ineffective(self) -> Mapping[str, str]:
        """Returns the options that the others leave without effect, each with when that is so."""
        return {}

    def ineffective_given(self) -> dict[str, str]:
        """Returns those of `ineffective` that the user set to something other than the default."""
        fields = type(self).model_fields
        return {
            name: why
            for name, why in self.ineffective().items()
            if name in self.model_fields_set and not _is_default(getattr(self, name), fields[name])
        }

    def given(self, *groups: type[Options]) -> dict[str, typing.Any]:
        """Returns the options of these groups that the user set, to pass on to another job."""
        names = (name for group in groups for name in group.model_fields)
        return {name: getattr(self, name) for name in names if name in self.model_fields_set}


class Writing(Options):
    """Holds the option of every job that writes files."""

    overwrite: bool = Field(default=False, description="replace what is there; never an input")


class Showing(Options):
    """Holds the option of every job that shows its progress."""

    progress: bool = Field(default=True, description="show a bar with the time left")


def job[**Arguments, Schema: Options, Result](
    schema: Callable[Arguments, Schema],
) -> Callable[[Callable[[Schema], Result]], Callable[Arguments, Result]]:
    """Gives a function of checked options the schema's fields as its arguments and its help."""
    options = typing.cast(type[Schema], schema)
    positional = [name for name, field in options.model_fields.items() if field.kw_only is False]

    def decorate(run: Callable[[Schema], Result]) -> Callable[Arguments, Result]:
        @functools.wraps(run)
        def call(*arguments: object, **keywords: object) -> Result:
            if len(arguments) > len(positional) or keywords.keys() & positional[: len(arguments)]:
                raise TypeError(f"{run.__name__} takes {', '.join(positional)}, each once")
            return run(options.parse(**dict(zip(positional, arguments, strict=False)), **keywords))

        names = [*positional, *(name for name in field_names(options) if name not in positional)]
        lines = (f"{name}: {options.help(name)}" for name in names)
        listed = (textwrap.fill(line, 96, subsequent_indent=" " * 4) for line in lines)
        call.__doc__ = f"{inspect.getdoc(run)}\n\nArgs:\n" + textwrap.indent(
            "\n".join(listed), "    "
        )
        parameters = [_parameter(name, options.model_fields[name]) for name in names]
        returned = run.__annotations__["return"]
        signature = inspect.Signature(parameters, return_annotation=returned)
        vars(call).update(__signature__=signature, schema=options)
        return typing.cast(Callable[Arguments, Result], call)

    return decorate


def schema_of(function: Callable[..., object]) -> type[Options]:
    """Returns the class of options that a job's function takes."""
    return vars(function)["schema"]


def field_names(schema: type[Options]) -> Sequence[str]:
    """Returns the names of a schema's own fields, and then those of the groups that it shares."""
    declared = (name for group in schema.__mro__ for name in inspect.get_annotations(group))
    return [name for name in dict.fromkeys(declared) if name in schema.model_fields]


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind = inspect.Parameter
    default = (
        kind.empty if field.is_required() else None if field.default_factory else field.default
    )
    place = kind.POSITIONAL_OR_KEYWORD if field.kw_only is False else kind.KEYWORD_ONLY
    return kind(name, place, default=default)


def _is_default(value: object, field: FieldInfo) -> bool:
    return type(value) is type(field.default) and value == field.default


def _fault(error: ErrorDetails) -> str:
    name = error["loc"][0]
    if error["type"] == "missing" and len(error["loc"]) == 1:
        return f"--{name} is required"
    if error["type"] == "extra_forbidden":
        return f"there is no option {name!r}"
    wanted = re.sub(r"^Value error, |^\w+ should (be )?|, unable to .*", "", error["msg"])
    verb = "must" if wanted.startswith("have") else "must be"
    return f"--{name} is {' '.join(reprlib.repr(error['input']).split())}, but {verb} {wanted}"
