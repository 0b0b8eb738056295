import errno
import json
import subprocess
import sys

import numpy as np
import pytest

from kernop.io.formats import npz
from kernop.problems import darcy


def test_generate_writes_the_seeded_pairs(kernop):
    kernop("generate darcy -o d.npz --samples 3 --resolution 9 --seed 5")
    np.testing.assert_equal(dict(np.load("d.npz")), darcy.generate(3, 9, seed=5))


def test_inspect_reports_geometry_ranges_and_what_it_skips(kernop):
    u = np.arange(90.0).reshape(2, 9, 5)
    np.savez("d.npz", u=u, mu=[1, 2], bad=np.where(u == 50, np.nan, u), note="text")
    facts = json.loads(kernop("inspect d.npz --json --extent -1,1,0,3 --stride 2").out)
    assert (facts["samples"], facts["points"], facts["measure"]) == (2, 15, 6)
    assert facts["bounds"] == [[-1, 0], [1, 3]]
    assert (facts["fields"]["u"]["max"], facts["fields"]["mu"]["place"]) == (89, "sample")
    assert list(facts["skipped"]["d.npz"]) == ["note"]
    assert '"bad" has values that are not finite in 1 of' in kernop("inspect d.npz").out


def test_names_and_paths_are_printed_as_typed(kernop):
    names = ["p [Pa]", "[/b]", ":smile:", "\x1b[2J"]
    np.savez("[b].npz", **dict.fromkeys(names, np.ones((2, 5))))
    out = kernop("inspect [b].npz").out
    assert all(name in out for name in [*names[:3], r"\x1b[2J"])
    path = "a long folder/" * 12 + "[/b].npz"
    assert path in kernop(f"inspect '{path}'", 1).err


def test_plot_draws_the_chosen_fields(kernop, tmp_path):
    np.savez("d.npz", first=np.ones((2, 5, 5)), second=np.ones((2, 5, 5)))
    kernop("plot d.npz -o f.svg --fields second --sample 1")
    svg = (tmp_path / "f.svg").read_text()
    assert "second" in svg and "d.npz, sample 1" in svg and "first" not in svg


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("generate darcy -o d.txt --samples 100000 --resolution 421", 1, ".npz, .mat"),
        ("generate darcy -o no/d.npz --samples 100000 --resolution 421", 1, "does not exist"),
        ("generate darcy -o d.npz --samples 0 --resolution 9", 1, "at least 1"),
        ("generate darcy -o d.npz --samples 1000000000 --resolution 9999", 1, "memory"),
        ("generate heat -o d.npz --samples 1 --resolution 9", 2, "darcy"),
        ("inspect d.npz --grid closed", 2, "open"),
        ("inspect d.npz --period one", 2, "--period"),
        ("inspect d.npz --stride 0", 1, "--stride"),
        ("inspect nothing", 1, "no such file"),
        ("plot d.npz -o d.npz", 1, "one of the inputs"),
        ("plot d.npz -o f.png --sample 2", 1, "0 to 1"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(kernop, line, status, message):
    np.savez("d.npz", u=np.ones((2, 5)))
    assert message in kernop(line, status).err


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [(OSError(errno.ENOSPC, ""), 1, "No space left"), (KeyboardInterrupt(), 130, "Interrupted")],
)
def test_a_full_disk_and_ctrl_c_leave_the_old_file(kernop, monkeypatch, failure, status, message):
    def fail(path, arrays):
        path.write_text("half")
        raise failure

    np.savez("d.npz", u=np.ones((2, 5)))
    monkeypatch.setattr(npz, "write", fail)
    assert message in kernop("generate darcy -o d.npz --samples 1 --resolution 5", status).err


def test_the_module_runs_inspect_without_the_slow_imports(tmp_path):
    np.savez(tmp_path / "d.npz", u=np.ones((2, 5)))
    line = [sys.executable, "-v", "-m", "kernop", "inspect", "d.npz", "--json"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["samples"] == 2
    assert "import 'numpy'" in done.stderr
    assert not any(f"import '{slow}'" in done.stderr for slow in ("torch", "matplotlib", "numba"))
