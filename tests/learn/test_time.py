"""Periodic domains, and fields that evolve."""

import numpy as np
import pytest

import kernop
from kernop import Domain, Field, Grid, KernopError, Sample


def ring(size):
    return Domain.from_grid(Grid((size,), (0,), (1,), "open"), period=1)


def bump(x, seed):
    return np.exp(-(((x - np.random.default_rng(seed).random() + 0.5) % 1 - 0.5) ** 2) / 0.002)


def waves(domain, seed, steps, lone=False):
    """Advection and diffusion."""
    rng, k = np.random.default_rng(seed), 2 * np.pi * np.arange(1, 5)
    growth = np.exp(np.outer(-0.04j * k - 2e-4 * k**2, np.arange(steps + 1)))
    u = (np.exp(1j * domain.points * k) * (rng.normal(size=(4, 2)) @ [1, 1j]) @ growth).real
    return Sample(domain, {"u": u[:, 0] if lone else Field(u, timed=True)})


def test_transport_of_narrow_bumps_is_learnt_from_few_pairs_for_any_grid(fit):
    def pair(size, seed):
        x = ring(size).points[:, 0]
        return Sample(ring(size), {"f": bump(x, seed), "u": bump(x - 0.3, seed)})

    model = fit([pair(96, seed) for seed in range(12)])
    for size in (96, 500):
        assert model.evaluate([pair(size, 50), pair(size, 51)])["u"].relative_l2 < 0.005


@pytest.mark.parametrize("placed", [False, True])
def test_position_is_ignored_unless_it_matters(fit, name, placed, tmp_path):
    def pair(seed):
        f, x = waves(ring(32), seed, 0, lone=True)["u"], ring(32).points[:, 0]
        return Sample(ring(32), {"f": f, "u": abs(f) * (1 + 0.8 * placed * np.sin(2 * np.pi * x))})

    fit([pair(i) for i in range(48)], model=name, epochs=25, validation=0.25).save(tmp_path / "m")
    model = kernop.load(tmp_path / "m")
    assert model.description.homogeneous != placed
    assert model.evaluate([pair(i) for i in range(100, 108)])["u"].relative_l2 < 0.15
    flat = model.predict(Sample(ring(32), {"f": np.full(32, 2.0)}))["u"]
    assert (np.ptp(flat) > 0.01) == placed


def test_a_rollout_goes_past_the_frames_of_training(fit):
    model = fit([waves(ring(32), seed, 5) for seed in range(6)], [], [], evolve="u")
    new = waves(ring(50), 99, 12)
    frames = model.rollout(waves(ring(50), 99, 0, lone=True), 12)["u"]
    np.testing.assert_allclose(frames[:, 0], new["u"][:, 0])
    np.testing.assert_allclose(frames[:, 1], model.predict(new)["u"])
    score = model.evaluate(new)["u"]
    errors, still = (np.linalg.norm(u - new["u"], axis=0)[1:] for u in (frames, frames[:, :1]))
    sizes = np.linalg.norm(new["u"], axis=0)[1:]
    np.testing.assert_allclose(
        [score.steps, score.baseline_steps], [errors / sizes, still / sizes], 1e-5
    )
    assert score.steps[-1] < 0.03 < 0.5 < score.baseline_steps[-1]


def test_nonlinear_growth_at_a_fixed_rate_evolves_stably(fit, grid):
    def run(seed, steps):
        rng, domain = np.random.default_rng(seed), grid(17, dim=1)
        rate, start = (
            rng.uniform(0.2, 0.5),
            0.3 + 0.2 * np.sin(rng.uniform(2, 6) * domain.points + seed),
        )
        u = 1 / (1 + (1 / start - 1) * np.exp(-rate * np.arange(steps + 1)))
        return Sample(domain, {"u": Field(u, timed=True), "rate": rate})

    model = fit([run(seed, 12) for seed in range(10)], "rate", [], evolve="u", epochs=12)
    assert max(model.evaluate([run(50, 40), run(51, 40)])["u"].steps) < 0.03


def test_a_field_without_frames_cannot_evolve(fit, pairs, model):
    with pytest.raises(KernopError, match='"u" has no series of frames'):
        fit(pairs, [], [], evolve="u")
    with pytest.raises(KernopError, match="takes no steps"):
        model.rollout(pairs[0], 3)


def test_a_period_shorter_than_the_data_is_refused(fit):
    x = np.linspace(0, 6.2, 20)
    with pytest.raises(KernopError, match=r"span \[6.2\], which is more than the period \[1.0\]"):
        fit(Sample(Domain(x, period=1), {"f": x, "u": x}))


def test_scattered_points_in_a_channel_keep_their_area():
    points = np.random.default_rng(0).random((1000, 2)) * [6.28, 1]
    assert Domain(points, period=[6.28, 0]).measure == pytest.approx(6.28, rel=0.01)
