"""Poisson's equation at 17²: the error against the number of pairs, beside a dense network."""

from baselines import tuned_error
from common import TEST, TRAIN, VALIDATION, claim, error, finish, fit, on_grid, panels, size, table

from kernop.problems import poisson2d

COUNTS = size([1, 2, 5, 10, 30, 100, 1000], [5])
training, validation, test = (
    poisson2d.generate(count, 17, seed=seed)
    for count, seed in [(max(COUNTS), TRAIN), (100, VALIDATION), (100, TEST)]
)
finer = on_grid(poisson2d.generate(size(100, 2), size(65, 33), seed=TEST))


def rows():
    for count in COUNTS:
        some = {name: values[:count] for name, values in training.items()}
        model, seconds = fit(on_grid(some), "f", "u", model="green", minutes=2)
        dense, settings = tuned_error(
            *((each["f"], each["u"]) for each in (some, validation, test)), size(2000, 20),
            hidden=[(256,), (), (128, 128)], rate=[3e-3, 1e-3, 1e-2], decay=[0.1, 1.0, 0.0],
        )  # fmt: skip
        yield count, error(model, on_grid(test)), error(model, finer), seconds, dense, settings


found = table(["Pairs", "green", "On a finer grid", "Seconds", "Dense", "Its settings"], rows())
green, dense = ({row[0]: row[column] for row in found} for column in (1, 4))
claim("green with 5 pairs", green[5], 0.04, quick=0.04)
claim("green with 5 pairs, against dense with 100", green[5], dense.get(100))

figure, axes = panels(1)
for name, errors in {"green": green, "dense network": dense}.items():
    axes.loglog(COUNTS, list(errors.values()), "o-", label=name)
axes.set(xlabel="training pairs", ylabel="relative L2 error")
axes.legend()
finish(figure)
