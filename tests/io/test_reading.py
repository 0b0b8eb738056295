import json
from types import SimpleNamespace

import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.geometry import Grid
from kernop.io import ReadOptions, read
from kernop.io.predictions import prediction_arrays
from kernop.io.reading import read_files

SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1], [0.5, 0.5]])
FAN = np.array([[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]])


def trained_on(data, inputs, outputs):
    kept = json.loads(json.dumps(data.options))
    return SimpleNamespace(
        inputs=inputs, outputs=outputs, read_options=kept, grid=data[0].domain.grid
    )


def places(sample):
    return {name: (field.place, field.values.shape) for name, field in sample.fields.items()}


@pytest.mark.parametrize(
    ("options", "ticks", "measure"),
    [
        ({}, [0, 1 / 3, 2 / 3, 1], 1),
        ({"grid": "open"}, [0, 0.25, 0.5, 0.75], 1),
        ({"grid": "cells"}, [0.125, 0.375, 0.625, 0.875], 1),
        ({"extent": (-1, 2)}, [-1, 0, 1, 2], 9),
        ({"extent": [(0, 3), (0, 2)]}, [0, 1, 2, 3], 6),
        ({"period": 8}, [0, 2, 4, 6], 64),
        ({"period": (8, 0), "extent": (-4, 4, 0, 2)}, [-4, -2, 0, 2], 16),
    ],
)
def test_axis_i_runs_along_coordinate_i(save, options, ticks, measure):
    x = np.broadcast_to(np.array(ticks)[:, None], (2, 4, 6))
    sample = read(save(x=x), **options)[1]
    np.testing.assert_allclose(sample.domain.points[:, 0], sample["x"])
    assert sample.domain.measure == pytest.approx(measure)


@pytest.mark.parametrize("stride", [2, 3, 4])
@pytest.mark.parametrize(("layout", "size"), [("nodes", 13), ("open", 12), ("cells", 12)])
def test_a_stride_keeps_values_at_their_coordinates(save, layout, size, stride):
    xy = Grid((size, size), (0, 0), (1, 1), layout).points().reshape(1, size, size, 2)
    data = read(save(xy=xy), grid=layout, dim=2, stride=stride)
    np.testing.assert_allclose(data[0]["xy"], data[0].domain.points)
    assert data[0].domain.grid.spacing == pytest.approx(stride / 12)
    assert data.options == {"grid": layout, "dim": 2}


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"v": (2, 8, 8, 2)}, {}, "--dim"),
        ({"v": (2, 5, 5, 5, 5)}, {}, "--dim"),
        ({"a": (2, 8, 8), "u": (2, 8, 8, 8)}, {}, "--dim 2.*--dim 3"),
        ({"mu": (2, 8), "u": (2, 8, 8)}, {}, "--dim 1.*--scalars mu"),
        ({"points": SQUARE, "mu": (5,), "u": (5, 5)}, {}, "--scalars mu"),
        (
            {"points": (40, 2), "a": (2, 39), "u": (2, 40)},
            {"fields": ["a", "u"]},
            '"a" has shape.*"u"',
        ),
        ({"a": (3, 8, 8), "u": (2, 8, 8)}, {"fields": ["a", "u"]}, '"u" .* 3 samples'),
        ({"a": (2, 8), "u": (2, 8)}, {"fields": ["v"]}, 'no array "v". It has "a", "u"'),
        ({"u": (2, 8)}, {"points": "X"}, '--points: .* no array "X"'),
        ({"u": (2, 8)}, {"scalars": "mu"}, 'no array "mu"'),
        ({"u": (2, 9)}, {"stride": 3}, "1, 2, 4, 8"),
        ({"u": (2, 9)}, {"extent": (0, 1, 2)}, "--extent"),
        ({"u": (2, 9)}, {"extent": (0, 1), "period": 2}, "agree"),
        ({"mu": (4,)}, {}, "neither"),
        ({"points": SQUARE, "u": (2, 5)}, {"stride": 2}, "for grids"),
        ({"points": SQUARE, "cells": FAN + 1}, {}, '"cells".*from 0'),
        ({"points": (9, 4)}, {}, "1 to 3 coordinates"),
        ({"points": (3, 5, 2), "weights": (2, 5)}, {}, "numbers of samples differ"),
        ({"points": [SQUARE, SQUARE * np.nan]}, {}, 'sample 1 ."points".*not finite'),
        ({"u": [np.ones(6), [1, 1, np.inf, 1, 1, 1]]}, {}, 'sample 1: field "u".*point 2'),
    ],
)
def test_refusals_name_the_file_and_the_remedy(save, arrays, options, message):
    with pytest.raises(KernopError, match=message) as refusal:
        read(save(**arrays), **options)
    assert "data.npz" in str(refusal.value)


def test_flags_and_other_fields_settle_two_readings(save):
    assert places(read(save(v=(2, 8, 8, 2)), dim=2)[0]) == {"v": ("points", (64, 2))}
    assert places(read(save(v=(2, 8, 8, 2)), dim=3)[0]) == {"v": ("points", (128,))}
    assert read(save(a=(2, 8, 8), v=(2, 8, 8, 2)))[0]["v"].shape == (64, 2)
    sample = read(save(points=SQUARE, mu=(2, 5), u=(2, 5)), scalars="mu")[0]
    assert places(sample) == {"mu": ("sample", (5,)), "u": ("points", (5,))}


def test_every_place_on_a_mesh(save):
    shapes = {"a": (3, 5, 2), "k": (3, 4), "u": (3, 7), "mu": (3, 2), "t": (3,)}
    sample = read(save(points=SQUARE, cells=FAN, output_points=(7, 2), **shapes))[2]
    assert places(sample) == {
        "a": ("points", (5, 2)),
        "k": ("cells", (4,)),
        "u": ("output_points", (7,)),
        "mu": ("sample", (2,)),
        "t": ("sample", ()),
    }
    assert sample.domain.measure == pytest.approx(1)


def test_inputs_on_a_grid_and_outputs_on_points(save):
    sample = read(save(a=(3, 6, 6), output_points=(90, 2), u=(3, 90)))[0]
    assert places(sample) == {"a": ("points", (36,)), "u": ("output_points", (90,))}


def test_equal_geometries_are_one_domain_and_values_are_not_copied(save):
    arrays = {"points": [SQUARE, 2 * SQUARE, SQUARE], "cells": [FAN] * 3, "u": (3, 5)}
    data = read([save("a.npz", **arrays), save("b.h5", **arrays)])
    assert [sample.domain.measure for sample in data] == pytest.approx([1, 4, 1] * 2)
    assert len({id(sample.domain) for sample in data}) == 2
    assert data[0]["u"].base is data[1]["u"].base is not None


def test_a_flat_mesh_is_two_dimensional(save):
    path = save(points=np.c_[SQUARE, np.zeros(5)], cells=FAN)
    np.testing.assert_array_equal(read(path)[0].domain.points, SQUARE)
    assert read(path, dim=3)[0].domain.points.shape == (5, 3)


@pytest.mark.parametrize("dtype", ["?", "u1", "<i8", ">f4", ">f8", "f2"])
def test_any_real_type_is_read(save, dtype):
    assert read(save(u=np.eye(4, dtype=dtype)[:2]))[1]["u"].tolist() == [0, 1, 0, 0]


def test_unused_arrays_do_not_block(save):
    odd = {"note": "text", "version": 3, "x": (8,), "table": (7, 9, 2), "z": np.ones((2, 8)) * 1j}
    sample = read(save(u=(2, 8, 8), **odd))[0]
    assert list(sample.fields) == ["u"]
    with pytest.raises(KernopError, match=r'"table" has shape \(7, 9, 2\)'):
        sample["table"]
    path = save(u=(2, 8, 8), big=(50, 30, 30), bad=np.full((2, 8, 8), np.nan), **odd)
    assert places(read(path, fields=["u"])[1]) == {"u": ("points", (64,))}


def test_files_come_in_natural_order(save, tmp_path):
    paths = {n: save(f"run_{n}.npz", u=np.full((1, 4), n)) for n in (1, 2, 10)}
    for given, order in [
        (tmp_path / "run_*.npz", [1, 2, 10]),
        (sorted(paths.values()), [1, 2, 10]),
        ([paths[2], paths[10], paths[1]], [2, 10, 1]),
    ]:
        assert [sample["u"][0] for sample in read(given)] == order


def test_kept_options_yield_to_the_other_kind_of_file(save):
    grid, cloud = save("grid.npz", a=(2, 4, 4, 2)), save("cloud.npz", points=SQUARE, a=(2, 5, 2))
    model = trained_on(read(grid, grid="open", extent=(0, 4), dim=2), ("a",), ("u",))
    np.testing.assert_array_equal(read(cloud, like=model)[0].domain.points, SQUARE)
    assert read(grid, like=model)[0].domain.points.max() == 3
    assert read(grid, like=model, grid="nodes")[0].domain.points.max() == 4

    named = save(X=SQUARE, T=FAN, a=(2, 5, 2))
    model = trained_on(read(named, points="X", cells="T"), ("a",), ("u",))
    assert read(grid, like=model)[0].domain.grid.shape == (4, 4)
    assert len(read(cloud, like=model)[0].domain) == 5


def test_parameters_alone_take_the_files_geometry_or_else_the_models(save):
    model = trained_on(read(save(mu=(3, 5), u=(3, 20))), ("mu",), ("u",))
    for arrays, points in [({"other": (4, 7)}, 20), ({"u": (4, 30)}, 30), ({"points": (5,)}, 5)]:
        data = read(save(mu=(4, 5), **arrays), like=model, fields=["mu"])
        assert (len(data), len(data[0].domain)) == (4, points)
        assert places(data[0]) == {"mu": ("sample", (5,))}
    assert read(save(mu=(4, 5)), like=model, extent=(0, 0.5))[0].domain.measure == pytest.approx(
        0.5
    )


@pytest.mark.parametrize("ending", [".npz", ".mat", ".h5", ".pt"])
@pytest.mark.parametrize(
    ("arrays", "options"),
    [
        ({"u": (3, 4, 5)}, {}),
        ({"u": (4, 5, 2, 3)}, {"sample_axis": "last", "dim": 2}),
        ({"points": SQUARE, "cells": FAN, "weights": (5,), "u": (3, 5, 1)}, {}),
        (
            {"Y": (6, 2, 3), "output_points": (7, 2), "u": (7, 3)},
            {"sample_axis": "last", "points": "Y"},
        ),
    ],
)
def test_predicting_the_truth_writes_the_file_again(save, arrays, options, ending):
    path = save(**arrays)
    reading = read_files(path, ReadOptions(**options))
    truth = [{"u": sample["u"]} for sample in reading.samples]
    result = prediction_arrays(reading.samples, truth, reading.options.sample_axis)
    np.testing.assert_equal(result, dict(np.load(path)))
    again = read(save("out" + ending, **result), **options)[2]
    np.testing.assert_array_equal(again["u"], truth[2]["u"])
    assert again.domain.key == reading.samples[2].domain.key
