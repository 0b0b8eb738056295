import errno

import pytest

from kernop.errors import KernopError
from kernop.io.atomic import check_writable, replacing


def test_success_replaces_the_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out.npz"
    path.write_text("old")
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "full"), KernopError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_failure_keeps_the_old_file(tmp_path, failure, raised):
    path = tmp_path / "out.npz"
    path.write_text("old")
    with pytest.raises(raised), replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_refused_under_any_name(tmp_path):
    (tmp_path / "in.npz").touch()
    (tmp_path / "link.npz").symlink_to("in.npz")
    with pytest.raises(KernopError, match="one of the inputs"):
        check_writable(tmp_path / "link.npz", [tmp_path / "in.npz"])


def test_a_folder_and_a_missing_folder_are_refused(tmp_path):
    with pytest.raises(KernopError, match="is a folder"):
        check_writable(tmp_path)
    with pytest.raises(KernopError, match="does not exist"):
        check_writable(tmp_path / "none" / "out.npz")
