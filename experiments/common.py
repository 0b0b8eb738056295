"""What the experiments share: their options, data on grids, tables, and the claims' verdicts."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import kernop
from kernop.problems import darcy

TRAIN, VALIDATION, TEST = 0, 1, 2  # seeds

parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
parser.add_argument("--quick", action="store_true", help="small sizes and loose bounds")
parser.add_argument("--output", type=Path, default=Path(__file__).parent / "results")
OPTIONS = parser.parse_args()
OPTIONS.output.mkdir(parents=True, exist_ok=True)
FAILED = []


def size(full, quick):
    return quick if OPTIONS.quick else full


def on_grid(arrays, resolution=None):
    """Samples of named arrays over the unit box, subsampled to `resolution`."""
    shape = next(iter(arrays.values())).shape
    dim, resolution = len(shape) - 1, resolution or shape[1]
    kept = (slice(None, None, (shape[1] - 1) // (resolution - 1)),) * dim
    domain = kernop.Domain.from_grid(kernop.Grid((resolution,) * dim, (0,) * dim, (1,) * dim))
    return [
        kernop.Sample(domain, {name: values[i][kept] for name, values in arrays.items()})
        for i in range(shape[0])
    ]


def darcy_pairs(count, seed, solved_at, resolution=None):
    stride = (solved_at - 1) // ((resolution or solved_at) - 1)
    return darcy.generate(count, solved_at, seed=seed, stride=stride)


def fit(data, inputs, outputs, **options):
    """The model, and the processor seconds that it took."""
    start = time.process_time()
    model = kernop.fit(
        data, inputs, outputs, **size({}, {"green": {"coefficients": 700}}), **options
    )
    return model, time.process_time() - start


def error(model, data):
    """The mean relative L2 error over all points alike, as in the paper."""
    (score,) = model.evaluate(data).values()
    return score.relative_l2_points


def relative_errors(predicted, true):
    true = np.reshape(true, (len(true), -1))
    return np.linalg.norm(np.reshape(predicted, true.shape) - true, axis=1) / np.linalg.norm(
        true, axis=1
    )


def table(header, rows):
    """Print each row as it comes, and return them all."""
    print(f"\n| {' | '.join(map(str, header))} |\n|{'---|' * len(header)}")
    done = []
    for row in rows:
        cells = (f"{x:.3g}" if isinstance(x, float | np.floating) else str(x) for x in row)
        print(f"| {' | '.join(cells)} |", flush=True)
        done.append(row)
    print()
    return done


def claim(text, value, most, quick=None):
    """In quick mode, a claim without a `quick` bound is not tested."""
    if (bound := size(most, quick)) is not None:
        print(f"{'holds' if value <= bound else 'FAILS'}: {text}: {value:.3g} ≤ {bound:.3g}")
        FAILED.extend([text] * (not value <= bound))


def panels(columns, rows=1):
    figure = Figure(figsize=(3.9 * columns, 3.2 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def draw_kernels(axes, name, learnt, exact):
    for each, title, values in zip(
        axes, ["exact", "learnt", "difference"], [exact, learnt, learnt - exact], strict=True
    ):
        reach = abs(values).max()
        image = each.imshow(
            values.T, "RdBu_r", vmin=-reach, vmax=reach, origin="lower", extent=(0, 1, 0, 1)
        )
        each.figure.colorbar(image, ax=each, shrink=0.8)
        each.set(title=f"{name}: {title}", xlabel="x", ylabel="y")


def finish(figure=None):
    if figure is not None:
        figure.savefig(OPTIONS.output / f"{Path(sys.argv[0]).stem}.png", dpi=90)
    sys.exit(bool(FAILED))
