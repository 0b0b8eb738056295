"""Rounds of training, and the choice among them, on a clock that ticks once a step."""

import time

import numpy as np
import pytest

import kernop
from kernop import Sample
from kernop.learn import schedule
from kernop.learn.selection import Selection


@pytest.fixture
def tick(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    return lambda *_: clock.append(clock.pop() + 1)


@pytest.mark.parametrize(
    ("seconds", "ends"),
    [(2500, [2500]), (10_000, [1000, 10_000]), (30_000, [1000, 5000, 30_000])],
)
def test_rounds_grow_and_the_last_takes_the_time_that_is_left(seconds, ends):
    run, found, factors = schedule.Schedule.of(None, seconds, in_rounds=True), [], []
    while run.fraction < 1:
        factors.append(run.factor)
        if run.advance(len(factors)):
            found.append(len(factors))
    assert found == ends
    assert max(factors[end - 1] for end in ends) < 2e-3
    assert min(factors[start + 100] for start in [0, *ends[:-1]]) > 0.85


def test_the_rate_does_not_fall_while_graphs_are_built():
    run, now = schedule.Schedule.of(None, 1000, in_rounds=False), 0
    for _ in range(200):
        paused = 7 * (run.step < 100)
        now += paused + 1
        run.advance(now, paused)
    assert (run.fraction, run.factor) == pytest.approx((0.9, 1 / 3), abs=0.01)


def test_a_round_wins_only_by_more_than_chance():
    selection, first = Selection(), np.array([1.0, 2, 3, 4])
    for epoch, gains in enumerate([0, [0.5, -0.4, 0.5, -0.4], 0.01, np.nan]):
        selection.offer(first - gains, epoch, blind=False)
    assert (selection.epoch, selection.misses) == (2, 1)


def test_training_on_noise_keeps_an_early_round_and_stops(monkeypatch, tick, grid):
    monkeypatch.setattr(schedule, "FIRST_ROUND", 20)
    rng = np.random.default_rng(0)
    noise = [Sample(grid(3), {"f": rng.normal(size=9), "u": rng.normal(size=9)}) for _ in range(40)]
    model = kernop.fit(noise, "f", "u", minutes=100, batch_size=4, validation=0.2, progress=tick)
    assert (model.report["kept_epoch"], model.report["epochs"]) == (2.5, 52.5)
    assert np.mean([model.evaluate(sample)["u"].relative_l2 for sample in noise]) > 0.8
