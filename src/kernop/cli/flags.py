"""The arguments that commands share, and flags made from a dataclass of options."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from cyclopts import Group, Parameter, Token

from kernop.io import ReadOptions


def comma_list(item: type) -> Any:
    """The annotation of a flag that takes `a,b,c`, and may be repeated."""

    def convert(_: Any, tokens: Sequence[Token]) -> tuple:
        parts = (part.strip() for token in tokens for part in token.value.split(","))
        return tuple(item(part) for part in parts if part)

    parameter = Parameter(
        converter=convert,
        allow_leading_hyphen=item is float,
        json_list=False,
        metavar="NUMBERS" if item is float else "NAMES",
        show_default=False,
    )
    return Annotated[tuple[item, ...] | None, parameter]  # type: ignore[valid-type]


def flags_of(options: type, group: Group, names: Iterable[str] | None = None) -> Any:
    """The annotation of one flag for each field of `options`, with help from its docstring."""
    hints = get_type_hints(options)
    fields = []
    for name in names or [field.name for field in dataclasses.fields(options)]:
        hint = hints[name]
        if get_origin(hint) in (Union, UnionType):
            (hint,) = (member for member in get_args(hint) if member is not NoneType)
        hint = comma_list(get_args(hint)[0]) if get_origin(hint) is tuple else hint | None
        fields.append((name, hint, None))
    flags = dataclasses.make_dataclass(options.__name__, fields, kw_only=True, frozen=True)
    flags.__doc__, flags.__module__ = options.__doc__, __name__
    return Annotated[flags | None, Parameter(name="*", group=group)]


def given(flags: Any) -> dict[str, Any]:
    """The values of those `flags_of` a dataclass that the user typed."""
    values = dataclasses.asdict(flags) if flags else {}
    return {name: value for name, value in values.items() if value is not None}


def read_options(flags: Any) -> ReadOptions:
    return ReadOptions(**given(flags))


READING = Group("Reading")

Data = Annotated[
    list[str],
    Parameter(
        help="Meshes, tables or array files, or folders or patterns of them.", json_list=False
    ),
]
ModelFile = Annotated[Path, Parameter(help="A model written by train.")]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Json = Annotated[bool, Parameter(help="Print JSON and nothing else.", show_default=False)]
Device = Annotated[
    str | None, Parameter(help="cpu, cuda or cuda:N. By default a GPU if there is one.")
]
Stride = Annotated[int, Parameter(help="Keep every n-th point of a grid.", group=READING)]
Names: Any = comma_list(str)
ReadFlags: Any = flags_of(ReadOptions, READING)
