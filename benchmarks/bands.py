"""The coverage of calibrated bands on Darcy flow, at the calibration's resolution and at others."""

import numpy as np
from common import print_head, print_row
from darcy_data import on_grid

import kernop
from kernop.problems import darcy

SOLVED_AT, LEVEL = 61, 0.9


def pairs(arrays, stride):
    return on_grid(*(arrays[name][:, ::stride, ::stride] for name in "au"))


training, calibration, fresh = (
    darcy.generate(count, SOLVED_AT, seed=seed) for seed, count in enumerate([200, 500, 2000])
)
model = kernop.fit(pairs(training, 2), "a", "u", epochs=20)
model.calibrate(pairs(calibration, 2))
print_head("Grid", "Whole fields inside", "Points inside", "Half-width over the greatest u")
for stride in (2, 1, 3):
    samples, inside, widths = pairs(fresh, stride), [], []
    for sample in samples:
        lower, upper = model.interval(sample, LEVEL)["u"]
        inside.append(((lower <= sample["u"]) & (sample["u"] <= upper)).mean())
        widths.append((upper - lower).mean() / 2 / sample["u"].max())
    shares = np.mean(np.equal(inside, 1)), np.mean(inside), np.mean(widths)
    print_row(f"{(SOLVED_AT - 1) // stride + 1}²", *(f"{share:.3f}" for share in shares))
