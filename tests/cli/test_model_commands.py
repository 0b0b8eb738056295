import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

from kernop import learn
from kernop.cli import demo, main
from kernop.errors import KernopError
from kernop.geometry import Grid
from kernop.io import read, write_arrays
from kernop.problems import darcy

POINTS = Grid((8, 8), (0, 0), (1, 1), "open").points()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    write_arrays(folder / "d.npz", darcy.generate(4, 8) | {"unused": np.full((4, 8, 8), np.nan)})
    flags = ["--inputs", "a", "--outputs", "u", "--epochs", "1", "--grid", "open"]
    assert main(["train", str(folder / "d.npz"), "-o", str(folder / "m.safetensors"), *flags]) == 0
    return folder


@pytest.fixture
def model(kernop, trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return learn.load("m.safetensors")


def test_evaluate_scores_what_predict_writes(kernop, model):
    kernop("predict m.safetensors d.npz -o p.npz")
    predicted, true = np.load("p.npz")["u"], np.load("d.npz")["u"]
    errors = np.linalg.norm(predicted - true, axis=(1, 2)) / np.linalg.norm(true, axis=(1, 2))
    result = json.loads(kernop("evaluate m.safetensors d.npz --json").out)
    assert result["samples"] == 4
    assert result["fields"]["u"]["relative_l2"] == pytest.approx(errors.mean(), rel=1e-3)
    assert "relative L2" in kernop("evaluate m.safetensors d.npz").out


def test_a_grid_model_predicts_on_points_and_at_points(kernop, model):
    np.savez("cloud.npz", points=POINTS, a=np.load("d.npz")["a"].reshape(4, 64))
    kernop("predict m.safetensors cloud.npz -o p.h5")
    expected = model.predict(read("cloud.npz")[3])["u"]
    np.testing.assert_allclose(read("p.h5")[3]["u"], expected, atol=1e-6)

    np.savez("probes.npz", points=POINTS[20:27])
    kernop("predict m.safetensors d.npz --at probes.npz -o p.npz")
    expected = model.predict(read("d.npz", like=model)[3], at=POINTS[20:27])["u"]
    np.testing.assert_allclose(np.load("p.npz")["u"][3], expected, atol=1e-6)
    np.testing.assert_array_equal(np.load("p.npz")["points"], POINTS[20:27])


def test_parameters_alone_predict_on_the_training_grid_with_its_axes(kernop):
    rng = np.random.default_rng(0)
    np.savez("d.npz", mu=rng.random((2, 4)), u=rng.random((9, 1, 4)))
    kernop(
        "train d.npz --inputs mu --outputs u -o m.safetensors --epochs 1 --sample-axis last --dim 1"
    )
    np.savez("new.npz", mu=rng.random((2, 6)))
    kernop("predict m.safetensors new.npz -o p.npz")
    assert np.load("p.npz")["u"].shape == (9, 1, 6)


def test_geometry_alone_predicts_from_points(kernop):
    points = np.stack([POINTS * scale for scale in (1, 0.9, 0.8)])
    np.savez("d.npz", points=points, u=points[..., 0])
    kernop("train d.npz --outputs u -o m.safetensors --epochs 1")
    np.savez("new.npz", points=points[1:])
    kernop("predict m.safetensors new.npz -o p.npz")
    assert np.load("p.npz")["u"].shape == (2, 64)
    np.testing.assert_array_equal(np.load("p.npz")["points"], points[1:])


def test_flags_override_the_config_file(kernop, model, monkeypatch):
    seen = {}

    def fit(data, inputs, outputs, **settings):
        seen.update(settings, inputs=inputs)
        raise KernopError("enough")

    monkeypatch.setattr(learn, "fit", fit)
    Path("c.toml").write_text('model = "gkn"\nepochs = 7\nseed = 3\n')
    before = time.monotonic()
    kernop("train d.npz --inputs a,u --outputs u -o n --config c.toml --minutes 2 --seed 0", 1)
    config = seen["config"]
    assert (config.model, config.minutes, config.epochs, config.seed) == ("gkn", 2, None, 0)
    assert seen["inputs"] == ("a", "u")
    assert seen["started"] == pytest.approx(before, abs=0.1)


def test_plot_with_a_model_draws_the_truth_where_there_is_one(kernop, model):
    np.savez("new.npz", a=np.load("d.npz")["a"])
    for data, truth in [("d.npz", True), ("new.npz", False)]:
        kernop(f"plot {data} --model m.safetensors -o f.svg")
        svg = Path("f.svg").read_text()
        assert ("u: prediction" in svg, "u: error" in svg) == (True, truth)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train d.npz --outputs v -o n.safetensors", '"a", "u"'),
        ("train d.npz --outputs unused -o n.safetensors", 'sample 0: field "unused"'),
        ("train d.npz --outputs u -o d.npz", "one of the inputs"),
        ("train d.npz --outputs u -o n.npz", ".safetensors"),
        ("train d.npz --outputs u -o no/n.safetensors", "does not exist"),
        ("train d.npz --outputs u -o n.safetensors --config no.toml", "no.toml"),
        ("predict m.safetensors d.npz -o m.safetensors", "one of the inputs"),
        ("predict m.safetensors d.npz -o p.npz --at d.npz", '"points"'),
        ("predict m.safetensors d.npz small.npz -o p.npz", "one file at a time"),
        ("predict d.npz d.npz -o p.npz", "d.npz"),
        ("evaluate m.safetensors small.npz", 'no array "u"'),
        ("evaluate no.safetensors d.npz", "no.safetensors"),
        ("demo -o d.npz", "is a file"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(kernop, model, line, message):
    np.savez("small.npz", a=np.ones((2, 6, 6)))
    assert message in kernop(line, 1).err


def test_demo_scores_three_grids_and_writes_a_model_and_a_figure(kernop, monkeypatch):
    monkeypatch.setattr(demo, "TRAINING_PAIRS", 4)
    monkeypatch.setattr(demo, "HELD_OUT_PAIRS", 1)
    rows = [line.split() for line in kernop("demo --minutes 0.01").out.splitlines()[2:5]]
    assert [row[0] for row in rows] == ["16²", "61²", "241²"]
    assert all(0 < float(row[1]) < 2 for row in rows)
    assert learn.load("kernop-demo/darcy.safetensors").outputs == ("u",)
    assert Path("kernop-demo/darcy.png").read_bytes().startswith(b"\x89PNG")
