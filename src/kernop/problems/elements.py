"""Quadratic finite elements on meshes with curved walls, by scikit-fem."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import skfem
from jaxtyping import Float, Int
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import splu
from skfem.helpers import dot, grad

Points = Float[np.ndarray, "*point dim"]
Function = Callable[[Points], Float[np.ndarray, "*point"]]

stiffness = skfem.BilinearForm(lambda u, v, w: w.a * dot(grad(u), grad(v)))
load = skfem.LinearForm(lambda v, w: w.f * v)


def curved_basis(
    points: Points, cells: Int[np.ndarray, "cell corner"], onto_wall: Callable[[Points], Points]
) -> skfem.CellBasis:
    """The basis on triangles or tetrahedra. Its first unknowns are the values at `points`.

    `onto_wall` takes the nodes on the straight boundary facets to the true boundary.
    """
    straight, curved = {2: (skfem.MeshTri, skfem.MeshTri2), 3: (skfem.MeshTet, skfem.MeshTet2)}[
        points.shape[1]
    ]
    mesh = curved.from_mesh(straight(points.T.copy(), cells.T.copy()))
    nodes, outer = mesh.doflocs.copy(), mesh.dofs.get_facet_dofs(mesh.boundary_facets()).flatten()
    nodes[:, outer] = onto_wall(nodes[:, outer].T).T
    return skfem.Basis(replace(mesh, doflocs=nodes), mesh.elem())


def quadrature_points(basis: skfem.AbstractBasis) -> Points:
    return np.moveaxis(np.asarray(basis.global_coordinates()), 0, -1)


def solve_dirichlet(
    matrix: csr_matrix, loads: np.ndarray, fixed: Int[np.ndarray, " fixed"], values: np.ndarray
) -> np.ndarray:
    """Solve a positive definite system, for one load or a column each, with `values` at `fixed`."""
    free = np.setdiff1d(np.arange(len(loads)), fixed)
    u = np.zeros(loads.shape)
    u[fixed] = values
    options = {"permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}}
    factors = splu(matrix[free][:, free].tocsc(), diag_pivot_thresh=0, **options)
    u[free] = factors.solve((loads - matrix @ u)[free])
    return u
