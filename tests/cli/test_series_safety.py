"""Series of mesh files: what is replaced, what is refused, and a mesh of one layer of cells."""

from pathlib import Path

import numpy as np
import pytest

from kernop import Domain, Sample, read
from kernop.io.meshes import pvd
from kernop.io.vtu import write_sample

pv = pytest.importorskip("pyvista")


def solve(name, times):
    x = np.linspace(0, 1, 9)
    domain, files = (
        Domain(x, np.c_[:8, 1:9]),
        [f"{name}/{name}_{i:04}.vtu" for i in range(len(times))],
    )
    Path(name).mkdir()
    for time, file in zip(times, files, strict=True):
        write_sample(file, Sample(domain, {"T": np.exp(-time) * x}))
    pvd.write(Path(f"{name}.pvd"), zip(times, files, strict=True))
    Path(f"{name}.pvd").write_text(Path(f"{name}.pvd").read_text().replace(' writer="kernop"', ""))


def test_a_rollout_replaces_an_earlier_one_whole_but_never_a_solvers_frames(kernop):
    solve("run", [0, 0.1, 0.2])
    solve("flow", [0, 0.1])
    kernop("train run.pvd --dim 1 --evolve T --epochs 1 -o m")
    assert "no frame of an earlier" in kernop("predict m run.pvd --steps 3 -o flow.pvd", 1).err
    for output, frames in [("p.pvd", "p"), ("out", "out/run")]:
        for steps in (5, 2):
            kernop(f"predict m run.pvd --steps {steps} -o {output}")
            assert len(list(Path(frames).iterdir())) == steps + 1


@pytest.mark.parametrize("times", [[0, 0.1, 0.5], [0, 0.2, 0.4]])
def test_uneven_time_steps_are_refused(kernop, times):
    solve("a", [0, 0.1, 0.2])
    solve("b", times)
    err = kernop("train a.pvd b.pvd --dim 1 --evolve T --epochs 1 -o m", 1).err
    assert "b.pvd has time steps" in err


def test_cell_data_on_one_layer_of_cells_train(kernop):
    ticks = np.linspace(0, 1, 9) ** 2
    mesh = pv.RectilinearGrid(ticks, ticks, [0, 0.1]).cast_to_unstructured_grid()
    mesh.cell_data["p"] = true = mesh.cell_centers().points[:, :2].sum(axis=1)
    mesh.save("layer.vtu")
    kernop("train layer.vtu --outputs p --epochs 150 -o m")
    kernop("predict m layer.vtu -o p.vtu")
    np.testing.assert_allclose(read("p.vtu")[0]["p_predicted"], true, atol=0.05)
