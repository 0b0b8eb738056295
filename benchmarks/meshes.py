"""Default settings on meshes that differ from sample to sample, beside the peers.

python benchmarks/meshes.py [--minutes M] [--split validation|test] [NAME...]
"""

from functools import partial

import mesh_data
import numpy as np
import shapes
from common import print_row, relative_error, run_cases
from darcy_data import SEEDS

import kernop
from kernop import Domain, Sample


def report(name, minutes, predicted, samples, field):
    errors = [
        [relative_error(values, s[field], weights) for weights in (s.domain.weights, None)]
        for values, s in zip(predicted, samples, strict=True)
    ]
    print_row(name, f"{minutes:g}", *(f"{error:.3g}" for error in np.mean(errors, axis=0)))


def drawn(sampler, split, count):
    return [sampler(np.random.default_rng([SEEDS[split], index])) for index in range(count)]


def darcy(method, split, minutes):
    training = mesh_data.darcy("train")
    if method == "kernop":
        model = kernop.fit(training, "a", "u", minutes=minutes)
        predict = lambda sample: model.predict(sample)["u"]  # noqa: E731
    else:
        import mesh_peers

        settings = {"GINO": mesh_peers.Gino, "NNConv": mesh_peers.Gkn}[method]()
        predict = mesh_peers.train(settings, training, 60 * minutes)
    for mesh in list(mesh_data.DARCY_MESHES)[: None if method == "kernop" else 1]:
        samples = mesh_data.darcy(split, mesh)
        report(f"darcy-mesh, {method}, {mesh}", minutes, map(predict, samples), samples, "u")


def hole(name, unit, origin, split, minutes):
    def sampler(rng):
        plate = shapes.plate(rng)
        domain = Domain(plate.domain.points * unit + origin, plate.domain.cells)
        return Sample(domain, {"u": plate["u"] * unit**2})

    model = kernop.fit(drawn(sampler, "train", 100), [], "u", minutes=minutes)
    samples = drawn(sampler, split, mesh_data.HELD_OUT)
    report(name, minutes, (each["u"] for each in model.predict(samples)), samples, "u")


def wall_of(sample):
    """The profile as a closed curve."""
    wall = sample["wall"] == 1
    ends = np.arange(wall.sum())
    curve = Domain(sample.domain.points[wall], np.c_[ends, np.roll(ends, -1)])
    fields = {name: sample[name][wall] for name in ("velocity", "pressure")}
    return Sample(curve, fields | {"angle": sample["angle"]})


def airfoil(split, minutes):
    outputs, samples = ["velocity", "pressure"], mesh_data.airfoils(split)
    model = kernop.fit(mesh_data.airfoils("train"), ["angle", "wall"], outputs, minutes=minutes)
    predictions, walls = model.predict(samples), list(map(wall_of, samples))
    for field in outputs:
        predicted = [each[field] for each in predictions]
        report(f"airfoil, {field}", minutes, predicted, samples, field)
        on_wall = [values[s["wall"] == 1] for values, s in zip(predicted, samples, strict=True)]
        report(f"airfoil, {field} on the wall", minutes, on_wall, walls, field)


def airfoil_wall(split, minutes):
    training, samples = (list(map(wall_of, mesh_data.airfoils(s))) for s in ("train", split))
    model = kernop.fit(training, "angle", "pressure", minutes=minutes)
    predicted = (each["pressure"] for each in model.predict(samples))
    report("airfoil, trained on the wall alone", minutes, predicted, samples, "pressure")


def front(split, minutes):
    """Pressure on a profile of bare points, with a shock 2% of the chord wide on its upper side."""
    turns = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    x = (1 + np.cos(turns)) / 2
    curve = Domain(np.c_[x, 0.08 * np.sin(turns) * (1.2 - x)])

    def sampler(rng):
        mach = rng.uniform(0.7, 0.85)
        ahead = (1 - np.tanh((x - 0.3 - 3 * (mach - 0.7)) / 0.01)) / 2
        suction = np.where(turns < np.pi, 0.9 * ahead * np.tanh(8 * np.sqrt(x)), 0)
        coefficient = np.exp(-x / 0.02) - 0.3 * np.sin(turns) ** 2 + 0.2 * x**4 - suction
        return Sample(curve, {"mach": mach, "p": 101325 * (1 + 0.7 * mach**2 * coefficient)})

    training, samples = drawn(sampler, "train", 80), drawn(sampler, split, mesh_data.HELD_OUT)
    model = kernop.fit(training, "mach", "p", minutes=minutes)
    nearest = [min(training, key=lambda run: abs(run["mach"] - s["mach"])) for s in samples]
    means = [np.average(s["p"], weights=curve.weights) for s in samples]
    variations = [Sample(curve, {"p": s["p"] - m}) for s, m in zip(samples, means, strict=True)]
    for name, runs in {"kernop": model.predict(samples), "the nearest run": nearest}.items():
        report(f"front, {name}", minutes, (run["p"] for run in runs), samples, "p")
        centred = (run["p"] - mean for run, mean in zip(runs, means, strict=True))
        report(f"front, {name}, relative to the variation", minutes, centred, variations, "p")


CASES = {
    "darcy-mesh": (partial(darcy, "kernop"), 10),
    "gino": (partial(darcy, "GINO"), 10),
    "nnconv": (partial(darcy, "NNConv"), 10),
    "hole": (partial(hole, "hole", 1, 0), 2),
    "hole-mm": (partial(hole, "hole, in mm and 250 m away", 1000, [2e5, -1.5e5]), 2),
    "airfoil": (airfoil, 5),
    "airfoil-wall": (airfoil_wall, 2),
    "front": (front, 2),
}

if __name__ == "__main__":
    run_cases(CASES, "Case", "Minutes", "Error by measure", "By point")
