from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from kernop import learn
from kernop.cli.flags import Output
from kernop.cli.progress import progress_bar, training_bar
from kernop.cli.text import say, say_table
from kernop.errors import KernopError
from kernop.geometry import Dataset, Domain, Grid, Sample
from kernop.io.atomic import check_writable
from kernop.learn.config import Config

FINE, TRAINED, SCORED = 241, 16, (16, 61, 241)
TRAINING_PAIRS, HELD_OUT_PAIRS = 100, 20


def demo(*, output: Output = Path("kernop-demo"), minutes: float = 1.0) -> None:
    """Train on Darcy flow at 16² and predict at 241².

    Args:
        output: The folder for the model and the figure.
        minutes: The time spent on training.
    """
    from kernop.plot import comparison_figure, save_figure
    from kernop.problems import darcy

    config = Config(minutes=minutes, symmetry="box")
    model_file, figure_file = output / "darcy.safetensors", output / "darcy.png"
    with _folder(output):
        check_writable(model_file)
        check_writable(figure_file)
        with progress_bar("Solving ", TRAINING_PAIRS + HELD_OUT_PAIRS) as update:
            training = darcy.generate(TRAINING_PAIRS, FINE, seed=0, progress=update)
            held_out = darcy.generate(
                HELD_OUT_PAIRS, FINE, seed=1, progress=lambda done: update(TRAINING_PAIRS + done)
            )
        with training_bar() as report:
            # A first run on a machine compiles, which should not use up the minutes.
            learn.fit(_on_grid(training, TRAINED)[:2], ["a"], ["u"], config=config, epochs=1)
            model = learn.fit(
                _on_grid(training, TRAINED), ["a"], ["u"], config=config, progress=report
            )

        scores = {size: model.evaluate(_on_grid(held_out, size))["u"] for size in SCORED}
        shown = _on_grid(held_out, FINE)[0]
        shown.name = f"Darcy flow, held out: trained at {TRAINED}², predicted at {FINE}²"
        save_figure(comparison_figure(shown, model.predict(shown), ["a"]), figure_file)
        model.save(model_file)

    say(f"Trained on {TRAINING_PAIRS} Darcy pairs at {TRAINED}²; {HELD_OUT_PAIRS} are held out")
    rows = [[f"{size}²", s.relative_l2, s.baseline_relative_l2] for size, s in scores.items()]
    say_table(["grid", "relative L2 error", "of the training mean"], rows)
    say(f"Wrote {model_file} and {figure_file}")


def _on_grid(pairs: Mapping[str, np.ndarray], size: int) -> Dataset:
    domain = Domain.from_grid(Grid((size, size), (0, 0), (1, 1)))
    stride = (FINE - 1) // (size - 1)
    a, u = (pairs[name][:, ::stride, ::stride] for name in "au")
    samples = [Sample(domain, {"a": a[i], "u": u[i]}) for i in range(len(a))]
    return Dataset(samples, options={"dim": 2})


@contextmanager
def _folder(path: Path) -> Iterator[None]:
    """Make the folder if it is missing, and then take it away again if it stays empty."""
    if path.exists() and not path.is_dir():
        raise KernopError(f"{path} is a file. Give a folder.")
    created = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if created and not any(path.iterdir()):
            path.rmdir()
