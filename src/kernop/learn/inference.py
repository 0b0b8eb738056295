"""Run a network over problems, in batches of bounded size."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from kernop.errors import KernopError
from kernop.geometry import Sample
from kernop.learn import fields
from kernop.learn.codec import Codec, Problem
from kernop.nn.operator import Operator, Turn, View
from kernop.nn.rows import turned

Prediction = dict[str, np.ndarray]
Job = tuple[int, View, Turn]
BATCH_NUMBERS = 2**22
ROLLED_TOGETHER = 8


def predictions(
    network: Operator, codec: Codec, problems: Iterable[Problem], turns: Sequence[Turn]
) -> Iterator[Prediction]:
    """With a symmetry, the mean over all the images of each case, which has it exactly."""
    waiting = {}

    def jobs() -> Iterator[Job]:
        for index, problem in enumerate(problems):
            waiting[index] = problem
            for view in network.views(problem.case):
                yield from ((index, view, turn) for turn in turns)

    results = itertools.chain.from_iterable(_run(network, batch) for batch in _batches(jobs()))
    for index, parts in itertools.groupby(results, key=lambda result: result[0][0]):
        problem = waiting.pop(index)
        rows = np.zeros((len(problem.case.targets), len(turns[0].outputs)))
        for (_, view, turn), part in parts:
            rows[view.targets] += part if turn.is_identity else part @ turn.outputs.T
        if not np.isfinite(rows).all():
            raise KernopError(
                f"{problem.case.name}: the prediction is not finite. Check that the inputs are in "
                "the units of the training data."
            )
        yield codec.decode(problem, rows / len(turns))


def rollouts(
    network: Operator, codec: Codec, runs: Iterable[tuple[Sample, int]]
) -> Iterator[Prediction]:
    """Each sample's first frame and so many more, a few samples at a time."""
    specs, waiting = codec.output_specs, iter(runs)
    while group := list(itertools.islice(waiting, ROLLED_TOGETHER)):
        series = [[fields.state(sample, specs, 0)] for sample, _ in group]
        while live := [i for i, (_, steps) in enumerate(group) if len(series[i]) <= steps]:
            problems = (codec.encode(group[i][0], None, series[i][-1]) for i in live)
            for i, state in zip(
                live, predictions(network, codec, problems, codec.turns), strict=True
            ):
                series[i].append(state)
        for states in series:
            yield {
                s.name: np.stack([each[s.name].reshape(-1, *s.shape) for each in states], axis=1)
                for s in specs
            }


def tracked_prediction(network: Operator, codec: Codec, problem: Problem) -> dict[str, Tensor]:
    """The same in tensors that autograd follows."""
    parts = [mean_over_turns(network, view, codec.turns) for view in network.views(problem.case)]
    return codec.decode(problem, torch.cat(parts).cpu().double())


def mean_over_turns(network: Operator, view: View, turns: Sequence[Turn]) -> Tensor:
    images = network([view] * len(turns), turns).split(view.length)
    turned_back = [turned(x, turn.outputs.T) for x, turn in zip(images, turns, strict=True)]
    return torch.stack(turned_back).mean(dim=0)


@torch.no_grad()
def _run(network: Operator, batch: list[Job]) -> Iterable[tuple[Job, np.ndarray]]:
    _, views, turns = zip(*batch, strict=True)
    rows = network(views, turns).numpy(force=True)
    return zip(
        batch,
        np.split(rows, np.cumsum([view.length for view in views[:-1]], dtype=int)),
        strict=True,
    )


def _batches(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    batch, size = [], 0
    for job in jobs:
        batch.append(job)
        size += job[1].size
        if size >= BATCH_NUMBERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
