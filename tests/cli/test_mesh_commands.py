import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv

from kernop import learn
from kernop.cli import main
from kernop.io import read


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Quads with `k` and `T` on cells, and `speed` in a table."""
    folder = tmp_path_factory.mktemp("meshes")
    (folder / "runs").mkdir()
    for n in 1, 2, 10:
        ticks = np.linspace(0, 1, 7)
        mesh = pv.RectilinearGrid(ticks**2, ticks, [0]).cast_to_unstructured_grid()
        mesh.cell_data["k"] = np.random.default_rng(n).random(36)
        mesh.cell_data["T"] = n + mesh["k"]
        mesh.save(folder / f"runs/run_{n}.vtu")
    (folder / "runs/runs.csv").write_text("file,speed\nrun_10.vtu,10\nrun_1.vtu,1\nrun_2.vtu,2\n")
    flags = ["--inputs", "k,speed", "--outputs", "T", "--epochs", "1", "-o", f"{folder}/m"]
    assert main(["train", f"{folder}/runs", "--parameters", f"{folder}/runs/runs.csv", *flags]) == 0
    return folder


@pytest.fixture
def predict(kernop, trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return lambda line, status=0: kernop(f"predict m {line} --parameters runs/runs.csv", status)


def test_predictions_go_beside_the_truth_in_a_copy_of_each_mesh(predict):
    model = learn.load("m")
    assert "parameters" not in model.read_options
    expected = model.predict(read("runs", parameters="runs/runs.csv"))
    assert "T (as T_predicted) for 3 samples" in predict("runs -o out").out
    predict("runs/run_10.vtu -o one.vtk")
    for name in "out/run_10.vtu", "one.vtk":
        copy = pv.read(name)
        np.testing.assert_allclose(copy.cell_data["T_predicted"], expected[2]["T"], rtol=1e-5)
        np.testing.assert_array_equal(copy["T"], 10 + copy["k"])
    predict("runs -o all.npz")
    np.testing.assert_allclose(np.load("all.npz")["T"], [each["T"] for each in expected], rtol=1e-5)


def test_predictions_at_the_points_of_a_table(predict):
    Path("probes.csv").write_text("name;x;y\nfirst;0,5;0,5\nsecond;0,25;1\n")
    predict("runs --at probes.csv -o out")
    sample = read("runs/run_2.vtu", parameters="runs/runs.csv")[0]
    expected = learn.load("m").predict(sample, at=[[0.5, 0.5], [0.25, 1]])["T"]
    np.testing.assert_allclose(read("out/run_2.csv")[0]["T"], expected, rtol=1e-5)
    assert Path("out/run_2.csv").read_text().startswith("name;x;y;T\nfirst;0,5;0,5;")


def test_equal_names_keep_their_folders(kernop, predict):
    for case in "a", "b":
        Path(case).mkdir()
        shutil.copy("runs/run_1.vtu", f"{case}/mesh.vtu")
    Path("cases.csv").write_text("case,speed\na,1\nb,2\n")
    kernop("predict m a b --parameters cases.csv -o out --format vtk")
    assert sorted(map(str, Path("out").rglob("*.*"))) == ["out/a/mesh.vtk", "out/b/mesh.vtk"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("runs -o out.vtu", "Give a folder, as in -o out."),
        ("runs -o runs", "run_1.vtu is one of the inputs"),
        ("runs/run_1.vtu -o runs/runs.csv", "one of the inputs"),
        ("runs/run_1.vtu -o out.vtp", "Use one of .vtu, .vtk"),
        ("runs/run_1.vtu -o out.stl", "cannot be written with this ending"),
        ("runs -o no/out", "does not exist"),
        ("runs -o out --format png", "--format"),
    ],
)
def test_refusals_come_before_any_prediction(predict, monkeypatch, line, message):
    monkeypatch.setattr(learn.Surrogate, "predict", None)
    assert message in predict(line, 1).err


def test_a_missing_parameter_names_the_flag(kernop, predict):
    assert "pass --parameters" in kernop("predict m runs -o out", 1).err


def test_inspect_shows_grading_and_fields_without_torch(kernop, predict):
    line = [sys.executable, "-v", "-m", "kernop", "inspect", "runs", "--json"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    facts = json.loads(done.stdout)
    assert "import 'torch'" not in done.stderr
    assert [facts[key] for key in ("samples", "geometries", "points", "cells")] == [3, 1, 49, 36]
    assert facts["grading"] == pytest.approx(np.hypot(11, 6) / np.hypot(1, 6))
    field = facts["fields"]["T"]
    assert (field["place"], field["shape"], int(field["max"])) == ("cells", [36], 10)
    assert "a grading of 2.06" in kernop("inspect runs").out


def test_a_timed_output_is_written_with_its_frames(kernop):
    rng = np.random.default_rng(0)
    np.savez("d.npz", a=rng.random((2, 9)), u=rng.random((2, 3, 9)))
    kernop("train d.npz --timed u --inputs a --outputs u --epochs 1 -o m")
    expected = learn.load("m").predict(read("d.npz", fields="a")[1])["u"]
    assert "Give a folder" in kernop("predict m d.npz -o p.pvd", 1).err
    kernop("predict m d.npz -o p.npz")
    kernop("predict m d.npz -o out --format pvd")
    np.testing.assert_allclose(np.load("p.npz")["u"][1], expected.T, rtol=1e-4)
    np.testing.assert_allclose(read("out/d_1.pvd", timed="u")[0]["u"], expected, rtol=1e-4)
