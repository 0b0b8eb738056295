from pathlib import Path

import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.io import read, write_fields

POINTS = "x,y,T,U:0,U:1\n0,0,293.15,1.5,-0.25\n1,0,1300.5,2,0.125\n0,1.5,310,0.5,1e-3\n"
RUNS = "file,speed,note\nrun_10.npz,1250.5,c\nrun_1.npz,1.5,a\nrun_2.npz,-0.25,b\n"
DIALECTS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").replace(",npz", ".npz"),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned": lambda text: text.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": lambda text: text.replace(",", ",  "),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Results of 4 May, second try\n\nVersion,2\n" + text,
    "comments": lambda text: "# solver 1.2, steady\n# " + text + "# end\n",
    "units": lambda text: text.replace("\n", "\n(-),m/s\n", 1),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "other case": str.swapcase,
}


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in 1, 2, 10:
        np.savez(f"run_{n}.npz", u=np.full((1, 5), n))

    def table(text):
        Path("t.csv").write_bytes(text.encode())
        return "t.csv"

    return table


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_dialects_give_the_clean_result(table, dialect):
    data = read(".", parameters=table(dialect(RUNS)), fields=["u", "speed"])
    assert [(sample["u"][0], sample["speed"]) for sample in data] == [
        (1, 1.5),
        (2, -0.25),
        (10, 1250.5),
    ]
    sample = read(table(dialect(POINTS)), fields=["T", "U"])[0]
    write_fields("out.csv", sample, {"T": [0.5, 1.5, 2.5]})
    copy = read("out.csv", fields=["T", "U", "T_predicted"])[0]
    for each in sample, copy:
        assert each.domain.points.tolist() == [[0, 0], [1, 0], [0, 1.5]]
        assert each["T"].tolist() == [293.15, 1300.5, 310]
        assert each["U"].tolist() == [[1.5, -0.25], [2, 0.125], [0.5, 0.001]]
    assert copy["T_predicted"].tolist() == [0.5, 1.5, 2.5]
    lines = (Path(name).read_text("utf-8-sig").splitlines() for name in ("t.csv", "out.csv"))
    assert all(new.startswith(old) for old, new in zip(*lines, strict=True))


@pytest.mark.parametrize(
    ("header", "vector"),
    [
        ('"U:0","U:1","Points:0","Points:1","Points:2"', "U"),
        ("U_x,U_y,Points_0,Points_1,Points_2", "U"),
        ("x-velocity,y-velocity,x-coordinate,y-coordinate,z-coordinate", "velocity"),
        ("[Data]\nV u [ m s^-1 ], V v [ m s^-1 ], X [ m ], Y [ m ], Z [ m ]", "V [ m s^-1 ]"),
        ("% Nodes:,2\n% U[0],U[1],X (m),Y (m),Z (m)", "U"),
    ],
)
def test_headers_of_solvers(table, header, vector):
    sample = read(table(f"{header}\n1,2,3,4,0\n5,6,7,8,0\n"))[0]
    assert (sample[vector].tolist(), sample.domain.points.tolist()) == (
        [[1, 2], [5, 6]],
        [[3, 4], [7, 8]],
    )


def test_a_long_table_keeps_every_digit_and_names_a_bad_line(table):
    values = np.random.default_rng(0).random((300, 3))
    np.savetxt("t.csv", values, delimiter=",", header="x,y,u")
    np.testing.assert_allclose(read("t.csv")[0]["u"], values[:, 2], rtol=1e-15)
    with pytest.raises(KernopError, match='"u" has "NaN" in line 302'):
        read(table(Path("t.csv").read_text() + "0,0,NaN\n"), fields="u")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,T\n0,1\n#DIV/0!,2\n1,3\n", '"x" has "#DIV/0!" in line 3'),
        ("x,T\n0,1\n1\n", '"T" has "" in line 3'),
        ("x,T\n0,1\n0,5,2,5\n1,3\n", "line 3 does not fit the 2 names"),
        ('x,T\n0,"1,250"\n1,"2,500"\n', 'line 2, "1,250" may have a decimal mark or a separator'),
        ("x;T\n0,5;1.250\n1;2\n", 'line 2, "1.250" may have'),
        ("x,T,T\n0,1,2\n1,1,2\n", 'two columns named "T"'),
        ("a,T\n0,1\n1,2\n", "no header that names coordinates"),
        ("x,T\n", "no rows"),
    ],
)
def test_bad_and_ambiguous_tables_are_refused(table, text, message):
    with pytest.raises(KernopError, match=f"t.csv.*{message}"):
        read(table(text), fields="T")


@pytest.mark.parametrize("names", [("run_1", "run_2", "run_10"), ("001", "2", "10")])
def test_a_row_may_give_a_files_stem_or_number(table, names):
    text = "mu_0,run,mu_1\n" + "".join(f"{i},{name},7\n" for i, name in enumerate(names))
    data = read(["run_10.npz", "run_2.npz", "run_1.npz"], parameters=table(text))
    assert [sample["mu"].tolist() for sample in data] == [[2, 7], [1, 7], [0, 7]]
    assert "parameters" not in data.options
    assert read("run_2.npz", parameters="t.csv")[0]["mu_0"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RUNS.replace("run_2.", "run_3."), r'no row for run_2.npz, and no file for "run_3.npz"'),
        (RUNS + "run_4.npz,1,d\n", r'no file for "run_4.npz" \(line 5\)'),
        (RUNS + "run_1.npz,1,d\n", "lines 3 and 5 all name run_1.npz"),
        (RUNS.replace("1.5", "fast"), '"speed" has "fast" in line 3'),
        ("speed,nu\n1,2\n2,2\n10,2\n", "no column that names the data files"),
    ],
)
def test_a_file_without_a_row_and_a_row_without_a_file_are_named(table, text, message):
    with pytest.raises(KernopError, match=message):
        read("*.npz", parameters=table(text), fields="speed")
