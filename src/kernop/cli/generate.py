import inspect
import re
from typing import Literal

from kernop import problems
from kernop.cli.flags import Output
from kernop.cli.progress import progress_bar
from kernop.cli.text import counted, say
from kernop.errors import KernopError
from kernop.io.formats import check_array_output
from kernop.io.streaming import write_rows
from kernop.io.sweeps import write_sweep
from kernop.problems.runs import require_at_least, solved

Problem = Literal["darcy", "poisson1d", "poisson2d", "burgers", "darcy-mesh", "airfoil", "heat3d"]


def generate(
    problem: Problem,
    /,
    *,
    output: Output,
    samples: int,
    resolution: int | None = None,
    seed: int = 0,
    shard: str = "0/1",
    stride: int | None = None,
    frames: int | None = None,
    viscosity: float | None = None,
    grading: float | None = None,
) -> None:
    """Solve a reference problem for random inputs.

    Args:
        problem: On grids: darcy (a → u), poisson1d and poisson2d (f → u), burgers (u0 → u1). On
            meshes: darcy-mesh (a → u), airfoil (angle, wall → velocity, pressure), heat3d
            (biot → T).
        output: For grids, the array file to write: .npz, .mat, .pt, or .h5, which may be larger
            than memory. For meshes, a folder of .vtu files.
        samples: The number of samples, in all shards together.
        resolution: The number of points along an axis or a side, or round the airfoil. Each problem
            has a default.
        seed: Sample i depends only on the seed and i. Give test data a seed of their own.
        shard: i/n makes part i, counted from 0, of n disjoint parts of the run.
        stride: Keep every n-th node of the solution (darcy, poisson1d, poisson2d).
        frames: Write the trajectory u at this many times from 0 to 1 (burgers).
        viscosity: By default 0.1 (burgers).
        grading: The ratio of edge lengths far from the holes to those on them (darcy-mesh).
    """
    module = getattr(problems, problem.replace("-", "_"))
    on_grid = hasattr(module, "recipe")
    make = module.recipe if on_grid else module.sample
    options = {k: p.default for k, p in inspect.signature(make).parameters.items() if k != "index"}
    flags = {
        "resolution": resolution,
        "seed": seed,
        "stride": stride,
        "frames": frames,
        "viscosity": viscosity,
        "grading": grading,
    }
    for name, value in flags.items():
        if value is not None:
            if name not in options:
                raise KernopError(f"{problem} has no --{name}. It takes --{', --'.join(options)}.")
            options[name] = value
    indices = _part(samples, shard)

    if on_grid:
        check_array_output(output)
        shapes, solve = make(**options)
        with progress_bar("Solving", len(indices)) as update:
            write_rows(output, solved(solve, indices, progress=update), len(indices), shapes)
        say(f"Wrote {counted(len(indices), 'sample')} of {', '.join(shapes)} to {output}")
        return
    names = [f"{problem}_{i:05d}.vtu" for i in indices]
    origin = ", ".join([problem, f"samples {samples}", *(f"{k} {v}" for k, v in options.items())])
    with progress_bar("Solving", len(indices)) as update:
        meshes = solved(lambda i: make(index=i, **options), indices, progress=update)
        write_sweep(output, names, meshes, origin)
    say(f"Wrote {counted(len(indices), '.vtu file')} to {output}")


def _part(samples: int, shard: str) -> range:
    """The parts follow one another, so that joined in order they are the whole run."""
    require_at_least(1, "number of samples", samples)
    match = re.fullmatch(r"(\d+)/(\d+)", shard)
    part, parts = map(int, match.groups()) if match else (0, 0)
    if part >= parts:
        raise KernopError(
            f"--shard {shard} is no part. Give i/n with i from 0 to n − 1, as in 0/4."
        )
    if parts > samples:
        raise KernopError(f"{parts} shards are more than the {samples} samples. Use fewer.")
    return range(samples * part // parts, samples * (part + 1) // parts)
