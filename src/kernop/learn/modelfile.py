"""A model as one safetensors file: its weights, and its description as JSON in the metadata."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from kernop.errors import KernopError
from kernop.geometry import Grid
from kernop.geometry.frame import Frame
from kernop.io.atomic import PathLike, replacing
from kernop.learn.config import Config, parsed
from kernop.learn.guess import GuessPlan
from kernop.learn.ranges import Range
from kernop.learn.specs import FieldSpec
from kernop.nn.gkn import GknPlan
from kernop.nn.green import GreenPlan
from kernop.nn.multiscale import MultiscalePlan

FORMAT_VERSION = 2
EXTRA = "training."
REMEDY = "Give a file written by kernop train."


@dataclass(frozen=True)
class Calibration:
    """Each output's conformal scores in order, and the steps in time that they all cover."""

    scores: dict[str, tuple[float, ...]]
    steps: int


@dataclass(frozen=True)
class Description:
    """A `homogeneous` model is blind to position along periodic axes. The `fingerprints` are
    short hashes of the training samples."""

    config: Config
    frame: Frame
    inputs: tuple[FieldSpec, ...]
    outputs: tuple[FieldSpec, ...]
    plan: MultiscalePlan | GknPlan | GreenPlan
    grid: Grid | None
    read_options: dict[str, Any]
    report: dict[str, Any] = field(default_factory=dict)
    guess: GuessPlan | None = None
    homogeneous: bool = False
    ranges: dict[str, Range] = field(default_factory=dict)
    fingerprints: str = ""
    calibration: Calibration | None = None


class Contents(NamedTuple):
    """Only a checkpoint has a record of its `training`, and `extras` beside the weights."""

    description: Description
    weights: dict[str, Tensor]
    training: dict[str, Any]
    extras: dict[str, Tensor]


def write(
    path: PathLike,
    description: Description,
    tensors: dict[str, Tensor],
    training: dict[str, Any] | None = None,
    extras: dict[str, Tensor] | None = None,
) -> None:
    tensors = tensors | {EXTRA + name: tensor for name, tensor in (extras or {}).items()}
    text = json.dumps(asdict(description))
    metadata = {"format": "kernop", "format_version": str(FORMAT_VERSION), "description": text}
    if training:
        metadata["training"] = json.dumps(training)
    with replacing(path) as temporary:
        temporary.write_bytes(
            save(
                {
                    k: t.detach().cpu().clone(memory_format=torch.contiguous_format)
                    for k, t in tensors.items()
                },
                metadata,
            )
        )


def read(path: PathLike) -> Contents:
    if not Path(path).is_file():
        raise KernopError(f"{path}: there is no such file. {REMEDY}")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != "kernop":
                raise KernopError(f"{path} holds tensors, but no kernop model. {REMEDY}")
            if (version := metadata.get("format_version")) not in ("1", str(FORMAT_VERSION)):
                raise KernopError(
                    f"{path} has format version {version}, and this kernop reads "
                    f"1 to {FORMAT_VERSION}. Upgrade kernop."
                )
            data = json.loads(metadata.get("description", ""))
            training = json.loads(metadata.get("training", "{}"))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, json.JSONDecodeError) as error:
        raise KernopError(f"{path} is no model, or is cut short ({error}). {REMEDY}") from None
    description = parsed(Description, data, f"{path} is damaged: ", REMEDY)
    description = _from_format_1(description) if version == "1" else description
    extras = {n.removeprefix(EXTRA): tensors.pop(n) for n in list(tensors) if n.startswith(EXTRA)}
    return Contents(description, tensors, training, extras)


def _from_format_1(description: Description) -> Description:
    """Its gkn did not smooth. All else that format 2 adds is absent by default."""
    config, plan = description.config, description.plan
    if isinstance(plan, GknPlan):
        plan = replace(plan, settings=replace(plan.settings, smooth=False))
        config = replace(config, gkn=plan.settings)
    return replace(description, config=config, plan=plan)
