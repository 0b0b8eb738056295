"""What a model has learnt: its kernel, and its response to a change at one point."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.learn import fields
from kernop.learn.specs import FieldSpec, label
from kernop.nn.green import Green

if TYPE_CHECKING:
    from kernop.learn.surrogate import Surrogate

CORE = 0.05  # in spacings of the training points: within it a singular kernel stays finite
MOST_NUMBERS = 2**28


@torch.no_grad()
def kernel(
    model: "Surrogate",
    x: ArrayLike,
    y: ArrayLike,
    output: str | None = None,
    input: str | None = None,
) -> np.ndarray:
    """κ(x, y) of a `green` model in physical units, for each of the points x with each of y.

    The axes are those of x and y, then those of one value of the `output` and of the `input`.
    Those two need naming only where the model has several.
    """
    network, codec = model.network, model.codec
    if model.config.evolve:
        raise KernopError(
            "A step in time has no single kernel, since the field also persists. Use `response`."
        )
    if not isinstance(network, Green):
        raise KernopError(
            f"A {model.description.config.model} model has no single kernel. Use `response`, or "
            "train with --model green."
        )
    (wanted, rows) = _chosen(codec.output_specs, output, "output")
    (given, columns) = _chosen(codec.value_specs, input, "input")
    frame, plan = codec.frame, network.plan
    x, y = (frame.admit_points(points, "The array of points") for points in (x, y))
    if len(x) * len(y) * plan.fields * plan.outputs > MOST_NUMBERS:
        raise KernopError(f"The kernel at {len(x)} × {len(y)} points is too large. Ask in parts.")
    radii = network.free.new_full((len(y),), CORE * plan.spacing / frame.size)
    total = np.zeros((len(x), len(y), plan.outputs, plan.fields))
    for turn in codec.turns:
        matrix = network.kernel(network.places(x, turn), network.places(y, turn), radii)
        inputs = turn.inputs[: plan.fields, : plan.fields]
        total += turn.outputs @ matrix.permute(2, 0, 3, 1).numpy(force=True) @ inputs.T
    gains, spreads = (s.scale.numpy(force=True) for s in (codec.outputs, codec.values))
    total *= gains[:, None] / np.where(spreads, spreads, np.inf) / frame.size**plan.dim
    return total[:, :, rows, columns].reshape(len(x), len(y), *wanted.shape, *given.shape) / len(
        codec.turns
    )


def response(
    model: "Surrogate",
    sample: Sample,
    point: ArrayLike,
    input: str | None = None,
    component: int = 0,
) -> dict[str, np.ndarray]:
    """δu(x) / δf(y) for each output u, on the sample's points x, by autograd.

    y is the point (or cell) of the `input` f that is nearest to `point`. The change is per unit of
    measure, so it does not depend on the mesh, and for a linear model it is the kernel κ(·, y).
    """
    spec, _ = _chosen(model.codec.value_specs, input, "input")
    if not 0 <= component < spec.size:
        raise KernopError(f'"{spec.name}" has no component {component}. Give 0 to {spec.size - 1}.')
    values = torch.tensor(fields.values_of(sample, spec), dtype=torch.float64)
    change = torch.zeros_like(values)
    (index, weight, _) = source_near(model, sample, spec.name, point)
    change.view(len(change), -1)[index, component] = 1

    def outputs(values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(model(sample, {spec.name: values}).values())

    _, slopes = torch.autograd.functional.jvp(outputs, values, change)
    return {
        name: s.numpy(force=True) / weight for name, s in zip(model.outputs, slopes, strict=True)
    }


def source_near(
    model: "Surrogate", sample: Sample, name: str, point: ArrayLike
) -> tuple[int, float, np.ndarray]:
    """The number, the weight and the position of the field's nearest place that has a weight."""
    frame, domain = model.codec.frame, sample.domain
    if sample.fields[name].place == "cells":
        domain = domain.cell_centres()
    points = frame.matched(domain, label(sample)).points
    distances = np.linalg.norm(points - frame.admit_points(point, "The point")[0], axis=1)
    index = int(np.where(domain.weights > 0, distances, np.inf).argmin())
    return index, float(domain.weights[index]), domain.points[index]


def _chosen(specs: Sequence[FieldSpec], name: str | None, role: str) -> tuple[FieldSpec, slice]:
    """The field, and its columns among all."""
    names = [spec.name for spec in specs]
    if not names:
        raise KernopError("The model has no input fields, so there is none to respond to.")
    if name not in names and (name is not None or len(names) > 1):
        raise KernopError(f"Name the {role} field as one of {names}.")
    index = names.index(name or names[0])
    start = sum(spec.size for spec in specs[:index])
    return specs[index], slice(start, start + specs[index].size)
