from pathlib import Path
from types import SimpleNamespace

import meshio
import numpy as np
import pytest
import pyvista as pv

from kernop.errors import KernopError
from kernop.geometry import Field
from kernop.io import read, write_fields
from kernop.io.meshes import pvd

TIMES = [0.5, 0.75, 1.0]


@pytest.mark.parametrize(
    ("shape", "arrays", "options", "values"),
    [
        ((2, 3, 8), {}, {}, (8, 3)),
        ((2, 3, 6, 5), {}, {}, (30, 3)),
        ((2, 3, 6, 5, 2), {}, {"dim": 2}, (30, 3, 2)),
        ((2, 3, 7, 2), {"points": (7, 2)}, {}, (7, 3, 2)),
        ((2, 7, 7), {"points": (7, 2)}, {}, (7, 7)),
    ],
)
def test_arrays_have_time_after_the_samples_or_are_one_frame(save, shape, arrays, options, values):
    path = save(u=shape, **arrays)
    u, data = np.load(path)["u"], read(path, timed="u", **options)
    assert (data[1]["u"].shape, data[1].fields["u"].timed) == (values, True)
    np.testing.assert_array_equal(data[1]["u"][:, 2].ravel(), u[1, 2].ravel())
    write_fields(path.with_name("out.npz"), data[1], data[1].fields)
    np.testing.assert_array_equal(np.load(path.with_name("out.npz"))["u"], u[1:])

    grid = data[0].domain.grid
    model = SimpleNamespace(inputs=("u",), outputs=("u",), read_options=data.options, grid=grid)
    start = read(save(u=u[:, 0], **arrays), like=model)[1]
    np.testing.assert_array_equal(start["u"], data[1]["u"][:, :1])


def test_time_with_a_stride_and_with_the_samples_last(save):
    path = save(u=(3, 9, 2))
    sample = read(path, timed="u", sample_axis="last", stride=2)[1]
    np.testing.assert_array_equal(sample["u"], np.load(path)["u"][:, ::2, 1].T)


def test_public_burgers_trajectories(shared):
    sample = read(shared / "neuralop/burgers_test_16.pt", fields=["x", "y"], timed="y")[3]
    assert sample["y"].shape == (16, 17)
    np.testing.assert_allclose(sample["y"][:, 0], sample["x"], atol=1e-6)


@pytest.fixture
def series(tmp_path, monkeypatch, square):
    """u = x·t and k = t, as flow_N.vtu, flow.pvd and flow.xdmf."""
    monkeypatch.chdir(tmp_path)
    names = [f"flow_{n}.vtu" for n in (8, 9, 10)]
    with meshio.xdmf.TimeSeriesWriter("flow.xdmf") as writer:
        writer.write_points_cells(square.points, [("quad", [[0, 1, 2, 3], [1, 4, 5, 2]])])
        for time, name in zip(TIMES, names, strict=True):
            square.point_data["u"], square.cell_data["k"] = square["x"] * time, np.full(4, time)
            square.save(name)
            writer.write_data(time, {"u": square["u"]}, {"k": [np.full(2, time)]})
    pvd.write(Path("flow.pvd"), zip(TIMES, names, strict=True))


@pytest.mark.parametrize("path", ["flow.pvd", "flow.xdmf", "flow_*.vtu", "."])
def test_a_series_is_one_sample_with_timed_fields_and_else_one_for_each_step(series, path):
    (sample,) = read(path, timed="u")
    np.testing.assert_array_equal(sample["u"], np.outer(sample.domain.points[:, 0], TIMES))
    assert set(sample["k"]) == {0.5} and "time" not in sample
    steps = read(path)
    assert [step["k"][0] for step in steps] == TIMES and steps[0].domain is steps[2].domain
    if "*" not in path:
        assert [step["time"] for step in steps] == TIMES


def test_numbered_files_of_other_geometries_are_lone_frames_or_refused(series):
    pv.read("flow_10.vtu").scale(2).save("flow_10.vtu")
    assert [sample["u"].shape for sample in read(["flow_9.vtu", "flow_10.vtu"], timed="u")] == [
        (6, 1)
    ] * 2
    with pytest.raises(KernopError, match=r"flow_10.vtu has other points or cells than flow_8"):
        read("flow_*.vtu", timed="u")


@pytest.mark.parametrize(
    ("path", "missing"),
    [("flow.pvd", "flow_9.vtu"), ("flow.pvd", "flow_8.vtu"), ("flow.xdmf", "flow.h5")],
)
def test_the_files_of_a_series_are_inputs_and_named_when_missing(series, path, missing):
    with pytest.raises(KernopError, match="one of the inputs"):
        write_fields(missing, read(path, timed="u")[0], {"v": np.ones(6)})
    Path(missing).unlink()
    with pytest.raises(KernopError, match=missing):
        read(path)


@pytest.mark.parametrize(("offset", "name"), [(0, "u"), (1, "u_predicted")])
def test_frames_are_written_as_a_series_that_goes_on_with_the_inputs_times(series, offset, name):
    sample = read("flow.pvd", timed="u")[0]
    frames = sample["u"][:, :1] + np.arange(5) + offset
    write_fields("out.pvd", sample, {"u": Field(frames, timed=True)})
    reader = pv.PVDReader("out.pvd")
    assert reader.time_values == [0.5, 0.75, 1, 1.25, 1.5]
    reader.set_active_time_point(4)
    np.testing.assert_array_equal(reader.read()[0][name], frames[:, 4])
    np.testing.assert_array_equal(read("out.pvd", timed=name)[0][name], frames)
