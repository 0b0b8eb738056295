"""Darcy flow at 85² with 1000 pairs: the gkn beside a dense network, and PCA with a network."""

from baselines import tuned_error
from common import (
    TEST,
    TRAIN,
    VALIDATION,
    claim,
    darcy_pairs,
    error,
    finish,
    fit,
    on_grid,
    size,
    table,
)

splits = [
    darcy_pairs(count, seed, *size((421, 85), (43, 22)))
    for count, seed in zip(
        size((1000, 100, 200), (40, 4, 4)), (TRAIN, VALIDATION, TEST), strict=True
    )
]
arrays = [(each["a"], each["u"]) for each in splits]


def rows():
    model, seconds = fit(on_grid(splits[0]), "a", "u", model="gkn", epochs=size(15, 4))
    yield "gkn", error(model, on_grid(splits[2])), 0.0346, f"{seconds:.0f} s"
    found, settings = tuned_error(
        *arrays,
        size(2000, 5),
        hidden=[(128, 128), (128,) * 4],
        rate=[1e-3, 3e-4],
        decay=[1.0, 3.0, 0.1],
    )
    yield "Dense network", found, 0.172, settings
    found, settings = tuned_error(
        *arrays, size(8000, 5),
        modes=size([(60, 100), (30, 100), (150, 100)], [(10, 10)]), hidden=[(256, 256), (256,) * 4],
        rate=[3e-3, 1e-3], decay=[0.3, 1.0, 0.1],
    )  # fmt: skip
    yield "PCA and a network", found, 0.0299, settings


gkn, *others = (row[1] for row in table(["Model", "Error", "Published", "Settings"], rows()))
claim("the gkn", gkn, 0.0346, quick=0.4)
claim("the gkn, against the better baseline", gkn, min(others))
finish()
