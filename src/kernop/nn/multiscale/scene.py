"""A domain as the multiscale model sees it: stencils, and features of its geometry."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from kernop.geometry import Domain, nearest_wall, tangent_projectors
from kernop.geometry.frame import Frame
from kernop.geometry.lattice import Hierarchy, Sampler
from kernop.integral.program import Stencil
from kernop.nn.inputs import inputs_at
from kernop.nn.multiscale.plan import WALL_SCALES, MultiscalePlan
from kernop.nn.multiscale.stencils import Within, resampling, transfers
from kernop.nn.operator import Case, position_features
from kernop.nn.rows import Picks, mapped, picked

WALL_POWERS = np.linspace(0, 1, WALL_SCALES)

Columns = list[Float[np.ndarray, "row feature"]]


class Queries(NamedTuple):
    stencils: dict[str, Stencil]
    features: Columns
    length: int
    from_inputs: Picks | None  # the input fields at the targets, where they are wanted there


class Scene:
    """`features` has those of each level that takes inputs, in the order of `plan.geometry`."""

    def __init__(
        self,
        frame: Frame,
        plan: MultiscalePlan,
        domain: Domain,
        region: Domain | None,
        training: bool,
        key: Hashable,
    ) -> None:
        self.key = key
        self.frame, self.plan, self.domain, self.training = frame, plan, domain, training
        self.shaped = region or domain
        self.hierarchy = hierarchy = Hierarchy(plan.scales, domain, region)
        self.counts = {f"level {index}": len(level) for index, level in enumerate(hierarchy.levels)}
        self.within, self.transfers = Within(hierarchy.levels), {}
        for index, up in enumerate(hierarchy.up):
            pair = transfers(up, hierarchy.down(index))
            self.transfers[f"up {index}"], self.transfers[f"down {index}"] = pair
        self.into = hierarchy.into
        self.projectors = None
        if plan.shape and plan.embedded:
            self.projectors = (
                tangent_projectors(self.shaped).reshape(len(self.shaped), -1).astype(np.float32)
            )
        self.features = [_joined(self._node_features(index)) for index in range(plan.base + 1)]

    def queries(self, case: Case, which: Picks) -> Queries:
        targets, from_inputs = case.targets, None
        plan, points, features = self.plan, picked(targets.points, which), []
        matrices = {f"out {i}": self.hierarchy.out(i, points) for i in range(plan.base + 1)}
        if plan.head:
            features = self._positions(points, self.frame.centre, self.frame.extents)
            if case.values.shape[1] and not plan.apart:
                from_inputs = inputs_at(case, which)
            if plan.shape == "walls":
                features += self._walls(points, plan.finest_detail, plan.scales.base.step)
            if self.projectors is not None and targets.key == self.shaped.key:
                features.append(picked(self.projectors, which))
            elif self.projectors is not None:
                features.append(Sampler(self.shaped).at(points) @ self.projectors)
        stencils = {name: resampling(m, self.training) for name, m in matrices.items()}
        return Queries(stencils, features and _joined(features), len(points), from_inputs)

    def _node_features(self, index: int) -> Columns:
        plan, level, deposits = (
            self.plan,
            self.hierarchy.levels[index],
            self.hierarchy.deposits[index],
        )
        box = self.frame.centre, self.frame.extents
        if index < plan.base:
            box = plan.scales.region_boxes[plan.base - index - 1]
        features = self._positions(level.positions, *box)
        if plan.shape == "walls":
            features += self._walls(level.positions, level.lattice.step, level.lattice.step)
        if plan.shape == "moments":
            for deposit in deposits:
                mass = np.minimum(deposit.mass, 2)[:, None]
                features.append(
                    level.spreading(deposit.keys) @ np.c_[mass - 1, 4 * mass * deposit.offsets]
                )
        if self.projectors is not None and not plan.apart:
            features.append(mapped(self.projectors, *self.into[index]))
        return features

    def _positions(self, points: np.ndarray, centre: np.ndarray, extents: np.ndarray) -> Columns:
        return position_features(self.frame, points, self.plan.waves, (centre, extents))

    def _walls(self, points: np.ndarray, finest: float, reach: float) -> Columns:
        """The distance at several scales, and the direction, which fades where it is ambiguous."""
        wall = nearest_wall(self.shaped, points)
        distance = wall.distance[:, None].astype(np.float32)
        scales = (finest * (self.frame.size / 4 / finest) ** WALL_POWERS).astype(np.float32)
        return [
            2 * np.tanh(distance / scales) - 1,
            2 * wall.normal * np.exp(-abs(distance) / (2 * reach)),
        ]


def _joined(columns: Columns) -> Columns:
    return [np.concatenate(columns, axis=1, dtype=np.float32)]
