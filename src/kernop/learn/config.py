"""The options of training. Flags, the TOML file and the model file all come from this class."""

import json
import os
import tomllib
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from kernop.errors import KernopError
from kernop.learn.dirichlet import Condition
from kernop.nn.settings import GknSettings, GreenSettings, MultiscaleSettings

T = TypeVar("T")
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
DEFAULT_MINUTES = 3.0


@dataclass(frozen=True)
class Config:
    """How to train. What is None follows from the data and the budget.

    Attributes:
        model: The model (default multiscale).
        minutes: The time for all of training, preparation included (default 3).
        epochs: Passes over the data, in place of minutes. Gives the same weights every time.
        seed: The seed of all randomness (default 0).
        symmetry: States that the problem is unchanged by the reflections of its bounding box
            (mirror), or by those and swaps of axes (box).
        vectors: Fields and parameters whose last axis holds the components of a vector.
        invariant: Those that have a component for each axis, but that no symmetry changes.
        evolve: Fields with a time axis. The model learns the step from each frame to the next.
        dirichlet: Exact values, each as OUTPUT@MARK=VALUE: where the field MARK is not zero, OUTPUT
            is VALUE, which is a number, a parameter or a field.
        batch_size: Samples in a step.
        learning_rate: Its peak; it rises briefly and then falls linearly to zero.
        weight_decay: Decoupled, as in AdamW.
        optimiser: SOAP, or plain Adam.
        validation: The share of samples held out to choose the weights, if there are 20 or more;
            at most 32 are.
        gkn: Settings of that model.
        green: Settings of that model.
        multiscale: Settings of that model.
    """

    model: Literal["multiscale", "gkn", "green"] = "multiscale"
    minutes: Positive | None = None
    epochs: PositiveInt | None = None
    seed: Annotated[NonNegativeInt, Field(lt=2**63)] = 0
    symmetry: Literal["mirror", "box"] | None = None
    vectors: tuple[str, ...] = ()
    invariant: tuple[str, ...] = ()
    evolve: tuple[str, ...] = ()
    dirichlet: tuple[str, ...] = ()
    batch_size: PositiveInt | None = None
    learning_rate: Positive | None = None
    weight_decay: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    optimiser: Literal["soap", "adam"] = "soap"
    validation: Annotated[float, Field(ge=0, le=0.5)] = 0.05
    gkn: GknSettings = field(default_factory=GknSettings)
    green: GreenSettings = field(default_factory=GreenSettings)
    multiscale: MultiscaleSettings = field(default_factory=MultiscaleSettings)

    @property
    def conditions(self) -> list[Condition]:
        return list(map(Condition.parse, self.dirichlet))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> "Config":
        try:
            table = tomllib.loads(Path(path).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise KernopError(
                f"{path} cannot be read: {cause}. Give a TOML file in UTF-8."
            ) from None
        return cls().updated(table, f"{path}: ")

    def updated(self, changes: dict[str, Any], place: str = "") -> Self:
        """With these options, all checked. A new budget of either kind replaces the old one."""
        if changes.get("minutes") is not None or changes.get("epochs") is not None:
            changes = {"minutes": None, "epochs": None} | changes
        names = {
            key: [changes[key]]
            for key in ("vectors", "invariant", "evolve", "dirichlet")
            if isinstance(changes.get(key), str)
        }
        plain = json.loads(json.dumps(asdict(self) | changes | names, default=_plain))
        config = parsed(type(self), plain, place, "See docs/training.md for the options.")
        if config.minutes and config.epochs:
            raise KernopError(f"{place}Both minutes and epochs are given. Give one of them.")
        return config


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def parsed(kind: type[T], data: Any, place: str, remedy: str) -> T:
    """Nested dataclasses from plain data, with every type, range and name checked."""
    try:
        return TypeAdapter(kind).validate_python(data, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        cause = f"cannot be {first['input']!r:.60}: {first['msg'].lower()}"
        if first["type"] == "unexpected_keyword_argument":
            cause = "is unknown"
        raise KernopError(f'{place}"{name}" {cause}. {remedy}') from None
