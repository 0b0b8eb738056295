"""Training on awkward numbers, and what it refuses."""

import time
from pathlib import Path

import numpy as np
import pytest
import torch

import kernop
from kernop import Config, Domain, KernopError, Sample
from kernop.learn.examples import Examples
from kernop.learn.loss import Loss
from kernop.learn.scores import score
from kernop.learn.soap import Soap
from kernop.learn.survey import survey
from kernop.nn.memo import Memo
from kernop.nn.operator import View


def remade(pairs, **makers):
    return [Sample(s.domain, {name: make(s) for name, make in makers.items()}) for s in pairs]


def test_the_same_seed_and_epochs_give_the_same_weights(fit, name, pairs):
    state = torch.get_rng_state()
    a, b, c = (fit(pairs, model=name, seed=seed, symmetry="box").state_dict() for seed in (1, 1, 2))
    assert all(torch.equal(a[key], b[key]) for key in a)
    assert not any(torch.equal(a[key], c[key]) for key in a if "network" in key and a[key].any())
    assert torch.equal(state, torch.get_rng_state())


def test_offsets_tiny_values_constants_and_zeros_are_all_learnt_together(fit, pairs):
    data = remade(
        pairs,
        f=lambda s: (s["f"] * 1e-9).astype(">f8"),
        flag=lambda s: s["f"] > 1e9,
        p=lambda s: (101325 + 40 * s["u"]).astype(np.float32),
        tiny=lambda s: 1e-9 * s["u"],
        constant=lambda s: np.full(81, 7),
        zero=lambda s: 0 * s["u"],
    )
    model = fit(data[1:], ["f", "flag"], ["p", "tiny", "constant", "zero"], epochs=40)
    predicted, scores = model.predict(data[0]), model.evaluate(data[0])
    assert scores["p"].relative_l2 < 0.15 * scores["p"].baseline_relative_l2
    assert scores["tiny"].relative_l2 < 0.15
    assert (predicted["constant"] == 7).all()
    assert scores["zero"].relative_l2 == scores["zero"].max_error == 0


def test_a_single_sample_is_learnt_and_nothing_is_held_out(fit, name, pairs):
    model = fit(pairs[0], model=name, epochs=150)
    assert model.report["validation_samples"] == 0
    assert model.evaluate(pairs[0])["u"].relative_l2 < 0.1


def test_validation_samples_are_not_trained_on(fit, grid):
    rng = np.random.default_rng(0)
    noise = [Sample(grid(3), {"f": rng.normal(size=9), "u": rng.normal(size=9)}) for _ in range(20)]
    model = fit(noise, epochs=150, validation=0.25)
    errors = sorted(model.evaluate(sample)["u"].relative_l2 for sample in noise)
    assert (model.report["samples"], model.report["validation_samples"]) == (15, 5)
    assert model.report["validation"]["u"] == pytest.approx(np.mean(errors[15:]), rel=1e-4)
    assert errors[14] < 0.3 < errors[15]


def test_the_schedule_fits_the_minutes_from_when_they_started(monkeypatch, pairs):
    clock, seen = [1000.0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def tick(progress):
        clock[0] += 1
        seen.append(progress.fraction)

    kernop.fit(pairs, "f", "u", minutes=0.5, started=980.0, progress=tick)
    assert seen == pytest.approx([*(np.arange(10) / 9.8), 1], abs=0.03)


def test_a_loss_that_is_not_finite_is_reported(fit, pairs):
    with pytest.raises(KernopError, match="not finite"):
        fit(pairs, learning_rate=1e12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": "U"}, '"U" does not exist. The fields are "f", "u"'),
        ({"outputs": []}, "No outputs"),
        ({"inputs": "u"}, "both an input and an output"),
        ({"minutes": 1}, "Both minutes and epochs"),
        ({"epochs": 0}, '"epochs" cannot be 0'),
        ({"epoch": 3}, '"epoch" is unknown'),
        ({"gkn": {"width": 3}}, '"gkn.width" is unknown'),
        ({"multiscale": {"channels": [20]}}, "multiple of 16"),
        ({"model": "fno"}, "'gkn' or 'green'"),
        ({"vectors": "u"}, "components on the last axis"),
        ({"vectors": "w"}, '"w" is named as a vector'),
    ],
)
def test_bad_options_are_refused(fit, pairs, arguments, message):
    with pytest.raises(KernopError, match=message):
        fit(pairs, **arguments)


def test_a_later_sample_of_another_shape_is_refused_by_name(fit, pairs):
    odd = Sample(pairs[0].domain, {"f": pairs[0]["f"], "u": np.ones((81, 2))}, name="run 3")
    with pytest.raises(KernopError, match='run 3: field "u" has shape'):
        fit([*pairs[:3], odd])


def test_the_config_of_the_paper_gives_its_network(pairs):
    config = Config.from_toml(Path(__file__).parents[2] / "configs" / "paper.toml")
    network = kernop.fit(pairs[0], "f", "u", config=config, epochs=1).network
    layers = [(layer.in_features, layer.out_features) for layer in network.kernel.basis[::2]]
    assert layers == [(6, 512), (512, 1024)]
    assert network.kernel.matrices.numel() == 1025 * 4096


def test_scores_by_measure_and_by_point():
    true, weights = np.array([[3.0], [4.0]]), np.array([9.0, 1.0])
    assert score(0 * true, true, weights, 0).relative_l2 == 1
    found = score(true + np.array([[0], [2]]), true, weights, 3)
    assert found.relative_l2 == pytest.approx((4 / 97) ** 0.5)
    assert found.relative_l2_points == pytest.approx(2 / 5)
    assert (found.rmse, found.max_error) == pytest.approx((0.4**0.5, 2))
    assert found.baseline_relative_l2 == pytest.approx(97**-0.5)


def test_the_loss_counts_a_dense_corner_and_a_sparse_far_field(fit):
    domain = Domain(np.arange(4.0), weights=[1e-9, 1e-9, 1e-9, 1])
    sample = Sample(domain, {"u": np.array([-1.0, 1, -1, 1])})
    model = fit(sample, [], epochs=1)
    found = survey([sample], (), model.description.outputs)
    examples = Examples([sample], model.codec, found, Memo(0), Memo(0))
    loss, truth, (turn,) = Loss(examples), torch.tensor(sample["u"]), model.codec.turns

    def wrong_by(*errors):
        predicted = (truth + torch.tensor(errors))[:, None].float()
        return loss(predicted, [examples[0]], [View(slice(None), 4, 0, None)], [turn]).item()

    assert wrong_by(1, 0, 0, 0) == pytest.approx((0 + 0.5) / 2, abs=1e-3)
    assert wrong_by(0, 0, 0, 1) == pytest.approx((1 + 0.5) / 2, abs=1e-3)


def descend(step, weight, steps=300):
    """On a quadratic that is ill-conditioned along no axis."""
    generator = torch.Generator().manual_seed(0)
    turn = torch.linalg.qr(torch.randn(12, 12, generator=generator)).Q
    matrix, goal = (
        torch.logspace(-2, 0, 12)[:, None] * turn,
        torch.randn(12, 8, generator=generator),
    )
    for index in range(steps):
        loss = (matrix @ (weight - goal)).square().sum()
        loss.backward()
        step(0.1 * (1 - index / steps), index + 1)
    return loss.item()


def test_soap_without_rotation_is_adamw_and_with_it_is_far_better():
    weights = [torch.zeros(12, 8, requires_grad=True) for _ in range(3)]
    adam = torch.optim.AdamW(weights[:1], betas=Soap.BETAS, eps=1e-12, weight_decay=0.001)

    def adam_step(rate, _):
        adam.param_groups[0]["lr"] = rate
        adam.step()
        adam.zero_grad()

    def soap_step(soap):
        return lambda *when: (soap.gather(), soap.step(*when))

    soaps = Soap(weights[1:2], 0.001, rotate=False), Soap(weights[2:], 0.001)
    steps = adam_step, *map(soap_step, soaps)
    theirs, plain, rotated = map(descend, steps, weights)
    assert plain == pytest.approx(theirs, rel=0.05)
    assert rotated < plain / 10


def test_soap_takes_no_leap_when_its_bases_turn():
    generator, weight = torch.Generator().manual_seed(0), torch.zeros(40, 16, requires_grad=True)
    soap, longest = Soap([weight]), 0
    for step in range(1, 9):
        rows = torch.randn(2, 40, generator=generator)
        weight.grad, before = rows.T @ torch.randn(2, 16, generator=generator), weight.clone()
        soap.gather()
        soap.step(1.0, step)
        longest = max(longest, (weight - before).square().mean().sqrt())
    assert longest < 2
