import subprocess
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import pyvista

from kernop import read
from kernop.cli import main
from kernop.geometry import Domain, Field, Sample
from kernop.io import vtu
from kernop.problems import airfoil, burgers, darcy_mesh, heat3d

SMALL = "generate darcy-mesh --resolution 12"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_shards_of_an_array_file_join_to_the_whole_run(kernop):
    parts = []
    for i in range(3):
        kernop(f"generate burgers -o {i}.h5 --samples 7 --frames 4 --seed 2 --shard {i}/3")
        with h5py.File(f"{i}.h5") as file:
            parts.append(file["u"][...])
    whole = burgers.generate(7, seed=2, frames=4)["u"]
    np.testing.assert_array_equal(np.concatenate(parts), whole, strict=True)


def test_hdf5_is_written_without_holding_the_samples(kernop, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_DEFAULT_NUM_THREADS", 2)
    kernop("generate poisson1d -o p.h5 --samples 1")
    tracemalloc.start()
    kernop("generate poisson1d -o p.h5 --samples 300 --resolution 4097")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(read("p.h5")) == 300
    assert peak < 0.5 * Path("p.h5").stat().st_size


def test_shards_share_a_folder_and_fill_it_as_the_whole_run_does(kernop):
    kernop(f"{SMALL} -o whole --samples 3")
    for i in (1, 0, 1):
        kernop(f"{SMALL} -o parts --samples 3 --shard {i}/2")
    assert contents("parts") == contents("whole") and len(contents("whole")) == 3
    mesh, sample = pyvista.read("parts/darcy-mesh_00002.vtu"), darcy_mesh.sample(12, index=2)
    np.testing.assert_array_equal(mesh.point_data["u"], sample["u"])
    np.testing.assert_array_equal(mesh.cells_dict[pyvista.CellType.TRIANGLE], sample.domain.cells)


@pytest.mark.parametrize("problem, resolution", [(airfoil, 16), (darcy_mesh, 12), (heat3d, 4)])
def test_a_folder_reads_back_as_the_samples(kernop, problem, resolution):
    name = problem.__name__.split(".")[-1].replace("_", "-")
    kernop(f"generate {name} -o runs --samples 2 --resolution {resolution}")
    found, sample = read("runs")[1], problem.sample(resolution, index=1)
    np.testing.assert_array_equal(found.domain.points, sample.domain.points)
    assert found.domain.measure == pytest.approx(sample.domain.measure)
    for key, field in sample.fields.items():
        values = found[key][:, :2] if field.kind == "vector" else found[key]
        np.testing.assert_array_equal(values, field.values, strict=True)
        assert found.fields[key].place == field.place


def test_a_folder_keeps_other_files_and_never_mixes_runs(kernop):
    kernop(f"{SMALL} -o runs --samples 2")
    first = contents("runs")
    Path("runs/mine.vtu").write_text("mine")
    kernop(f"{SMALL} -o runs --samples 2 --seed 1")
    assert all(contents("runs")[name] != content for name, content in first.items())
    assert "seed 1" in kernop(f"{SMALL} -o runs --samples 1", 1).err
    edited = "runs/darcy-mesh_00001.vtu"
    pyvista.read(edited).save(edited)
    assert "did not write" in kernop(f"{SMALL} -o runs --samples 2", 1).err
    assert Path("runs/mine.vtu").read_text() == "mine"


@pytest.mark.parametrize("output", ["old", "new"])
def test_an_interrupted_run_leaves_a_folder_as_it_was(kernop, monkeypatch, output):
    kernop(f"{SMALL} -o old --samples 2")
    before, calls = contents("old"), iter([b"first"])

    def interrupt(path, sample):
        for content in calls:
            return content
        raise KeyboardInterrupt

    monkeypatch.setattr(vtu, "encoded", interrupt)
    assert main(f"{SMALL} -o {output} --samples 2 --seed 1".split()) == 130
    assert contents("old") == before and list(Path().iterdir()) == [Path("old")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("airfoil -o a.npz --samples 1", "Give a folder"),
        ("airfoil -o a --samples 1 --resolution 4", "at least 16"),
        ("airfoil -o a --samples 1 --frames 4", "no --frames"),
        ("darcy-mesh -o a --samples 1 --grading nan", "grading"),
        ("burgers -o a.h5 --samples 1 --frames 1", "at least 2"),
        ("burgers -o a.h5 --samples 1 --seed -1", "at least 0"),
        ("burgers -o a.h5 --samples 4 --shard 4/4", "0 to n − 1"),
        ("burgers -o a.h5 --samples 4 --shard 0/5", "fewer"),
    ],
)
def test_bad_options_are_refused(kernop, line, message):
    assert message in kernop(f"generate {line}", 1).err


def test_meshes_ask_for_their_extra(kernop, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvista", None)
    monkeypatch.delitem(sys.modules, "kernop.io.meshes.writing", raising=False)
    assert "kernop[mesh]" in kernop("generate heat3d -o a --samples 1", 1).err


def test_generate_does_not_import_torch(tmp_path):
    line = [sys.executable, "-v", "-m", "kernop", *f"{SMALL} -o runs --samples 1".split()]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "import 'skfem'" in done.stderr and "import 'torch'" not in done.stderr


def test_a_vtu_file_has_parameters_vectors_cell_values_and_names_as_typed(tmp_path):
    flow = airfoil.sample(16)
    vtu.write_sample(tmp_path / "a.vtu", flow)
    mesh = pyvista.read(tmp_path / "a.vtu")
    assert mesh.field_data["angle"].tolist() == [flow["angle"]]
    np.testing.assert_array_equal(mesh["velocity"], np.pad(flow["velocity"], [(0, 0), (0, 1)]))

    name = 'p <"Pa"> & µ'
    rod = Sample(Domain([0, 1, 3.0], [[0, 1], [1, 2]]), {name: Field(np.array([4, 5.0]), "cells")})
    vtu.write_sample(tmp_path / "b.vtu", rod)
    assert pyvista.read(tmp_path / "b.vtu").cell_data[name].tolist() == [4, 5]
