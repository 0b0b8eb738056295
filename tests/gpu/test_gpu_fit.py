import numpy as np
import pytest
import torch

import kernop
from kernop import Domain, Grid, Sample


@pytest.fixture(scope="module")
def pairs():
    """−Δu = f on the unit square, with two modes."""
    domain = Domain.from_grid(Grid((13, 13), (0, 0), (1, 1)))
    modes = np.array([[1, 1], [1, 2]])
    sines, rates = np.sin(np.pi * domain.points[:, None] * modes).prod(2), (modes**2).sum(1)
    amplitudes = np.random.default_rng(0).normal(size=(16, 2))
    return [
        Sample(domain, {"f": sines @ f, "u": sines @ (f / np.pi**2 / rates)}) for f in amplitudes
    ]


@pytest.mark.parametrize("name", ["multiscale", "gkn", "green"])
def test_a_model_trained_on_the_gpu_predicts_the_same_on_the_cpu(pairs, name, tmp_path):
    model = kernop.fit(pairs, "f", "u", model=name, epochs=40, batch_size=4, device="cuda")
    assert all(parameter.is_cuda for parameter in model.network.parameters())
    assert model.evaluate(pairs)["u"].relative_l2 < 0.3
    model.save(tmp_path / "model.safetensors")
    loaded = kernop.load(tmp_path / "model.safetensors", device="cpu")
    found, expected = (each.predict(pairs[0])["u"] for each in (loaded, model))
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["multiscale", "gkn"])
def test_training_steps_never_wait_for_the_gpu(pairs, name):
    watched = []

    def watch(progress):
        watched.append(0.2 < progress.fraction < 0.8)
        torch.cuda.set_sync_debug_mode("error" if watched[-1] else "default")

    kernop.fit(pairs, "f", "u", model=name, epochs=20, batch_size=4, device="cuda", progress=watch)
    assert sum(watched) >= 40
