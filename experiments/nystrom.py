"""The Nyström approximation on about 100,000 points: of one integral, and of the whole gkn."""

import numpy as np
from common import (
    TEST,
    TRAIN,
    claim,
    darcy_pairs,
    finish,
    fit,
    on_grid,
    panels,
    relative_errors,
    size,
    table,
)

from kernop.geometry import nystrom_nodes, variation

FINE, COUNTS = size((321, [50, 100, 200, 400, 800, 1600, 3200]), (61, [50, 200, 800]))
SAMPLERS = "random", "stratified", "importance"
training, test = (
    on_grid(darcy_pairs(n, seed, FINE)) for n, seed in [(size(100, 8), TRAIN), (size(40, 2), TEST)]
)
domain, rng = test[0].domain, np.random.default_rng(0)
probes = rng.choice(len(domain), size(2000, 200), replace=False)
squares = ((domain.points[probes[:100], None] - domain.points) ** 2).sum(axis=2)
window = np.maximum(1 - squares / 0.25**2, 0) ** 2


def integral_error(sampler, count):
    """Of ∫ (1 − |x − y|² / r²)₊² a(y) dy for r = 0.25, over 100 places x and some draws."""
    errors = []
    for sample in test[:8]:
        a, options = sample["a"], {"method": "random" if sampler == "random" else "stratified"}
        if sampler == "importance":
            options["importance"] = variation(domain, a[:, None], count)
        nodes = nystrom_nodes(domain, count, rng=rng, **options)
        estimate = window[:, nodes.indices] @ (nodes.weights * a[nodes.indices])
        errors += [relative_errors([estimate], [window @ (domain.weights * a)])]
    return np.mean(errors)


def model_error(**settings):
    model, _ = fit(
        training, "a", "u", model="gkn", epochs=size(20, 1), gkn={"nodes": 200} | settings
    )
    predicted = [each["u"] for each in model.predict(test, at=domain.points[probes])]
    return relative_errors(predicted, [sample["u"][probes] for sample in test]).mean()


rows = ([m, *(integral_error(sampler, m) for sampler in SAMPLERS)] for m in COUNTS)
integrals = np.array(table(["m", *SAMPLERS], rows))[:, 1:]
slopes = np.polyfit(np.log(COUNTS), np.log(integrals), 1)[0]
table(["", *SAMPLERS], [["slope", *slopes]])
claim("the random slope's distance from −1/2", abs(slopes[0] + 0.5), 0.1, quick=0.25)
claim("the stratified slope", slopes[1], -0.65, quick=-0.6)

rows = ([s, *(model_error(sampling=s, smooth=on) for on in (False, True))] for s in SAMPLERS)
by_sampler = table(["m = 200, r = 0.25", "Point values", "Local means"], rows)
default = by_sampler[1][2]
sizes = size([(50, 0.25), (100, 0.25), (400, 0.25), (200, 0.1), (200, 0.15), (200, 0.4)], [])
by_size = table(["m", "r", "Error"], ([m, r, model_error(nodes=m, radius=r)] for m, r in sizes))
claim("the default, over the best sampler", default / min(row[2] for row in by_sampler), 1.05)

figure, axes = panels(3)
axes[0].loglog(COUNTS, integrals, "o-", label=SAMPLERS)
axes[0].set(title="One integral", xlabel="m", ylabel="relative L2 error")
axes[0].legend()
points = np.array(sorted([*by_size, [200, 0.25, default]]))
for each, varied, (fixed, value) in zip(axes[1:], "mr", [(1, 0.25), (0, 200)], strict=True):
    each.plot(*points[points[:, fixed] == value][:, [1 - fixed, 2]].T, "o-")
    each.set(title=f"The gkn, {'mr'[fixed]} = {value}", xlabel=varied, ylim=(0, None))
finish(figure)
