"""The flags of `train` that change what a model is, and the commands that then use it."""

import json
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv

from kernop import learn
from kernop.cli import main
from kernop.io import read
from kernop.learn.training import Trainer
from kernop.problems import poisson1d

X = np.arange(16) / 16


def waves(samples, frames, seed=0):
    """(sample, frame, point): sine waves that travel by one point a frame."""
    phases = np.random.default_rng(seed).random((samples, 1, 1))
    return np.sin(2 * np.pi * (X - phases - X[:frames, None]))


def plate():
    return pv.ImageData(dimensions=(5, 5, 1), spacing=(0.25,) * 3).cast_to_unstructured_grid()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    np.savez(folder / "poisson.npz", **poisson1d.generate(12, 17))
    np.savez(folder / "waves.npz", u=waves(4, 4))
    for line in [
        "poisson.npz --inputs f --outputs u --model green -o green",
        "waves.npz --evolve u --period 1 --epochs 2 --memory 0.1 --device cpu -o stepper",
    ]:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            assert main(["train", *line.split()]) == 0
    return folder


def test_a_green_model_is_scored_and_drawn(run):
    run("generate poisson1d -o test.npz --samples 3 --resolution 33 --seed 1")
    scores = json.loads(run("evaluate green test.npz --json").out)["fields"]["u"]
    assert scores["relative_l2"] < 0.05
    for flags, title in [
        ("kernel", "f → u: κ(x, y)"),
        ("kernel --source 0.25", "f → u: κ(·, (0.25))"),
        ("response --source 0.5", "δu / δf(0.5)"),
    ]:
        run(f"plot test.npz --model green --show {flags} -o f.svg")
        assert title in Path("f.svg").read_text()


def test_steps_are_written_and_scored_as_the_rollout(run):
    np.savez("start.npz", u=waves(2, 1, seed=1))
    model = learn.load("stepper")
    expected = model.rollout(read("start.npz", like=model)[1], 5)["u"]
    run("predict stepper start.npz --steps 5 -o p.npz")
    frames = np.load("p.npz")["u"]
    np.testing.assert_allclose(frames[1], expected.T, atol=1e-5)
    np.testing.assert_allclose(frames[:, :1], np.load("start.npz")["u"], atol=1e-6)
    run("predict stepper start.npz -o next.npz")
    np.testing.assert_allclose(np.load("next.npz")["u"], frames[:, 1], atol=1e-5)

    scores = json.loads(run("evaluate stepper waves.npz --json").out)["fields"]["u"]
    assert len(scores["steps"]) == 3
    assert scores["baseline_steps"] == pytest.approx(2 * np.sin(np.pi * X[1:4]), rel=1e-4)
    assert run("evaluate stepper waves.npz").out.splitlines()[-1].split()[::2] == ["3", "1.111"]
    run("plot waves.npz --model stepper -o f.svg")
    assert "prediction" in Path("f.svg").read_text()


def test_a_series_of_meshes_goes_on_as_a_series(kernop):
    Path("runs").mkdir()
    mesh = plate()
    for case in 0, 1:
        Path(f"runs/{case}").mkdir()
        for frame in range(3):
            mesh["T"] = (1 + case) * mesh.points[:, 0] / 2**frame
            mesh.save(f"runs/{case}/f{frame}.vtu")
        rows = [f'<DataSet timestep="{5 + i / 2}" file="{case}/f{i}.vtu"/>' for i in range(3)]
        Path(f"runs/case{case}.pvd").write_text(
            f'<VTKFile type="Collection"><Collection>{"".join(rows)}</Collection></VTKFile>'
        )
    kernop("train runs --evolve T --epochs 1 -o m")
    model = learn.load("m")
    expected = model.rollout(read("runs/case1.pvd", like=model)[0], 4)["T"]
    kernop("predict m runs/case1.pvd --steps 4 -o on.pvd")
    assert pv.get_reader("on.pvd").time_values == [5, 5.5, 6, 6.5, 7]
    kernop("predict m runs/1/f0.vtu --steps 4 -o lone.pvd")
    kernop("predict m runs --steps 4 -o all")
    for name in "on.pvd", "lone.pvd", "all/case1.pvd":
        np.testing.assert_allclose(read(name, timed="T")[0]["T"], expected, atol=1e-5)
    assert "cannot hold frames" in kernop("predict m runs/case1.pvd --steps 2 -o p.vtu", 1).err
    assert json.loads(kernop("check m runs --json").out)["samples"] == 2
    kernop("plot runs --model m -o f.svg")


def test_dirichlet_values_are_exact_in_the_written_mesh(kernop):
    mesh = plate()
    x = mesh.points[:, 0]
    mesh["inlet"], mesh["outlet"] = x == 0, x == 1
    for name, hot in [("a", 310.0), ("b", 350.0), ("new", 333.0)]:
        mesh.field_data["hot"] = [hot]
        mesh["T"] = hot + (300 - hot) * x
        mesh.save(f"{name}.vtu")
    kernop("train a.vtu b.vtu --outputs T --dirichlet T@inlet=hot,T@outlet=300 --epochs 1 -o m")
    kernop("predict m new.vtu -o p.vtu")
    predicted = pv.read("p.vtu")["T_predicted"]
    assert (set(predicted[x == 0]), set(predicted[x == 1])) == ({333}, {300})


def test_an_interrupted_run_resumes_and_its_history_is_drawn(run, monkeypatch, capsys):
    line, step = "train waves.npz --evolve u --period 1 --epochs 2 -o again", Trainer.step
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", lambda self, _, paused: step(self, True, paused))
        assert main(line.split()) == 130
    assert "go on with --resume" in capsys.readouterr().err
    assert "holds an unfinished run" in run(line, 1).err
    assert "seed (then 0, now 1)" in run(f"{line} --resume --seed 1", 1).err
    run("evaluate again.checkpoint waves.npz")
    run(f"{line} --resume")
    assert not Path("again.checkpoint").exists()
    assert run("evaluate again waves.npz").out == run("evaluate stepper waves.npz").out
    run("plot again.history.jsonl stepper.history.jsonl -o f.svg")
    assert "stepper.history.jsonl" in Path("f.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train poisson.npz -o m", "--outputs, or with --evolve"),
        ("train poisson.npz --evolve u -o m", '"u"'),
        ("train poisson.npz --outputs u --dirichlet u=0 -o m", "OUTPUT@MARK=VALUE"),
        ("train poisson.npz --outputs u --dirichlet u@wall=0 -o m", '"wall"'),
        ("train poisson.npz --outputs u --memory -1 -o m", "memory"),
        ("train poisson.npz --outputs u --device tpu -o m", "cpu, cuda or cuda:N"),
        ("evaluate green poisson.npz --device cuda:99", "no GPU 99"),
        ("predict green poisson.npz --steps 2 -o p.npz", "takes no steps"),
        ("predict stepper waves.npz --steps 0 -o p.npz", "1 or more"),
        ("plot poisson.npz --show kernel -o f.png", "--model"),
        ("plot waves.npz --model stepper --show kernel -o f.png", "no single kernel"),
        ("plot poisson.npz --model green --source 0.5 -o f.png", "--show"),
        ("plot poisson.npz --model green --show response --source 0.5,0.5 -o f.png", "Give 1"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(run, line, message):
    assert message in run(line, 1).err
