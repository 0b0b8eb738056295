"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as rich
from rich.console import Console

if TYPE_CHECKING:
    from kernop.learn import Progress


@contextmanager
def progress_bar(label: str, total: float = 1.0) -> Iterator[Callable[..., None]]:
    """Yield `update(done, note="")`. The bar stays after success and goes after a failure."""
    bar = rich.Progress(
        rich.TextColumn(label),
        rich.BarColumn(bar_width=24),
        rich.TaskProgressColumn(),
        rich.TimeElapsedColumn(),
        rich.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=2,
        redirect_stdout=False,
    )
    task = bar.add_task(label, total=total, note="")
    with bar:
        try:
            yield lambda done, note="": bar.update(task, completed=done, note=note)
        except BaseException:
            bar.live.transient = True
            raise
        bar.update(task, completed=total)


@contextmanager
def training_bar() -> Iterator[Callable[["Progress"], None]]:
    with progress_bar("Training") as update:
        yield lambda now: update(now.fraction, f"epoch {now.epoch:.0f}, loss {now.loss:.3g}")
