"""Steady heat conduction in the unit cube, from a hot spherical cavity to the air outside.

ΔT = 0, with T = 1 on the cavity and −∂T/∂n = biot · T on the cube's faces.
"""

from collections.abc import Callable

import numpy as np
import skfem
from jaxtyping import Float, Int
from skfem.models import mass

from kernop.geometry import Domain, Field, Sample
from kernop.problems import elements, runs
from kernop.problems.elements import Points

__all__ = ["generate", "sample", "solve"]


def shell_mesh(
    centre: Points, radius: float, resolution: int
) -> tuple[Points, Int[np.ndarray, "cell 4"]]:
    """Tetrahedra in layers between the sphere and the cube, along rays from the centre."""
    cube = skfem.MeshTet.init_tensor(*[np.linspace(0, 1, resolution)] * 3)
    used, triangles = np.unique(cube.facets[:, cube.boundary_facets()].T, return_inverse=True)
    outer = cube.p.T[used]
    shrink = radius / np.linalg.norm(outer - centre, axis=1, keepdims=True)
    layers = [centre + (outer - centre) * shrink**t for t in np.linspace(1, 0, resolution)[:-1]]
    points = np.concatenate([*layers, outer])
    # With corners in rising order, neighbouring prisms cut their common side alike.
    below = np.sort(triangles, axis=1) + len(used) * np.arange(resolution - 1)[:, None, None]
    prisms = np.concatenate([below, below + len(used)], axis=2)
    cells = prisms[..., [[0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5]]].reshape(-1, 4)
    inverted = np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]]) < 0
    cells[inverted] = cells[inverted][:, [1, 0, 2, 3]]
    return points, cells


def solve(
    centre: Points,
    radius: float,
    biot: float,
    resolution: int,
    inflow: Callable[[Points, Points], np.ndarray] | None = None,
) -> tuple[Domain, Float[np.ndarray, " point"]]:
    """The mesh and T on it, by quadratic elements that follow the sphere.

    `inflow(x, normal)` is ∂T/∂n + biot · T on the cube's faces, by default 0.
    """
    points, cells = shell_mesh(centre, radius, resolution)

    def onto_sphere(x: Points) -> Points:
        level = np.linalg.norm(x - centre, axis=1, keepdims=True) / radius
        return np.where(level < 1, centre + (x - centre) / level, x)

    basis = elements.curved_basis(points, cells, onto_sphere)
    facets = basis.mesh.boundary_facets()
    hot = basis.mesh.facets[0, facets] < len(points) // resolution
    # The cube's faces are flat, and scikit-fem integrates over straight cells' facets much faster.
    straight = skfem.MeshTet(points.T.copy(), basis.mesh.t)
    faces = skfem.FacetBasis(straight, basis.elem, facets=facets[~hot])
    matrix = elements.stiffness.assemble(basis, a=1.0) + biot * mass.assemble(faces)
    x, normals = elements.quadrature_points(faces), np.moveaxis(np.asarray(faces.normals), 0, -1)
    load = elements.load.assemble(faces, f=inflow(x, normals) if inflow else 0.0)
    system = skfem.condense(matrix, load, x=basis.ones(), D=basis.get_dofs(facets[hot]))
    temperature = skfem.solve(*system, solver=skfem.solver_iter_pcg(rtol=1e-10))
    return Domain(points, cells), temperature[: len(points)]


def sample(resolution: int = 7, *, seed: int = 0, index: int = 0) -> Sample:
    """The temperature "T" for a "biot" number of 1 to 10, with `resolution` points along an edge.

    The cavity and the number depend on (seed, index) alone.
    """
    runs.require_at_least(4, "resolution", resolution)
    rng = runs.random_stream(seed, index)
    centre, radius, biot = rng.uniform(0.38, 0.62, 3), rng.uniform(0.12, 0.24), 10 ** rng.random()
    domain, temperature = solve(centre, radius, biot, resolution)
    return Sample(
        domain, {"biot": Field(np.array(biot), "sample"), "T": Field(temperature, "points")}
    )


generate = runs.mesh_generator(sample)
