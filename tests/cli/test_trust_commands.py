import json

import numpy as np
import pytest
import pyvista as pv

from kernop import learn
from kernop.cli import main
from kernop.io import read
from kernop.problems import poisson1d


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model `m`, and as `banded` the same calibrated on the 19 samples of new.npz."""
    folder = tmp_path_factory.mktemp("trust")
    for seed, (name, count) in enumerate([("train", 30), ("new", 19)]):
        pairs = poisson1d.generate(count, 17, seed=seed)
        noise = np.random.default_rng(seed).normal(1, 0.002, (count, 17))  # or the fit is exact
        np.savez(folder / name, f=pairs["f"], u=pairs["u"] * noise)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in [
            "train train.npz --inputs f --outputs u --model green -o m",
            "calibrate m new.npz -o banded",
        ]:
            assert main(line.split()) == 0
    return folder


def test_check_passes_ordinary_inputs_and_names_a_shifted_one(run):
    f = np.load("new.npz")["f"][:3]
    np.savez("plain.npz", f=f)
    found = json.loads(run("check m plain.npz --json").out)
    movement = found.pop("movement")["u"]
    assert found == {"passed": True, "mesh_dependent": [], "samples": 3, "outside": {}}
    assert 0 < movement["mean"] <= movement["greatest"] < movement["tolerance"]
    assert run("check m plain.npz").out.endswith("\nPassed.\n")
    assert run("predict m plain.npz -o p.npz").err == ""

    f[1] += 50
    np.savez("shifted.npz", f=f)
    assert list(json.loads(run("check m shifted.npz --json").out)["outside"]) == [
        "shifted.npz, sample 1"
    ]
    assert run("check m shifted.npz").out.endswith("Not passed: the model would extrapolate.\n")
    (warning,) = run("predict m shifted.npz -o p.npz").err.splitlines()
    assert "outside the training range (see kernop check): shifted.npz, sample 1" in warning


def test_a_band_holds_its_share_of_the_calibration_samples(run):
    assert "19 samples, for levels up to 0.95" in run("calibrate m new.npz -o m").out
    assert "u, u_lower, u_upper" in run("predict m new.npz --interval 0.8 -o p.npz").out
    run("predict m new.npz -o plain.npz")
    written, true = np.load("p.npz"), np.load("new.npz")["u"]
    np.testing.assert_array_equal(written["u"], np.load("plain.npz")["u"])
    reach = (written["u_upper"] - written["u_lower"]) / 2
    assert (abs(true - written["u"]) <= 1.001 * reach).all(axis=1).sum() == 16


def test_the_band_at_a_probe_is_that_of_the_whole_field(run):
    np.savez("probe.npz", points=[[0.5]])
    run("predict banded new.npz --interval 0.9 -o whole.npz")
    run("predict banded new.npz --interval 0.9 --at probe.npz -o p.npz")
    widths = [np.load(n)["u_upper"] - np.load(n)["u_lower"] for n in ("p.npz", "whole.npz")]
    np.testing.assert_allclose(widths[0][:, 0], widths[1][:, 8], rtol=0.01)


def test_a_band_goes_into_a_copy_of_the_mesh(run):
    mesh = pv.Line((0, 0, 0), (1, 0, 0), resolution=16).cast_to_unstructured_grid()
    mesh["f"], mesh["u"] = (np.load("new.npz")[name][0] for name in "fu")
    mesh.save("line.vtu")
    out = run("predict banded line.vtu --interval 0.9 -o p.vtu").out
    assert "u (as u_predicted), u_lower, u_upper" in out
    model, copy = learn.load("banded"), pv.read("p.vtu")
    band = model.interval(read("line.vtu")[0], 0.9)["u"]
    np.testing.assert_allclose([copy["u_lower"], copy["u_upper"]], band, atol=1e-7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict m new.npz --interval 0.9 -o p.npz", "Run kernop calibrate"),
        ("predict banded new.npz --interval 0.99 -o p.npz", "at least 99"),
        ("predict banded new.npz --interval 90 -o p.npz", "between 0 and 1"),
        ("calibrate m train.npz -o m", "among the training data"),
        ("calibrate m new.npz -o new.npz", "one of the inputs"),
        ("calibrate m new.npz -o train.npz", "End it in .safetensors"),
        ("calibrate m inputs.npz -o m", 'no array "u"'),
        ("check m outputs.npz", 'no array "f"'),
    ],
)
def test_refusals_come_before_any_prediction(run, monkeypatch, line, message):
    monkeypatch.setattr(learn.Surrogate, "predict", None)
    np.savez("inputs.npz", f=np.ones((2, 17)))
    np.savez("outputs.npz", u=np.ones((2, 17)))
    assert message in run(line, 1).err
