"""The multiscale model as a torch module."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple
from zlib import crc32

import numpy as np
import torch
from jaxtyping import Float
from scipy.linalg import block_diag
from torch import Tensor

from kernop.errors import KernopError
from kernop.geometry import Domain
from kernop.geometry.frame import Frame
from kernop.geometry.nodes import inside_cells
from kernop.geometry.sparse import selection
from kernop.geometry.symmetry import representation
from kernop.geometry.triangulation import triangulate
from kernop.integral.program import Instance
from kernop.integral.runner import Runner
from kernop.nn.multiscale.plan import MultiscalePlan, write_program
from kernop.nn.multiscale.scene import Queries, Scene
from kernop.nn.operator import Case, Operator, Turn, View, chunks, told_positions
from kernop.nn.rows import Picks, Rows, joined, mapped, picked, turned

CHUNK = 2**16  # targets
KEPT_TARGETS = 2**20  # further ones would only push the first out of the memo
VARIANTS = 32


class _Content(NamedTuple):
    scene: Scene
    queries: Queries
    features: dict[str, np.ndarray]


class Multiscale(Operator):
    """Average onto lattices, integrate within and between them, and interpolate to the targets.

    Cost is linear in the number of points. Graphs are kept for the domains last seen.
    """

    def __init__(self, frame: Frame, plan: MultiscalePlan) -> None:
        super().__init__()
        self.frame, self.plan = frame, plan
        self.runner = Runner(write_program(plan))
        self.weights = torch.nn.ParameterList(self.runner.program.first_weights())

    def draw(self, case: Case, rng: np.random.Generator) -> View:
        scene, targets = self._scene(case), case.targets
        parts = -(-len(targets) // self.plan.targets)
        part, variant = int(rng.integers(parts)) if parts > 1 else 0, self._variant(case)
        key = targets.key, part, variant
        which = self.memo.get(key, lambda: self._picks(targets, part, parts, variant))
        queries = self.memo.get((scene.key, key), lambda: scene.queries(case, which))
        nodes = self.kept(case, "nodes", lambda: self._node_features(case, scene))
        return self._view(case, scene, nodes, which, queries)

    def views(self, case: Case) -> Iterator[View]:
        scene, targets = self._scene(case), case.targets
        nodes = self._node_features(case, scene)
        for which in chunks(len(targets), CHUNK):
            key = (scene.key, targets.key, which.start) if which.stop <= KEPT_TARGETS else None
            queries = self.memo.get(key, partial(scene.queries, case, which))
            yield self._view(case, scene, nodes, which, queries)

    def forward(
        self, views: Sequence[View], turns: Sequence[Turn]
    ) -> Float[Tensor, "target output"]:
        instances = [self._instance(v.content, turn) for v, turn in zip(views, turns, strict=True)]
        return self.runner(list(self.weights), instances)[:, : self.plan.outputs]

    def _picks(self, targets: Domain, part: int, parts: int, variant: int | None) -> Picks:
        """A share of the targets and, for a `variant`, some places inside their cells as well.

        Meshes often repeat the same distances from a wall, and nothing else says what lies between.
        """
        own, mesh = _random_parts(len(targets), parts)[part], targets
        if variant is None:
            return own if parts > 1 else slice(None)
        if targets.cells is None:
            mesh = self.memo.get(targets.key, lambda: Domain(targets.points, triangulate(targets)))
        between = inside_cells(mesh, len(own) // 4, np.random.default_rng([part, variant]))
        return selection(own, len(targets), between)

    def _variant(self, case: Case) -> int | None:
        """Which places inside the cells a case is trained on, so that a shared mesh has many."""
        plan, targets = self.plan, case.targets
        triangulated = plan.shape == "walls" and plan.scales.regions and case.region is None
        triangulated = triangulated and not self.frame.is_flat(targets)
        if not plan.head or targets.period.any() or not (triangulated or targets.cells is not None):
            return None
        inputs = case.values[:: 1 + len(case.values) // 64].tobytes() + case.constants.tobytes()
        return crc32(inputs + targets.key.encode()) % VARIANTS

    def _scene(self, case: Case) -> Scene:
        plan, region = self.plan, case.region if self.plan.apart else None
        if plan.apart and region is None:
            raise KernopError(
                f"{case.name} has no output points, but this model's outputs lie in a region of "
                "their own. Give points that fill that region, as in training."
            )
        if not plan.embedded and (region or case.domain).dim < self.frame.dim:
            raise KernopError(
                f"{case.name} is a curve or a surface, but the model was trained on domains that "
                "fill their space. Give the whole domain, and ask for these points with `at`."
            )
        key = case.domain.key, region and region.key, self.training
        return self.memo.get(
            key, lambda: Scene(self.frame, plan, case.domain, region, self.training, key)
        )

    def _node_features(self, case: Case, scene: Scene) -> dict[str, np.ndarray]:
        return {
            f"level {index}": _padded(
                [*case.rows(mapped(case.values, *scene.into[index])), *geometry]
            )
            for index, geometry in enumerate(scene.features)
        }

    def _view(
        self, case: Case, scene: Scene, features: dict, which: Picks, queries: Queries
    ) -> View:
        if self.plan.head:
            if queries.from_inputs is None:
                values = np.zeros((queries.length, case.values.shape[1]), np.float32)
            else:
                values = picked(case.values, queries.from_inputs)
            features = features | {"targets": _padded([*case.rows(values), *queries.features])}
        # A batch also keeps the inputs: as they were read, scaled, and among the features.
        size = (64 + 6 * self.plan.inputs) * (queries.length + sum(scene.counts.values()))
        return View(which, queries.length, size, _Content(scene, queries, features))

    def _instance(self, content: _Content, turn: Turn) -> Instance:
        scene, queries, features = content
        within = self.memo.get(
            (scene.key, turn.space.tobytes()), lambda: scene.within.stencils(turn.space)
        )
        if turn.blind or not turn.is_identity:
            features = {
                name: turned(rows, self._feature_turn(turn, name != "targets"))
                for name, rows in features.items()
            }
        stencils = scene.transfers | within | queries.stencils
        return Instance(features, stencils, scene.counts | {"targets": queries.length})

    def _feature_turn(self, turn: Turn, at_nodes: bool) -> np.ndarray:
        return self.memo.get((turn, at_nodes), lambda: self._turning_matrix(turn, at_nodes))

    def _turning_matrix(self, turn: Turn, at_nodes: bool) -> np.ndarray:
        matrix = block_diag(turn.inputs, representation(self.plan.geometry(at_nodes), turn.space))
        told = told_positions(self.frame, turn, 2 + 2 * self.plan.waves)
        matrix[:, len(turn.inputs) :][:, : len(told)] *= told
        return np.pad(matrix, (0, -len(matrix) % 4))


def _padded(columns: list[Rows]) -> Rows:
    zeros = np.zeros((len(columns[0]), -sum(c.shape[1] for c in columns) % 4), np.float32)
    return joined([*columns, zeros])


@lru_cache(maxsize=16)
def _random_parts(count: int, parts: int) -> list[np.ndarray]:
    return [
        np.sort(part) for part in np.array_split(np.random.default_rng(0).permutation(count), parts)
    ]
