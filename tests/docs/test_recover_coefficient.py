import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/recover_coefficient.py"


def test_the_recovered_coefficient_is_far_better_than_the_prior_mean(tmp_path, capsys):
    figure = tmp_path / "recovered.png"
    assert runpy.run_path(EXAMPLE)["main"](["--quick", "-o", str(figure)]) == 0
    _, recovered, prior = capsys.readouterr().out.splitlines()[-2].split()
    assert float(recovered) < 0.6 < 0.9 < float(prior)
    assert figure.read_bytes().startswith(b"\x89PNG")
