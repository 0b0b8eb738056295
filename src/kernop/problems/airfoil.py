"""Potential flow of unit speed round a random profile, with the Kutta condition.

A profile is the Joukowski image z = (ζ + 1/ζ + 2) / 4 of a smooth oval through ζ = 1, so its chord
is about 1 and its sharp trailing edge lies at (1, 0). The stream function is harmonic in either
plane. It is solved round the oval, where it has no singularity.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import skfem
from jaxtyping import Complex, Int
from scipy.interpolate import make_interp_spline

from kernop.geometry import Domain, Field, Sample
from kernop.problems import elements, runs

__all__ = ["Profile", "generate", "sample", "solve"]

FAR = 36  # the far field, in radii of the oval: 10 chords
CLUSTERING = 2  # of the rings towards the wall

Rings = Complex[np.ndarray, "around outward"]


@dataclass(frozen=True)
class Profile:
    """The circle about `centre` through ζ = 1, with `bulges` as Fourier terms of its log radius."""

    centre: complex
    bulges: tuple[complex, ...] = ()

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        thickness, camber = rng.uniform(0.08, 0.16), rng.uniform(0, 0.1)
        bulges = thickness * rng.uniform(-0.35, 0.35, (2, 2)) @ [1, 1j]
        return cls(complex(-thickness, camber), tuple(bulges))

    def place(self, around: np.ndarray, outward: np.ndarray) -> np.ndarray:
        """ζ. From 0 to 1, `around` circles from the trailing edge and `outward` goes far away."""
        turn = np.exp(2j * np.pi * around)
        # The fourth power leaves the cusp as it is, so that the two sides never cross.
        bulge = np.sin(np.pi * around) ** 4 * np.polyval([*self.bulges, 0], turn).real
        rise = np.expm1(CLUSTERING * outward) / np.expm1(CLUSTERING)
        return self.centre + (1 - self.centre) * turn * np.exp(bulge * (1 - rise)) * FAR**rise


def solve(profile: Profile, angle: float, around: int) -> tuple[Rings, Rings]:
    """The points x + iy of an O-mesh and the velocities there. The angle is in degrees."""
    s, t = np.linspace(0, 1, around + 1), np.linspace(0, 1, around // 2 + 1)
    zeta = profile.place(s[:, None], t)
    psi = _stream_functions(profile, np.radians(angle), around, len(t))

    # Values at the vertices are more accurate than the elements' slopes, so splines give those.
    def slopes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        closed = np.concatenate([values[:around], values[:1]])
        along = make_interp_spline(s, closed, 5, bc_type="periodic")(s[:-1], 1)
        return along, make_interp_spline(t, closed[:-1], 5, axis=1)(t, 1)

    (psi_s, psi_t), (x_s, x_t) = slopes(psi), slopes(np.stack([zeta.real, zeta.imag], axis=-1))
    zeta, zeta_s, zeta_t = zeta[:-1], x_s @ [1, 1j], x_t @ [1, 1j]
    kutta = [1, -psi_t[0, 0, 0] / psi_t[0, 0, 1]]  # the flow stands still at ζ = 1
    flow = (psi_t @ kutta * zeta_s - psi_s @ kutta * zeta_t) / (zeta_s.conj() * zeta_t).imag
    stretch = np.conj(1 - zeta**-2)
    stretch[0, 0] = 1
    velocity = flow / stretch
    # At the trailing edge both vanish. Their ratio is smooth along the wall.
    velocity[0, 0] = velocity[[-2, -1, 1, 2], 0] @ [-1, 4, 4, -1] / 6
    return (zeta + 1 / zeta + 2) / 4, velocity


def _stream_functions(profile: Profile, angle: float, around: int, outward: int) -> np.ndarray:
    """The stream and a vortex on the last axis, by biquadratic elements; both are 0 on the wall."""
    quads = _quads(around, outward)
    mesh = skfem.MeshQuad2.from_mesh(
        skfem.MeshQuad(np.zeros((2, around * outward)), quads.T.copy())
    )
    element, steps = mesh.elem(), np.empty(mesh.doflocs.shape)
    firsts = np.array(np.divmod(quads[:, 0], outward))
    steps[:, mesh.dofs.element_dofs] = firsts[:, None] + element.doflocs.T[::-1, :, None]
    zeta = profile.place(steps[0] / around, steps[1] / (outward - 1))
    basis = skfem.Basis(
        replace(mesh, doflocs=np.array([zeta.real, zeta.imag])), element, intorder=4
    )

    fixed = basis.get_dofs().all()
    arm, far = (zeta[fixed] - profile.centre) * np.exp(-1j * angle), steps[1, fixed] > 0
    values = far[:, None] * np.c_[(arm + abs(1 - profile.centre) ** 2 / arm).imag, far]
    matrix = elements.stiffness.assemble(basis, a=1.0)
    psi = elements.solve_dirichlet(matrix, np.zeros((basis.N, 2)), fixed, values)
    return psi[: around * outward].reshape(around, outward, 2)


def _quads(around: int, outward: int) -> Int[np.ndarray, "cell 4"]:
    """Anticlockwise, where point (i, j) is number i * outward + j."""
    i, j = np.mgrid[:around, : outward - 1].reshape(2, -1)
    here, ahead = i * outward + j, (i + 1) % around * outward + j
    return np.c_[here, here + 1, ahead + 1, ahead]


def sample(resolution: int = 96, *, seed: int = 0, index: int = 0) -> Sample:
    """The "velocity" and "pressure" coefficient at an "angle" of attack of −4 to 8 degrees.

    "wall" is 1 on the `resolution` points of the profile, which come in order from its trailing
    edge over the upper side. The profile and the angle depend on (seed, index) alone.
    """
    runs.require_at_least(16, "resolution", resolution)
    rng = runs.random_stream(seed, index)
    profile, angle = Profile.random(rng), rng.uniform(-4, 8)
    z, velocity = solve(profile, angle, resolution)
    quads = _quads(*z.shape)
    # The map opens right angles at the trailing edge to straight ones, so diagonals must end there.
    quads[len(quads) // 2 :] = np.roll(quads[len(quads) // 2 :], 1, axis=1)
    domain = Domain(
        np.c_[z.real.ravel(), z.imag.ravel()], quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    )
    velocity = velocity.ravel()
    fields = {
        "angle": Field(np.array(angle), "sample"),
        "wall": Field((np.arange(z.size) % z.shape[1] == 0).astype(float), "points"),
        "velocity": Field(np.c_[velocity.real, velocity.imag], "points", "vector"),
        "pressure": Field(1 - np.abs(velocity) ** 2, "points"),
    }
    return Sample(domain, fields)


generate = runs.mesh_generator(sample)
