import errno
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv

from kernop.errors import KernopError
from kernop.geometry import Domain, Field, Grid, Sample
from kernop.io import read, write_fields


@pytest.fixture
def sample(tmp_path, monkeypatch, square):
    monkeypatch.chdir(tmp_path)
    square.save("in.vtu")
    return read("in.vtu", fields=[])[0]


@pytest.mark.parametrize("name", ["out.vtu", "out.vtk"])
def test_nothing_of_the_mesh_is_lost(sample, square, name):
    square.field_data.update({"note": ["kept"], "speed": [3.0]})
    square.point_data["k_predicted"] = np.arange(6, dtype=np.int16)
    square.set_active_scalars("x")
    square.save("in.vtu")
    odd = 'p [Pa] <&">'
    fields = {"x": np.ones(6), "k": [7, 8, 9], odd: Field(np.ones((6, 3)), kind="vector")}
    assert write_fields(name, sample, fields) == {"x": "x_predicted", "k": "k_predicted_2"}
    copy = pv.read(name)
    for key in "x", "k", "k_predicted", "speed":
        np.testing.assert_array_equal(copy[key], square[key], strict=True)
    np.testing.assert_equal([copy.points, copy.cells], [square.points, square.cells])
    np.testing.assert_array_equal(copy.cell_data["k_predicted_2"], [7, np.nan, 8, 9])
    assert (list(copy.field_data["note"]), copy.active_scalars_name) == (["kept"], "x")
    write_fields("again.vtu", read(name)[0], {"y": np.zeros(6)})
    assert read("again.vtu")[0].fields[odd].kind == "vector"


@pytest.mark.parametrize("source", ["in.vti", "in.vtp", "in.stl"])
def test_other_meshes_become_vtu_with_their_parameters(sample, source):
    mesh = pv.ImageData(dimensions=(3, 4, 2)) if source == "in.vti" else pv.Sphere()
    mesh.field_data["mu"] = [2.0]
    mesh.save(source)
    given = read(source)[0]
    for name in {"out.vtu", source.replace("in", "out").replace("stl", "vtk")}:
        write_fields(name, given, {"c": given.domain.cell_centres().points})
        copy = read(name)[0]
        np.testing.assert_allclose(copy["c"], copy.domain.cell_centres().points, atol=1e-7)
        assert ("mu" in copy) == (source != "in.stl")


def test_public_polyhedra_and_gmsh_groups_survive(sample, shared):
    for name in "femio-openfoam", "skfem-gmsh/annulus.msh":
        given = read(shared / name)[0]
        write_fields("out.vtu", given, {"u": given.domain.weights})
        copy = read("out.vtu")[0]
        np.testing.assert_allclose(copy["u"], copy.domain.weights)
        assert all(np.array_equal(copy[key], given[key]) for key in given.fields)


@pytest.mark.parametrize("shape", [(5,), (4, 3), (4, 3, 2)])
def test_a_grid_becomes_a_mesh_of_boxes(sample, shape):
    domain = Domain.from_grid(Grid(shape, (0,) * len(shape), (2, 3, 4)[: len(shape)]))
    write_fields("out.vtu", Sample(domain, {"mu": 2}), {"x": domain.points[:, 0]})
    copy = read("out.vtu")[0]
    np.testing.assert_array_equal(copy["x"], copy.domain.points[:, 0])
    assert (copy.domain.measure, copy["mu"]) == (pytest.approx(domain.measure), 2)


def test_a_mesh_becomes_arrays_or_a_table(sample):
    write_fields("out.npz", sample, {"u": np.arange(6), "c": [7, 8, 9]})
    copy = read("out.npz", dim=2)[0]
    assert (copy["u"][5], copy["c"][2], copy.domain.measure) == (5, 9, pytest.approx(2))
    write_fields("out.csv", sample, {"c": [[7, 1], [8, 1], [9, 1]]})
    assert Path("out.csv").read_text().splitlines()[::3] == ["x,y,c:0,c:1", "1.5,0.5,9.0,1.0"]


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("in.vtu", {"u": np.ones(6)}, "one of the inputs"),
        ("out.stl", {"u": np.ones(6)}, r"Use one of \.vtu, \.vtk"),
        ("out.vtu", {"u": np.ones(5)}, "one row for each point or cell"),
        ("out.vtu", {"u": Field(np.ones((6, 2)), timed=True)}, r"Use \.pvd"),
        ("out.csv", {"u": np.ones(6), "c": np.ones(3)}, "both points and cells"),
    ],
)
def test_refusals_write_nothing(sample, name, fields, message):
    with pytest.raises(KernopError, match=message):
        write_fields(name, sample, fields)
    assert [path.name for path in Path().iterdir()] == ["in.vtu"]


def test_a_full_disk_leaves_the_old_series(sample, monkeypatch):
    write_fields("s.pvd", sample, {"u": Field(np.ones((6, 2)), timed=True)})
    before, write = {p: p.read_bytes() for p in Path().rglob("*.*")}, Path.write_bytes

    def fill_up(path, content):
        monkeypatch.setattr(Path, "write_bytes", fail)
        write(path, content)

    def fail(path, content):
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(KernopError, match=r"^s/s_0001.vtu cannot be written: No space left"):
        write_fields("s.pvd", sample, {"u": Field(np.zeros((6, 3)), timed=True)})
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
