import shlex
import shutil
from types import SimpleNamespace

import pytest

from kernop.cli import main


@pytest.fixture
def kernop(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def state():
        return {path: path.is_dir() or path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    def run(line, status=0):
        capsys.readouterr()
        before = state()
        returned = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert returned == status, err
        if status:
            assert (out, err.count("kernop: ")) == ("", 1)
            assert state() == before
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def run(kernop, trained, tmp_path):
    """The same, in a copy of the folder that the module's `trained` has made."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return kernop
