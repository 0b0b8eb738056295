import sys
from types import SimpleNamespace

import meshio
import numpy as np
import pytest
import pyvista as pv
from pyvista.examples import cells as examples
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

from kernop.errors import KernopError
from kernop.geometry import nearest_wall
from kernop.io import kinds, read

TYPES = """Line PolyLine CubicLine LagrangeCurve Triangle TriangleStrip Polygon Pixel Quadrilateral
QuadraticTriangle BiQuadraticTriangle QuadraticQuadrilateral QuadraticLinearQuadrilateral
QuadraticPolygon LagrangeTriangle LagrangeQuadrilateral BezierTriangle Tetrahedron Voxel Hexahedron
Wedge Pyramid PentagonalPrism HexagonalPrism Polyhedron ConvexPointSet QuadraticTetrahedron
QuadraticHexahedron TriQuadraticHexahedron QuadraticWedge QuadraticPyramid LagrangeTetrahedron
LagrangeHexahedron LagrangeWedge"""


@pytest.fixture
def reread(tmp_path):
    def reread(mesh, name="m.vtu", **options):
        mesh.save(tmp_path / name)
        return read(tmp_path / name, **options)[0]

    return reread


def box(n=4):
    return pv.ImageData(dimensions=(n, n, n), spacing=(1, 2, 3))


def test_every_cell_type_has_its_measure(reread):
    for name in TYPES.split():
        mesh = getattr(examples, name)()
        sizes = mesh.compute_cell_sizes()
        true = max(abs(sizes[key]).sum() for key in ("Length", "Area", "Volume"))
        domain = reread(mesh).domain
        assert (domain.measure, domain.cell_count) == (pytest.approx(true, rel=1e-5), 1), name


def test_a_curved_cell_has_the_measure_of_its_curves(reread):
    mesh = examples.QuadraticTriangle()
    mesh.points = np.c_[[0, 1, 0, 0.5, 0.5, 0], [0, 0, 1, -0.15, 0.5, 0.5], np.zeros(6)]
    assert reread(mesh).domain.measure == pytest.approx(0.5 + 2 / 3 * 0.15)


def test_mixed_cells_keep_their_rows_and_lower_ones_have_none(reread, square):
    sample = reread(square)
    centres = sample.domain.cell_centres()
    assert sample["k"].tolist() == [1, 2, 3] and sample.domain.points.shape == (6, 2)
    np.testing.assert_allclose(centres.weights, [0.5, 0.5, 1])
    np.testing.assert_allclose(centres.points, [[2 / 3, 1 / 3], [1 / 3, 2 / 3], [1.5, 0.5]])
    assert sample.domain.cells_to_points(sample["k"])[[0, 3, 4]].tolist() == [1.5, 2, 3]
    assert reread(square, dim=3).domain.points.shape == (6, 3)


@pytest.mark.parametrize("shift", [0, 1])
def test_a_polyhedron_that_is_not_convex_has_its_volume_and_centroid(reread, shift):
    outline = np.roll([[0.0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]], shift, axis=0)
    points = np.r_[np.c_[outline, np.zeros(6)], np.c_[outline, np.ones(6)]]
    sides = [n for a in range(6) for n in (4, a, (a + 1) % 6, (a + 1) % 6 + 6, a + 6)]
    faces = [8, 6, *range(5, -1, -1), 6, *range(6, 12), *sides]
    domain = reread(pv.UnstructuredGrid([len(faces), *faces], [42], points)).domain
    assert domain.measure == pytest.approx(3)
    np.testing.assert_allclose(domain.cell_centres().points, [[5 / 6, 5 / 6, 0.5]])


@pytest.mark.parametrize("name", ["m.vti", "m.vtr", "m.vts", "m.vtu", "m.vtk"])
def test_boxes_split_without_inner_walls(reread, name):
    casts = {"m.vtr": "rectilinear", "m.vts": "structured", "m.vtu": "unstructured"}
    mesh = getattr(box(), f"cast_to_{casts[name]}_grid")() if name in casts else box()
    mesh.cell_data["c"] = mesh.cell_centers().points
    sample = reread(mesh, name)
    assert sample.domain.measure == pytest.approx(162)
    np.testing.assert_allclose(sample["c"], sample.domain.cell_centres().points)
    assert nearest_wall(sample.domain, np.array([[1.4, 3.1, 4.2]])).distance == pytest.approx(1.4)


def test_a_file_in_two_pieces_is_read_whole(tmp_path):
    texts = []
    for start in 0, 3:
        writer = vtkXMLUnstructuredGridWriter()
        writer.SetInputData(box().translate((start, 0, 0)).cast_to_unstructured_grid())
        writer.SetDataModeToAscii()
        writer.WriteToOutputStringOn()
        writer.Write()
        texts.append(writer.GetOutputString())
    head, tail = texts[0].split("</UnstructuredGrid>")[0], texts[1].split("<UnstructuredGrid>")[1]
    (tmp_path / "m.vtu").write_text(head + tail)
    assert read(tmp_path / "m.vtu")[0].domain.measure == pytest.approx(324)


def test_ghost_cells_carry_no_measure(reread, square):
    square.cell_data["vtkGhostType"] = np.array([0, 0, 0, 1], np.uint8)
    assert reread(square).domain.measure == pytest.approx(1)


def test_kinds_are_those_that_the_file_declares_and_field_data_are_parameters(reread, square):
    square.point_data.set_vectors(square.points, "U")
    square.point_data["rgb"], square.point_data["S"] = square.points, np.tile(range(6), (6, 1))
    square.GetPointData().SetActiveTensors("S")
    square.field_data.update({"speed": [2.5], "mu": [1, 2], "note": ["text"]})
    sample = reread(square)
    assert [sample.fields[name].kind for name in ("U", "rgb", "S")] == ["vector", None, "tensor"]
    assert sample["S"][0].tolist() == [[0, 3, 5], [3, 1, 4], [5, 4, 2]]
    assert (sample["speed"].shape, sample["speed"], sample["mu"].tolist()) == ((), 2.5, [1, 2])
    assert sample.fields["mu"].place == "sample" and "note" not in sample


def test_point_data_come_first_unless_the_cells_are_asked_for_or_were_trained_on(tmp_path, square):
    square.save(tmp_path / "cells.vtu")
    square.point_data["k"] = np.zeros(6)
    square.save(both := tmp_path / "both.vtu")
    assert read(both)[0].fields["k"].place == "points"
    assert read(both, cell_data="k")[0]["k"].tolist() == [1, 2, 3]
    kept = read(tmp_path / "cells.vtu").options
    model = SimpleNamespace(inputs=("k",), outputs=("u",), read_options=kept, grid=None)
    assert read(both, like=model)[0]["k"].tolist() == [1, 2, 3]


def test_a_constant_field_may_be_a_parameter(reread, square):
    square.point_data["nu"] = np.full(6, 0.25)
    assert reread(square, scalars="nu")["nu"].tolist() == 0.25
    with pytest.raises(KernopError, match=r'"x" is to be a parameter, but it runs from 0 to 2'):
        reread(square, scalars="x")


@pytest.mark.parametrize("name", ["m.stl", "m.ply", "m.vtp"])
def test_normals_of_a_closed_surface_point_outward_however_its_cells_turn(reread, name):
    sphere = pv.Sphere(radius=1)
    faces = sphere.regular_faces.copy()
    faces[::3] = faces[::3, ::-1]
    sample = reread(pv.PolyData.from_regular_faces(sphere.points, faces[:, ::-1]), name)
    np.testing.assert_allclose(sample["normals"], sample.domain.points, atol=0.04)
    assert sample.fields["normals"].kind == "vector"


def test_normals_of_a_curve(reread):
    angles = np.linspace(0, -2 * np.pi, 40, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    lines = [n for i in range(40) for n in (2, *sorted([i, (i + 1) % 40]))]
    curve = pv.PolyData(np.c_[ring + 5, np.zeros(40)], lines=lines)
    np.testing.assert_allclose(
        reread(curve, "m.vtp", fields=["normals"])["normals"], ring, atol=1e-12
    )


GMSH_2 = """$MeshFormat\n2.2 0 8\n$EndMeshFormat
$PhysicalNames\n3\n1 1 "wall"\n2 2 "all"\n2 3 "lower"\n$EndPhysicalNames
$Nodes\n4\n9 1 0 0\n2 0 1 0\n5 1 1 0\n1 0 0 0\n$EndNodes
$Elements\n5\n4 1 2 1 1 1 9\n7 1 2 8 2 9 5\n3 2 2 2 1 1 9 5\n1 2 2 2 2 1 5 2\n2 2 2 3 1 1 9 5
$EndElements\n"""
GMSH_4 = """$MeshFormat\n4.1 0 8\n$EndMeshFormat
$PhysicalNames\n3\n1 1 "wall"\n2 2 "all"\n2 3 "lower"\n$EndPhysicalNames
$Entities\n0 2 2 0\n1 0 0 0 1 0 0 1 1 0\n2 1 0 0 1 1 0 1 8 0
1 0 0 0 1 1 0 2 2 3 0\n2 0 0 0 1 1 0 1 2 0\n$EndEntities
$Nodes\n2 4 1 9\n2 1 0 2\n9\n2\n1 0 0\n0 1 0\n2 2 0 2\n5\n1\n1 1 0\n0 0 0\n$EndNodes
$Elements\n4 4 1 7\n1 1 1 1\n4 1 9\n1 2 1 1\n7 9 5\n2 1 2 1\n3 1 9 5\n2 2 2 1\n1 1 5 2
$EndElements\n"""
VIEWS = """$NodeData\n1\n"x"\n1\n0\n3\n0\n1\n4\n1 0\n2 0\n5 1\n9 1\n$EndNodeData
$ElementData\n1\n"k"\n1\n0\n3\n0\n1\n2\n1 20\n3 10\n$EndElementData\n"""
SU2 = """NDIME= 2\nNELEM= 2\n5 0 1 2 0\n5 0 2 3 1\nNPOIN= 4\n0 0 0\n1 0 1\n1 1 2\n0 1 3\nNMARK= 2
MARKER_TAG= wall\nMARKER_ELEMS= 1\n3 0 1\nMARKER_TAG= far field\nMARKER_ELEMS= 2\n3 1 2\n3 2 3\n"""


@pytest.mark.parametrize("text", [GMSH_2, GMSH_4])
def test_gmsh_tags_out_of_order_and_cells_in_two_groups(tmp_path, text):
    (tmp_path / "m.msh").write_text(text + VIEWS)
    sample = read(tmp_path / "m.msh")[0]
    x, y = sample.domain.points.T
    assert sample.domain.measure == pytest.approx(1)
    np.testing.assert_array_equal([sample["x"], sample["wall"]], [x, y == 0])
    np.testing.assert_array_equal(sample["boundary_8"], x == 1)
    assert [sample[name].tolist() for name in ("k", "all", "lower")] == [[10, 20], [1, 1], [1, 0]]


@pytest.mark.parametrize("form", ["gmsh22", "gmsh", "xdmf"])
def test_binary_files_of_meshio(tmp_path, square, form):
    path = tmp_path / ("m.xdmf" if form == "xdmf" else "m.msh")
    cells = [("triangle", [[0, 1, 2], [0, 3, 2]])]
    data = {"point_data": {"p": square.points}, "cell_data": {"k": [[3.0, 4.0]]}}
    meshio.write_points_cells(path, square.points, cells, file_format=form, **data)
    sample = read(path)[0]
    np.testing.assert_array_equal(sample["p"][:, :2], sample.domain.points)
    assert (sample["k"].tolist(), sample.domain.measure) == ([3, 4], pytest.approx(1))


@pytest.mark.parametrize("binary", [True, False])
def test_values_at_the_vertices_of_a_ply_file(tmp_path, square, binary):
    cells = [("triangle", np.int32([[0, 1, 2], [0, 2, 3]])), ("quad", np.int32([[1, 4, 5, 2]]))]
    mesh = meshio.Mesh(square.points, cells, {"T": square.points[:, 0]})
    mesh.write(tmp_path / "m.ply", binary=binary)
    sample = read(tmp_path / "m.ply")[0]
    assert (sample["T"].tolist(), sample.domain.measure) == ([0, 1, 1, 0, 2, 2], pytest.approx(2))


def test_gmsh_elements_outside_all_groups_get_a_remedy(tmp_path):
    (tmp_path / "m.msh").write_text(GMSH_4.replace("1 1 0 1 8 0", "1 1 0 0 0"))
    with pytest.raises(KernopError, match=r"without Mesh\.SaveAll"):
        read(tmp_path / "m.msh")


def test_su2_markers_keep_their_names(tmp_path, capfd):
    (tmp_path / "m.su2").write_text(SU2)
    sample = read(tmp_path / "m.su2")[0]
    assert (sample["wall"].tolist(), sample["far field"].tolist()) == ([1, 1, 0, 0], [0, 1, 1, 1])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("ending", [".vtu", ".vtk", ".vtp", ".stl", ".ply", ".msh", ".su2"])
def test_a_cut_off_file_gets_our_message_and_no_other(tmp_path, capfd, ending, binary):
    path, sphere = tmp_path / f"m{ending}", pv.Sphere(theta_resolution=9, phi_resolution=9)
    if ending in (".msh", ".su2"):
        path.write_text(SU2 if ending == ".su2" else GMSH_4 + VIEWS if binary else GMSH_2)
    else:
        (sphere.cast_to_unstructured_grid() if ending == ".vtu" else sphere).save(
            path, binary=binary
        )
    content = path.read_bytes()
    for share in 0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95:
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(KernopError, match=rf"m\{ending} cannot be read: it is empty, cut off"):
            read(path)
    assert capfd.readouterr() == ("", "")


def test_refusals_name_the_file(tmp_path, reread, square, monkeypatch):
    square.point_data["bad"] = [0, 0, np.inf, 0, 0, 0]
    assert "bad" not in reread(square)
    for options, message in [
        ({"fields": ["bad"]}, r'm.vtu: field "bad" has 1 value that is not finite .* point 2'),
        ({"fields": ["K"]}, r'm.vtu has no field "K". It has "x", "bad", "k"'),
        ({"stride": 2}, "m.vtu has points, and --stride is for grids"),
    ]:
        with pytest.raises(KernopError, match=message):
            reread(square, **options)
    square.save(path := tmp_path / "m.vtu", binary=False)
    path.write_text(path.read_text().replace('Points="6"', 'Points="6000000000000"'))
    with pytest.raises(KernopError, match=f"the limit is {kinds.MOST_CELLS:,}"):
        read(path)
    monkeypatch.delitem(sys.modules, "kernop.io.meshes.vtk")
    monkeypatch.setitem(sys.modules, "pyvista", None)
    with pytest.raises(KernopError, match=r'm.vtu: .*pip install "kernop\[mesh\]"'):
        read(path)


def test_a_folder_gives_its_meshes_in_natural_order_on_shared_domains(tmp_path, square):
    for n in 10, 2, 1:
        square.field_data["n"] = [n]
        square.scale(1 + (n == 2)).save(tmp_path / f"run_{n}.vtu")
    (tmp_path / "runs.csv").write_text("file,mu\n")
    data = read(tmp_path)
    assert [sample["n"] for sample in data] == [1, 2, 10]
    assert data[0].domain is data[2].domain is not data[1].domain
    (tmp_path / "empty").mkdir()
    with pytest.raises(KernopError, match="empty is a folder without data files"):
        read(tmp_path / "empty")


@pytest.mark.parametrize(
    ("name", "measure", "tolerance"),
    [
        ("ezyrb-vtk/openfoam_output_test.vtk", 1e-3, 1e-6),
        ("ezyrb-vtk/test_sphere_bin.stl", np.pi, 0.03),
        ("femio-openfoam", 1280, 1e-6),
        ("penn-advdiff", 0.01, 1e-9),
        ("skfem-gmsh/annulus.msh", np.pi * 0.24, 0.03),
        ("skfem-gmsh/box.msh", 1, 1e-9),
        ("skfem-gmsh/mixedtriquad.msh", np.pi * 0.125, 0.03),
        ("skfem-gmsh/quadratic_tri.msh", np.pi / 4, 2e-5),
    ],
)
def test_public_meshes_have_their_measure(shared, name, measure, tolerance):
    assert read(shared / name)[0].domain.measure == pytest.approx(measure, rel=tolerance)


def test_two_gmsh_formats_agree_and_public_polyhedra_have_no_inner_walls(shared):
    old, new = read(shared / "meshio-gmsh")
    assert old.domain.measure == pytest.approx(new.domain.measure)
    for name, total in ("convection", 21), ("wire", 45):
        assert old[name].sum() == new[name].sum() == total
    domain = read(shared / "femio-openfoam")[0].domain
    centres = domain.cell_centres().points
    to_box = np.abs(centres[:, None] - domain.bounds).min(axis=(1, 2))
    np.testing.assert_allclose(nearest_wall(domain, centres).distance, to_box, atol=1e-5)
