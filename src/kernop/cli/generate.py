from typing import Literal

from kernop import problems
from kernop.cli.flags import Output
from kernop.cli.progress import progress_bar
from kernop.cli.text import counted, say
from kernop.io.formats import check_array_output, write_arrays


def generate(
    problem: Literal["darcy", "poisson1d", "poisson2d"],
    /,
    *,
    output: Output,
    samples: int,
    resolution: int,
    seed: int = 0,
) -> None:
    """Solve a reference problem for random inputs.

    Args:
        problem: darcy is −∇·(a∇u) = 1 on the unit square, with fields a and u.
        output: The array file to write: .npz, .mat, .h5 or .pt.
        samples: The number of pairs.
        resolution: The number of nodes along each axis.
        seed: Sample i depends only on the seed and i. Give test data a seed of their own.
    """
    check_array_output(output)
    with progress_bar("Solving", samples) as update:
        arrays = getattr(problems, problem).generate(
            samples, resolution, seed=seed, progress=update
        )
    write_arrays(output, arrays)
    say(f"Wrote {counted(samples, 'sample')} of {', '.join(arrays)} to {output}")
