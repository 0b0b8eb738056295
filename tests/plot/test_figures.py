import numpy as np
import pytest

from kernop.errors import KernopError
from kernop.geometry import Domain, Grid, Sample
from kernop.plot import comparison_figure, sample_figure, save_figure

CORNERS = np.vstack([np.zeros(3), np.eye(3)])
DOMAINS = {
    "line": Domain([0.5, 0, 1, 0.2]),
    "grid": Domain.from_grid(Grid((3, 5), (0, 0), (2, 1))),
    "mesh": Domain(CORNERS[:3, :2], [[0, 1, 2]]),
    "cloud": Domain(np.random.default_rng(0).random((20, 2))),
    "box": Domain.from_grid(Grid((3, 4, 5), (0, 0, 0), (1, 1, 1))),
    "surface": Domain(CORNERS, [[0, 1, 2], [0, 1, 3]]),
    "curve": Domain(CORNERS[:3, :2], [[0, 1], [1, 2]]),
    "wire": Domain(CORNERS, [[0, 1], [1, 2], [2, 3]]),
    "solid": Domain(CORNERS, [[0, 1, 2, 3]]),
}


def panels(figure):
    return {axes.get_title(): axes for axes in figure.axes if axes.get_title()}


@pytest.mark.parametrize("kind", DOMAINS)
def test_every_kind_of_domain_is_drawn_with_names_as_typed(kind, tmp_path):
    domain = DOMAINS[kind]
    fields = {"$x_$": domain.points[:, 0]}
    if domain.cells is not None:
        fields["p [Pa]"] = np.ones(len(domain.cells))
    figure = sample_figure(Sample(domain, fields, name="$a_$.npz"))
    save_figure(figure, tmp_path / "figure.png")
    assert list(panels(figure)) == list(fields)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_a_comparison_shares_its_scale_and_has_x_across():
    x = DOMAINS["grid"].points[:, 0]
    sample = Sample(DOMAINS["grid"], {"a": x, "u": x})
    drawn = panels(comparison_figure(sample, {"u": 3 * x}, ["a"]))
    assert list(drawn) == ["a", "u: truth", "u: prediction", "u: error"]
    _, truth, prediction, error = (axes.collections[0] for axes in drawn.values())
    assert truth.get_clim() == prediction.get_clim() == (0, 6)
    assert error.get_clim() == (-4, 4)
    np.testing.assert_array_equal(error.get_array(), [[0, 2, 4]] * 5)


def test_lines_run_in_order_and_components_get_a_panel_each():
    x = DOMAINS["line"].points
    sample = Sample(DOMAINS["line"], {"mu": 2.5})
    figure = comparison_figure(sample, {"v": np.hstack([x, -x])}, ["mu"])
    assert figure.get_suptitle() == "mu = 2.5"
    assert panels(figure)["v[1]: prediction"].lines[0].get_ydata().tolist() == [0, -0.2, -0.5, -1]


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(KernopError, match=r"\.png"):
        save_figure(sample_figure(Sample(DOMAINS["mesh"])), tmp_path / "figure.txt")
    assert not any(tmp_path.iterdir())
