import os

import h5py
import numpy as np
import pytest
import scipy.io
import torch

from kernop.errors import KernopError
from kernop.io import read
from kernop.io.formats import scan
from kernop.io.formats.stored import Stored

ENDINGS = [".npz", ".mat", ".h5", ".hdf5", ".pt"]
FIELD = np.arange(40.0).reshape(2, 4, 5)


@pytest.mark.parametrize("ending", ENDINGS)
def test_arrays_and_odd_names_survive_each_format(save, ending):
    names = ["p [Pa]", "[/b]", "$x_$", "file"]
    path = save("data" + ending, mu=[3.0, 4.0], **dict.fromkeys(names, FIELD))
    sample = read(path)[1]
    assert sample["mu"] == 4
    for name in names:
        np.testing.assert_array_equal(sample[name], FIELD[1].ravel())


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_an_empty_or_cut_off_file_gets_our_message(save, ending, kept):
    path = save("data" + ending, u=(4, 30, 30))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(KernopError, match=f"data{ending} .*(cut off|damaged)"):
        read(path)


def test_matlab_73_is_transposed_and_plain_hdf5_is_not(tmp_path):
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file["u"] = FIELD.T
        file["u"].attrs["MATLAB_class"] = np.bytes_("double")
    with h5py.File(tmp_path / "plain.mat", "w") as file:
        file["u"] = FIELD
    for sample in read(tmp_path / "*.mat")[1::2]:
        np.testing.assert_array_equal(sample["u"], FIELD[1].ravel())


def test_matlab_rows_are_points_weights_and_parameters(tmp_path):
    x = np.linspace(0, 1, 6)
    arrays = {"points": x, "weights": x + 1, "mu": [1.0, 2, 3], "u": np.ones((3, 6)), "s": {"k": 1}}
    scipy.io.savemat(tmp_path / "rows.mat", arrays)
    data = read(tmp_path / "rows.mat")
    assert [sample["mu"] for sample in data] == [1, 2, 3]
    np.testing.assert_array_equal(data[0].domain.points[:, 0], x)
    np.testing.assert_array_equal(data[0].domain.weights, x + 1)


@pytest.mark.parametrize("stem", ["array", "logical", "partial"])
def test_matlab_7_and_73_give_the_same_arrays(shared, stem):
    old, new = (scan(shared / "matlab-v73-format" / f"{stem}_{v}.mat") for v in ("v7", "v7.3"))
    assert old.keys() == new.keys()
    for name, item in old.items():
        if isinstance(item, Stored):
            assert item.shape == new[name].shape
            np.testing.assert_array_equal(item.load(), new[name].load())
        else:
            assert item == new[name]


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(tmp_path):
    trap = MakesFolder(tmp_path / "ran")
    np.savez(tmp_path / "data.npz", u=FIELD, meta=np.array([trap]))
    torch.save({"u": torch.ones(2, 5), "meta": trap}, tmp_path / "data.pt")
    for name in ("data.npz", "data.pt"):
        with pytest.raises(KernopError, match="pickled"):
            read(tmp_path / name)
    assert len(read(tmp_path / "data.npz", fields="u")) == 2
    assert not trap.path.exists()


def test_tensors_of_any_float_type_and_nesting(tmp_path):
    u = torch.full((2, 5), 1.5, dtype=torch.bfloat16, requires_grad=True)
    torch.save({"train": {"u": u}, "note": "text"}, tmp_path / "data.pt")
    assert read(tmp_path / "data.pt")[0]["train/u"].tolist() == [1.5] * 5


def test_an_unknown_ending_is_refused_by_naming_the_formats(tmp_path):
    (tmp_path / "mesh.cas").touch()
    with pytest.raises(KernopError, match=r"mesh\.cas.*\.npz, \.mat, \.h5, \.hdf5, \.pt"):
        read(tmp_path / "mesh.cas")


def test_public_files(shared):
    coarse = read(shared / "neuralop/darcy_test_16.pt", grid="open")[3]
    fine = read(shared / "neuralop/darcy_test_32.pt", grid="open", stride=2)[3]
    assert coarse.domain.key == fine.domain.key
    np.testing.assert_array_equal(coarse["y"], fine["y"])

    names = {"points": "Y", "output_points": "X"}
    sample = read(shared / "greenlearning/laplace.mat", sample_axis="last", **names)[7]
    x, y = sample.targets.points, sample.domain.points.T
    exact = np.minimum(x, y) * (1 - np.maximum(x, y)) @ (sample.domain.weights * sample["F"])
    assert np.linalg.norm(exact - sample["U"]) < 0.01 * np.linalg.norm(exact)
    assert set(sample.fields) == {"F", "U"}

    data = read(shared / "hdf5-named-mat/pwc_inverse_coe.mat", points="x", sample_axis="last")
    assert (len(data), data[0]["u"].shape) == (1, (841,))
    with pytest.raises(KernopError, match="holds a list"):
        read(shared / "neuralop/mini_car.pt")
