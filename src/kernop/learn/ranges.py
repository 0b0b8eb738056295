"""What training saw of each input and of the geometry, and whether a sample lies outside it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kernop.geometry import Sample
from kernop.learn import fields
from kernop.learn.specs import Specs

MOST_COMPONENTS = 9  # a field with more counts as one
RESOLUTION = "the spacing of the points"
# A statistic's value, and a change of it that is too small to matter.
Statistics = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Range:
    """The extremes in training, and the limits that a sample like those stays within."""

    least: float
    greatest: float
    lower: float
    upper: float


def statistics(sample: Sample, inputs: Specs, given: fields.Given = fields.NONE) -> Statistics:
    """All but the spacing are independent of the mesh."""
    domain, found = sample.domain, {}
    spacing = (domain.measure / len(domain)) ** (1 / domain.dim)
    found[RESOLUTION] = spacing, spacing / 2
    slack = 0.02 * float(np.ptp(domain.bounds, axis=0).max())
    for axis, lower, upper in zip("xyz", *domain.bounds.tolist(), strict=False):
        if not domain.period["xyz".index(axis)]:
            found[f"the least {axis}"] = (lower, slack)
            found[f"the greatest {axis}"] = (upper, slack)
    for spec in (spec for spec in inputs if not spec.mark):
        values, place = fields.values_of(sample, spec, given), sample.fields[spec.name].place
        columns = values.reshape(-1, spec.size).T.astype(np.float64, order="C")
        names = [f'"{spec.name}"' + f"[{i}]" * (spec.size > 1) for i in range(spec.size)]
        if place == "sample":
            found |= {
                name: (float(x[0]), 1e-6 * abs(x[0]))
                for name, x in zip(names, columns, strict=True)
            }
            continue
        weights = (domain.cell_centres() if place == "cells" else domain).weights / domain.measure
        means = np.einsum("cp,p->c", columns, weights)
        spreads = np.sqrt(np.einsum("cp,p->c", (columns - means[:, None]) ** 2, weights))
        table = np.array([columns.min(axis=1), columns.max(axis=1), means, spreads]).T
        if spec.size > MOST_COMPONENTS:
            names = [f'"{spec.name}"']
            table = np.c_[columns.min(), columns.max(), means.mean(), spreads.mean()]
        for name, row in zip(names, table.tolist(), strict=True):
            slack = 0.05 * (row[1] - row[0]) + 1e-6 * abs(row[1])
            titles = ["minimum", "maximum", "mean", "spread"][: 2 if spec.boundary else 4]
            found |= {
                f"the {title} of {name}": (x, slack) for title, x in zip(titles, row, strict=False)
            }
    return found


class Collector:
    def __init__(self) -> None:
        self.values: dict[str, list[float]] = defaultdict(list)
        self.slacks: dict[str, float] = defaultdict(float)

    def add(self, found: Statistics) -> None:
        for name, (value, slack) in found.items():
            self.values[name].append(value)
            self.slacks[name] += slack

    def ranges(self) -> dict[str, Range]:
        found = {}
        for name, each in self.values.items():
            values, slack = np.array(each), self.slacks[name] / len(each)
            sign, chosen = -1 if values.max() < 0 else 1, name.startswith('"')
            inner, outer = _limits(sign * values, chosen)
            if (sign * values > 0).all():
                low, high = np.exp(_limits(np.log(sign * values), chosen))
                if chosen:  # a parameter, which may be swept over decades
                    inner = max(inner, low)
                else:  # a statistic, which may have a heavy tail
                    outer = max(outer, high)
            lower, upper = sorted([float(sign * (inner - slack)), float(sign * (outer + slack))])
            found[name] = Range(min(each), max(each), 0.0 if name == RESOLUTION else lower, upper)
        return found


def _limits(values: np.ndarray, chosen: bool) -> list[float]:
    """Each lies further out the longer its tail is, and the fewer the values.

    The ends of a sweep are `chosen`; those of a field's statistics fall by chance.
    """
    least, low, high, greatest = np.quantile(values, [0, 0.1, 0.9, 1]).tolist()
    margin = (3 if chosen else 10) * (greatest - least) / len(values)
    return [least - 1.5 * (low - least) - margin, greatest + 1.5 * (greatest - high) + margin]


def outside(ranges: Mapping[str, Range], found: Statistics) -> dict[str, str]:
    """A phrase for each statistic that lies past its limits. Only a coarser mesh does, no finer."""
    return {
        name: f"{name} is {value:.4g}, but was {seen.least:.4g} to {seen.greatest:.4g} in training"
        for name, (value, _) in found.items()
        if (seen := ranges.get(name)) and not seen.lower <= value <= seen.upper
    }
