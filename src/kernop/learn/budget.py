"""Sizes that follow from the time budget: by counting operations, never by timing them."""

from dataclasses import replace

from kernop.errors import KernopError
from kernop.geometry.memory import memory_limit
from kernop.learn.config import DEFAULT_MINUTES, Config

# For a run of one minute on two cores: the multiply-adds of a forward pass on one sample, and the
# samples that the run then sees. Longer runs raise both alike.
COST, VISITS = 2.5e7, 3e4
COEFFICIENTS = 2000
MOST_CACHED = 2**32


def _growth(config: Config, samples: int) -> float:
    if config.epochs:
        return max(1.0, config.epochs * samples / VISITS)
    return (config.minutes or DEFAULT_MINUTES) ** 0.5


def affordable_cost(config: Config, samples: int) -> float:
    return COST * _growth(config, samples)


def affordable_coefficients(config: Config) -> float:
    """Those of a least-squares fit, whose cost grows as their cube."""
    return COEFFICIENTS * min(2, config.minutes or 1) ** (1 / 3)


def cache_bytes(gibibytes: float | None, processes: int) -> float:
    """What a process keeps of samples and graphs, if so many share this machine."""
    if gibibytes is None:
        return min(MOST_CACHED, memory_limit() / 6 / processes)
    if not gibibytes >= 0:
        raise KernopError(f"--memory is {gibibytes}. Give a number of GiB, 0 or more.")
    return gibibytes * 2**30


def completed(config: Config, samples: int, takes_fields: bool, processes: int) -> Config:
    """With the budget and the optimiser's settings filled in.

    The weight decay is a prior, so it counts for less the more samples there are. Only
    the multiscale model, and only on input fields, overfits enough to gain from a large one.
    """
    most = 0.3 if takes_fields and config.model == "multiscale" else 0.05
    decay = min(most, max(0.01, 20 / samples / (2 if config.symmetry else 1)))
    return replace(
        config,
        minutes=None if config.epochs else config.minutes or DEFAULT_MINUTES,
        batch_size=config.batch_size or max(processes, 8 if config.model == "multiscale" else 4),
        learning_rate=config.learning_rate or (5e-3 if config.model == "multiscale" else 1.5e-2),
        weight_decay=decay if config.weight_decay is None else config.weight_decay,
    )
