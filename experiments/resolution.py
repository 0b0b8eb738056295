"""Darcy flow: the gkn trained on 100 pairs at one resolution, tested on all points of others."""

import numpy as np
from common import TEST, TRAIN, claim, darcy_pairs, error, finish, fit, on_grid, panels, size, table

FINE, TRAINED, TESTED = size((241, [16, 31, 61, 121, 241], [61, 121, 241]), (61, [16], [31, 61]))
training, test = darcy_pairs(size(100, 16), TRAIN, FINE), darcy_pairs(size(40, 2), TEST, FINE)
models = {}


def rows():
    for trained in TRAINED:
        data = on_grid(training, trained)
        models[trained], seconds = fit(data, "a", "u", model="gkn", epochs=size(50, 10))
        yield trained, *(error(models[trained], on_grid(test, n)) for n in TESTED), seconds


errors = np.array(table(["Trained at", *TESTED, "Seconds"], rows()))[:, 1:-1]
claim("the worst cell", errors.max(), 0.05, quick=0.4)
claim("the widest spread within a row", (errors.max(1) / errors.min(1) - 1).max(), 0.15, quick=0.15)

sample = on_grid(test)[0]
true, predicted = sample["u"], models[16].predict(sample)["u"]
fields = {
    "a": sample["a"],
    "u": true,
    f"16² → {FINE}²": predicted,
    "squared error": (predicted - true) ** 2,
}
figure, axes = panels(4)
for each, (title, values) in zip(axes, fields.items(), strict=True):
    limits = (0, true.max()) if values is true or values is predicted else (None, None)
    image = each.imshow(
        values.reshape(FINE, FINE).T, clim=limits, origin="lower", extent=(0, 1, 0, 1)
    )
    figure.colorbar(image, ax=each, shrink=0.8)
    each.set_title(title)
finish(figure)
