import numpy as np
import pytest
from scipy.integrate import solve_ivp

from kernop.errors import KernopError
from kernop.problems import burgers


def exact(x, t, viscosity, speed):
    """The Cole–Hopf image of φ = 1.05 + cos 2πx, carried along at `speed`."""
    decay, phase = np.exp(-4 * np.pi**2 * viscosity * t), 2 * np.pi * (x - speed * t)
    return speed + 4 * np.pi * viscosity * decay * np.sin(phase) / (1.05 + decay * np.cos(phase))


def test_solver_converges_exponentially():
    errors = []
    for n in (16, 32, 64, 128):
        x = np.arange(n) / n
        u = burgers.solve(exact(x, 0, 0.02, 0.3), 0.02, 0.25, 2)
        errors.append(np.abs(u[2] - exact(x, 0.5, 0.02, 0.3)).max())
    gains = np.divide(errors[:-1], errors[1:])
    assert 10 < gains[0] < gains[1] < gains[2]
    assert errors[-1] < 1e-10


@pytest.mark.parametrize("viscosity", [0.1, 0.005])
def test_trajectories_agree_with_stepping_the_equation_in_time(viscosity):
    u = burgers.generate(1, 512, seed=2, frames=3, viscosity=viscosity)["u"][0]
    k = 2j * np.pi * np.arange(257)

    def rate(_, waves):
        return viscosity * k**2 * waves - k * np.fft.rfft(np.fft.irfft(waves) ** 2) / 2

    kept = 40 if viscosity == 0.1 else 160  # the rest has decayed, and would make the steps tiny
    stepped = solve_ivp(
        lambda t, w: rate(t, np.pad(w, (0, 257 - kept)))[:kept],
        (0, 0.5),
        np.fft.rfft(u[1].astype(float))[:kept],
        rtol=1e-6,
    )
    assert np.abs(np.fft.irfft(stepped.y[:, -1], 512) - u[2]).max() < 1e-4 * np.abs(u[2]).max()


def test_samples_are_the_same_functions_at_every_resolution_and_in_trajectories():
    coarse, fine = burgers.generate(3), burgers.generate(3, 2048)
    frames = burgers.generate(3, 16, frames=5)["u"]
    for name, frame in ("u0", 0), ("u1", 4):
        np.testing.assert_allclose(coarse[name], fine[name][:, ::8], atol=1e-7)
        np.testing.assert_allclose(coarse[name][:, ::16], frames[:, frame], atol=1e-7)


def test_initial_states_have_the_stated_variance():
    states = np.array([burgers.initial_state(256, index=i) for i in range(1000)])
    variance = 2 * np.sum(625 / ((2 * np.pi * np.arange(1, 1000)) ** 2 + 25) ** 2)
    assert states.var() == pytest.approx(variance, rel=0.1)


def test_the_least_viscosity_keeps_the_maximum_principle():
    u = burgers.generate(20, 1024, frames=4, viscosity=0.001)["u"]
    assert (np.diff(np.abs(u).max(axis=2)) < 0).all()
    with pytest.raises(KernopError, match="viscosity"):
        burgers.generate(1, viscosity=0.0)
