"""Problems on meshes, clouds and surfaces. Each sampler takes a generator and a fineness."""

import numpy as np
from scipy.fft import dstn
from scipy.integrate import quad
from scipy.spatial import ConvexHull, Delaunay

from kernop import Domain, Field, Grid, Sample


def ring_cells(around, outward):
    """The triangles of a mesh whose point (i, j) is number i * outward + j, closed along i."""
    i, j = np.mgrid[:around, : outward - 1].reshape(2, -1)
    a, b = i * outward + j, (i + 1) % around * outward + j
    return np.r_[np.c_[a, b, b + 1], np.c_[a, b + 1, a + 1]]


def airfoil(rng, fineness=1.0):
    """Potential flow round a Joukowski airfoil, slowed in a layer 0.5% of the chord thick.

    The far field is 10 chords away, and edges there are over 1000 times as long as at the wall.
    """
    centre, angle = complex(-rng.uniform(0.08, 0.2), rng.uniform(0, 0.12)), rng.uniform(-0.1, 0.15)
    radius = abs(1.02 - centre)
    around, outward = round(96 * fineness), round(48 * fineness)
    heights = 0.01 * np.expm1(np.linspace(0, np.log(4000), outward))
    directions = np.exp(2j * np.pi * (np.arange(around) + rng.random()) / around)
    s = (directions[:, None] * (radius + heights)).ravel()
    circulation = 2 * radius * np.sin(angle - np.angle(1.02 - centre))
    plane = np.exp(-1j * angle) - np.exp(1j * angle) * radius**2 / s**2 + 1j * circulation / s
    z, stretch = s + centre + 1 / (s + centre), 1 - 1 / (s + centre) ** 2
    flow = np.conj(plane / stretch)
    depth = np.abs(z.reshape(around, outward) - z[::outward, None]).ravel()
    velocity = flow * -np.expm1(-depth / 0.02)
    domain = Domain(np.c_[z.real, z.imag] / 4, ring_cells(around, outward))
    fields = {
        "angle": angle,
        "velocity": Field(np.c_[velocity.real, velocity.imag], kind="vector"),
        "pressure": 1 - np.abs(flow) ** 2,
    }
    return Sample(domain, fields)


def ellipsoid(rng, fineness=1.0):
    """The pressure of potential flow along x, on the surface of an ellipsoid. Geometry alone."""
    axes, count = rng.uniform([0.7, 0.3, 0.3], [1.2, 0.7, 0.7]), round(1500 * fineness**2)
    height, turn = (2 * np.arange(count) + 1) / count - 1, np.arange(count) * np.pi * (3 - 5**0.5)
    sphere = np.c_[np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(turn), np.sin(turn)], height]
    sphere = sphere @ np.linalg.qr(rng.normal(size=(3, 3))).Q
    normals = sphere / axes / np.linalg.norm(sphere / axes, axis=1, keepdims=True)
    integral, _ = quad(lambda t: 1 / (axes[0] ** 2 + t) / np.prod(axes**2 + t) ** 0.5, 0, np.inf)
    speeds = (2 / (2 - axes.prod() * integral)) ** 2 * (1 - normals[:, 0] ** 2)
    return Sample(Domain(sphere * axes, ConvexHull(sphere).simplices), {"pressure": 1 - speeds})


def plate(rng, fineness=1.0):
    """−Δu = 1 on a square with a hole at any place, u = 0 on both rims. Geometry alone."""
    from skfem import Basis, ElementTriP1, MeshTri, condense, solve
    from skfem.models import laplace, unit_load

    centre, radius, size = rng.uniform(0.3, 0.7, 2), rng.uniform(0.08, 0.2), round(44 * fineness)
    points = Grid((size, size), (0, 0), (1, 1)).points()
    inner = (points > 0).all(axis=1) & (points < 1).all(axis=1)
    points += inner[:, None] * rng.uniform(-0.3, 0.3, points.shape) / size
    angles = np.linspace(0, 2 * np.pi, round(8 * radius * size), endpoint=False)
    rim = centre + radius * np.c_[np.cos(angles), np.sin(angles)]
    points = np.r_[points[np.linalg.norm(points - centre, axis=1) > radius + 0.5 / size], rim]
    cells = Delaunay(points).simplices
    cells = cells[cells.min(axis=1) < len(points) - len(rim)]
    basis = Basis(MeshTri(points.T.copy(), cells.T.copy()), ElementTriP1())
    u = solve(*condense(laplace.assemble(basis), unit_load.assemble(basis), D=basis.get_dofs()))
    return Sample(Domain(points, cells), {"u": u})


def _sine_series(rng, dim, modes):
    """The coefficients of a smooth random f and of the u with −Δu = f, zero on the unit box."""
    squares = np.pi**2 * ((np.indices((modes,) * dim) + 1) ** 2).sum(axis=0)
    f = rng.normal(size=squares.shape) * 100 / (squares + 25)
    return f, f / squares


def cloud(rng, fineness=1.0):
    """Poisson's equation on the unit square, at new random points for each sample."""
    coefficients, points = _sine_series(rng, 2, 8), rng.random((round(2000 * fineness**2), 2))
    x, y = np.sin(np.pi * points.T[..., None] * np.arange(1, 9))
    f, u = (np.vecdot(x @ each, y) for each in coefficients)
    return Sample(Domain(points), {"f": f, "u": u})


def cube(rng, fineness=1.0):
    """Poisson's equation on a grid over the unit cube."""
    size = round(16 * fineness) + 1
    f, u = (np.pad(dstn(c, 1, (size - 2,) * 3), 1) for c in _sine_series(rng, 3, 5))
    return Sample(Domain.from_grid(Grid((size,) * 3, (0, 0, 0), (1, 1, 1))), {"f": f, "u": u})
