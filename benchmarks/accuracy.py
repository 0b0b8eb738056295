"""Darcy flow with default settings, beside the peers.

python benchmarks/accuracy.py [--split validation|test] [NAME...]

Models and the peers' scores go to benchmarks/cache, where prediction.py and curves.py find them.
"""

import argparse
import json

import peers
from common import matmul_gflops, print_head, print_row
from darcy_data import CACHE, held_out, neuralop_pairs, on_graded_mesh, on_grid, pairs

import kernop
from kernop.geometry.lattice import Hierarchy
from kernop.nn.multiscale.plan import write_program

BUDGETS = 0.25, 1, 3  # minutes


def trained(name, data, minutes, **options):
    model = kernop.fit(data, "a", "u", minutes=minutes, **options)
    model.save(CACHE / f"{name}.safetensors")
    return model


def report(name, model, **data):
    """Errors count all points alike, as the published ones do; on the mesh they go by measure."""
    scores = {place: model.evaluate(samples)["u"] for place, samples in data.items()}
    errors = {p: s.relative_l2 if p == "mesh" else s.relative_l2_points for p, s in scores.items()}
    epochs = "{kept_epoch:.0f} of {epochs:.0f}".format(**model.report)
    print_errors(name, model.report["seconds"], errors, epochs, gflops(model))
    return errors


def gflops(model):
    """Over the whole of training. Only the layers' matrix products count as work."""
    plan, done = model.description.plan, model.report
    if model.description.config.model != "multiscale":
        return ""
    domain = kernop.Domain.from_grid(model.grid)
    levels = Hierarchy(plan.scales, domain).levels
    counts = {f"level {index}": len(level) for index, level in enumerate(levels)}
    work = write_program(plan).multiply_adds(counts | {"targets": min(len(domain), plan.targets)})
    return f"{6 * work * done['epochs'] * done['samples'] / done['seconds'] / 1e9:.0f}"


def print_errors(name, seconds, errors, epochs="", rate=""):
    cells = ", ".join(f"{place}: {error:.4f}" for place, error in errors.items())
    print_row(name, f"{seconds:.0f}", epochs, rate, cells)


def grids(split, *sizes):
    return {f"{size}²": on_grid(*held_out(split, size)) for size in sizes}


def against_peers(split):
    training, scored, curves = pairs("train", 64, 1000), held_out(split, 64), {}
    for minutes in BUDGETS:
        model = trained(f"64-{minutes}", on_grid(*training), minutes)
        errors = {"kernop": report("64², kernop", model, **grids(split, 64, 253))["64²"]}
        for name, settings in {"FNO": peers.Fno(), "GINO": peers.Gino()}.items():
            errors[name] = peers.train(settings, *training, 60 * minutes)(*scored)
            print_errors(f"64², {name}", 60 * minutes, {"64²": errors[name]})
        for name, error in errors.items():
            curves.setdefault(name, []).append((60 * minutes, error))
    (CACHE / "training.json").write_text(json.dumps(curves))


def published(symmetry, minutes):
    def run(split):
        data = on_grid(*pairs("train", 85, 1000))
        model = trained(f"85-{symmetry}", data, minutes, symmetry=symmetry)
        report(f"85², symmetry {symmetry}", model, **grids(split, 85, 421))

    return run


def from_16(split):
    model = trained("16", on_grid(*pairs("train", 16, 100)), 3, symmetry="box")
    report("16², box", model, **grids(split, 16, 61, 241))


def gkn_from_16(split):
    model = trained("16-gkn", on_grid(*pairs("train", 16, 100)), 3, model="gkn")
    report("16², gkn", model, **grids(split, 16, 61, 241))


def from_61(split):
    model = trained("61", on_grid(*pairs("train", 61, 100)), 2, symmetry="box")
    a, u = held_out(split, 241)
    same_pairs = {"61²": on_grid(a[:, ::4, ::4], u[:, ::4, ::4]), "241²": on_grid(a, u)}
    report("61², box", model, **same_pairs, mesh=on_graded_mesh(a, u))


def neuralop_files(split):
    a, u = (array[: None if split == "test" else -50] for array in neuralop_pairs("train", 16))
    scored = {f"{n}²": neuralop_pairs(split, n) for n in ([16, 32] if split == "test" else [16])}
    model = trained("neuralop", on_grid(a, u, "open"), 1.5)
    report("neuralop, kernop", model, **{p: on_grid(*each, "open") for p, each in scored.items()})
    score = peers.train(peers.SMALL_FNO, a, u, 90)
    print_errors("neuralop, FNO", 90, {place: score(*each) for place, each in scored.items()})


RUNS = {
    "gkn": gkn_from_16,
    "16": from_16,
    "61": from_61,
    "neuralop": neuralop_files,
    "64": against_peers,
    "85": published(None, 5),
    "85-box": published("box", 10),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(RUNS))
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    for name in ("multiscale", "gkn"):  # a first run on a machine would spend its time compiling
        kernop.fit(on_grid(*pairs("train", 16, 100)), "a", "u", epochs=1, model=name)
    print(f"Matrix product: {matmul_gflops():.0f} GFLOP/s\n")
    print_head("Run", "Seconds", "Epoch kept", "GFLOP/s", "Errors")
    for name in arguments.names:
        RUNS[name](arguments.split)
