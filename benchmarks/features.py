"""Time each feature on a small input and on ten times that, and judge the goals for speed."""

import argparse
import contextlib
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import feature_cases as cases
import h5py
import numpy as np
from common import print_head, print_row
from measuring import Cost, of_call, of_process
from reading import mesh

import kernop
from kernop import Sample, problems
from kernop.nn.multiscale.scene import Scene

COSTS = ("CPU, s", "Wall, s", "MB")
NOISE = 4  # MB; the allocator's own steps are as large
verdicts = []


def judge(goal, met, found):
    verdicts.append((goal, "yes" if met else "**no**", found))


def judge_growth(section, rows):
    """Each row is a name, and the size and the cost of the small input and of the large."""
    growth = {}
    for name, (few, small), (many, large) in rows:
        growth[f"{name}, time"] = large.cpu / small.cpu * 10 * few / many
        growth[f"{name}, memory"] = large.megabytes / max(small.megabytes, NOISE) * 10 * few / many
    named = [name for name in growth if growth[name] > 12] or [max(growth, key=growth.get)]
    found = "; ".join(f"{name} ×{growth[name]:.1f}" for name in named)
    judge(
        f"10 times the input costs at most 12 times: {section}", max(growth.values()) <= 12, found
    )


def in_python(section):
    def measured(scale):
        for name, size, ours, peer, theirs in section(scale):
            if scale == 1 and not isinstance(ours, Cost):
                ours(), theirs()  # imports, and loading compiled code
            cost = ours if isinstance(ours, Cost) else of_call(ours)
            yield name, (size, cost), peer, of_call(theirs, 0.05).cpu

    print_head("Feature", "Size", *COSTS, "Large size", *COSTS, "Peer or floor", "Its CPU, s")
    rows = []
    for (name, small, *_), (_, large, peer, theirs) in zip(
        list(measured(1)), measured(10), strict=True
    ):
        print_row(name, *small, *large, peer, f"{theirs:.3g}")
        rows.append((name, small, large))
    judge_growth(section.__name__, rows)


def start():
    print_head("Command", *COSTS)
    for module in "cyclopts, rich.markdown", "numpy, scipy.spatial, numba", "torch":
        print_row(f"Floor: `import {module}`", of_process(code=f"import {module}"))
    for line in "--help", "train --help":
        print_row(f"`kernop {line}`", cost := min(of_process(line) for _ in range(3)))
        if line == "--help":
            judge("`kernop --help` in 0.3 s", cost.cpu <= 0.3, f"{cost.cpu:.2f} s")


def commands():
    """On 8 meshes of their own."""
    lines = [
        "generate darcy-mesh -o {0} --samples 8 --resolution {0}",
        "inspect {0}",
        "train {0} --inputs a --outputs u --epochs 2 -o {0}.safetensors",
        "predict {0}.safetensors {0} -o predicted{0}",
        "evaluate {0}.safetensors {0}",
        "check {0}.safetensors {0}",
        "plot {0} -o {0}.png",
    ]

    def compiled():
        return {path: path.stat().st_mtime for path in Path(kernop.__file__).parent.rglob("*.nbc")}

    small = [of_process(line.format(37)) for line in lines]
    before, large = compiled(), [of_process(line.format(117)) for line in lines]
    new = compiled().items() - before.items()
    sizes, rows = [len(kernop.read(folder)[0].domain) for folder in ("37", "117")], []
    print_head("Command", "Points", *COSTS, "Large points", *COSTS)
    for line, *costs in zip(lines, small, large, strict=True):
        rows.append((line.split()[0], *zip(sizes, costs, strict=True)))
        print_row(f"`{rows[-1][0]}`", *rows[-1][1], *rows[-1][2])
    judge_growth("commands", rows)
    torch = [line.split()[0] for line, cost in zip(lines, large, strict=True) if cost.torch]
    met = not {"inspect", "generate"} & set(torch)
    judge("`inspect` and `generate` import no torch", met, f"Imported by {', '.join(torch)}")
    judge("No compiling after the first run", before and not new, f"{len(new)} functions")


def meshes(count=32, epochs=20):
    """All of `fit`. A minute on two cores visits each of 500 samples three times as often."""
    print_head("Points a CPU second", "One mesh", "A mesh each", "Ratio", "None kept", "Ratio")
    for problem, inputs, output in (
        (problems.darcy_mesh, "a", "u"),
        (problems.airfoil, "angle", "pressure"),
    ):
        own = list(problem.generate(count, seed=77))
        first = own[0]
        shared = [
            Sample(first.domain, {inputs: first[inputs] + i, output: first[output]})
            for i in range(count)
        ]

        def rate(samples, epochs, memory=None, names=(inputs, output)):
            started = time.process_time()
            kernop.fit(samples, *names, epochs=epochs, validation=0, memory=memory)
            return epochs * sum(len(s.domain) for s in samples) / (time.process_time() - started)

        rate(own[:2], 1)
        one, each, unkept = rate(shared, epochs), rate(own, epochs), rate(own, 3, memory=0)
        name = problem.__name__.split(".")[-1]
        print_row(name, f"{one:,.0f}", *(f"{r:,.0f} | {r / one:.2f}" for r in (each, unkept)))
        judge(f"A mesh each trains at half the rate: {name}", each >= one / 2, f"{each / one:.2f}")


def repeats():
    print_head("Points", "First predict, CPU s", "Again, CPU s", "Graphs rebuilt")
    model, total = cases.trained("a mesh each"), 0
    for count in 30_000, 300_000:
        predict = partial(model.predict, cases.pair(cases.domain("2D grid", count), 0))
        first = of_call(predict, 1e-9)
        with mock.patch.object(Scene, "queries", autospec=True, side_effect=Scene.queries) as built:
            again = of_call(predict)
        print_row(count, f"{first.cpu:.3g}", f"{again.cpu:.3g}", built.call_count)
        total += built.call_count
    judge("A repeated `predict` rebuilds no graphs", not total, f"{total} rebuilt")


def _hdf5(count):
    with h5py.File("data.h5", "w") as file:
        rng = np.random.default_rng(0)
        f, u = (file.create_dataset(n, (count, 64, 64, c), "f8") for n, c in [("f", 40), ("u", 1)])
        for i in range(count):
            rows = rng.random(f.shape[1:])
            f[i], u[i] = rows, rows[..., :1]
    return "data.h5", Path("data.h5").stat().st_size


def _folder(count):
    grid, folder = mesh(8000, "triangles"), Path("data")
    folder.mkdir(exist_ok=True)
    for i in range(count):
        grid["f"] = np.random.default_rng(i).random((grid.n_points, 40))
        grid["u"] = grid["f"][:, 0].copy()
        grid.points[:, 0] += 1e-4
        grid.save(folder / f"{i}.vtk")
    return "data", count * grid["f"].nbytes


def memory(count=110, cap=1_200_000_000):
    """Fields of 40 channels, so that few samples are more than is read at once."""
    Path("tiny.toml").write_text("[multiscale]\nnodes = 100\nchannels = [16]\ncycles = 1\n")
    flags = "--inputs f --outputs u --epochs 1 --memory 0.05 --config tiny.toml -o tiny.safetensors"
    print_head(f"Under a cap of {cap / 1e6:.0f} MB", "Samples", "Fields, MB", *COSTS)
    for name, write in ("HDF5", _hdf5), ("A mesh each", _folder):
        peaks = []
        for samples in count, 10 * count:
            path, size = write(samples)
            cost = of_process(f"train {path} --dim 2 {flags}", cap=cap)
            print_row(name, samples, f"{size / 1e6:.0f}", cost)
            peaks.append(cost.megabytes)
        rise = peaks[1] / peaks[0] - 1
        judge(f"10 times the samples add at most 20% memory: {name}", rise <= 0.2, f"{rise:+.0%}")


IN_PYTHON = cases.files, cases.generators, cases.geometry, cases.training, cases.using, cases.plots
SECTIONS = {
    **{each.__name__: each for each in (start, commands)},
    **{each.__name__: partial(in_python, each) for each in IN_PYTHON},
    **{each.__name__: each for each in (meshes, repeats, memory)},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"By default all: {', '.join(SECTIONS)}")
    names = parser.parse_args().names or SECTIONS
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"{min(unknown)} is no section. Use: {', '.join(SECTIONS)}.")
    warnings.simplefilter("ignore", kernop.ExtrapolationWarning)
    for name in names:
        print(f"\n## {name.capitalize()}\n")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            SECTIONS[name]()
    print("\n## Goals\n")
    print_head("Goal", "Met", "Found, or the worst")
    for verdict in verdicts:
        print_row(*verdict)
