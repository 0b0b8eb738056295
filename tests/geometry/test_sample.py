import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.geometry import Dataset, Domain, Field, Grid, Sample

TRIANGLES = Domain([[0, 0], [1, 0], [0, 1], [1, 1]], [[0, 1, 2], [1, 2, 3]])


def test_places_follow_from_shapes():
    fields = {"a": np.ones((4, 2)), "b": np.ones(2), "c": np.ones(5), "d": 2.5, "e": np.ones(7)}
    sample = Sample(TRIANGLES, fields, output_domain=Domain(np.arange(5)))
    places = [field.place for field in sample.fields.values()]
    assert places == ["points", "cells", "output_points", "sample", "sample"]
    assert len(sample.targets) == 5


def test_a_declared_place_settles_a_tie():
    sample = Sample(TRIANGLES, {"p": Field(np.ones(4), "sample", "vector")})
    assert (sample.fields["p"].place, sample.fields["p"].kind) == ("sample", "vector")


def test_grid_shaped_fields_are_flattened_in_the_order_of_the_points():
    grid = Grid((3, 4), (0, 1), (1, 2))
    domain = Domain.from_grid(grid)
    coordinates = np.stack(np.meshgrid(*grid.axes, indexing="ij"), axis=-1)
    np.testing.assert_array_equal(Sample(domain, {"x": coordinates})["x"], domain.points)


@pytest.mark.parametrize(
    ("given", "kept"), [("?", "f4"), ("i8", "f8"), (">f4", "f4"), (">f8", "f8"), ("f4", "f4")]
)
def test_values_become_native_floats(given, kept):
    values = Sample(TRIANGLES, {"a": np.array([0, 1, 1, 0], given)})["a"]
    assert values.dtype == np.dtype(kept)
    assert values.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 0, np.nan, np.inf], r"2 values that are not finite \(the first at point 2\)"),
        (np.ones((9, 2)), r"shape \(9, 2\).*\(4,\) for the points or \(2,\) for the cells"),
        (Field(np.ones(2), "points"), "does not fit its place"),
        (np.ones(4, complex), "not real numbers"),
        (["a", "b"], "not real numbers"),
    ],
)
def test_bad_fields_are_refused_by_file_sample_and_name(values, message):
    with pytest.raises(KernopError, match=f'runs.npz, sample 3: field "k" .*{message}'):
        Sample(TRIANGLES, {"k": values}, name="runs.npz, sample 3")


def test_a_misspelt_name_lists_those_that_exist():
    with pytest.raises(KernopError, match=r'"K" does not exist.*"k", "p \[Pa\]"'):
        Sample(TRIANGLES, {"k": 1, "p [Pa]": 2})["K"]


def test_subsets_of_a_lazy_dataset_load_only_what_is_read():
    loaded = []

    def load(index):
        loaded.append(index)
        return Sample(TRIANGLES, {"i": index})

    subset = Dataset.lazy(10, load, options={"dim": 2})[2:][[5, 0, -1]]
    assert (len(subset), subset.options, loaded) == (3, {"dim": 2}, [])
    assert [sample["i"] for sample in subset] == [7, 2, 9]
    assert subset[np.int64(-1)]["i"] == 9
