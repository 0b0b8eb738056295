"""A trained model: the network, the scaling, and the names of its fields."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kernop.errors import KernopError
from kernop.geometry import Grid, Sample
from kernop.io.atomic import PathLike
from kernop.learn import fields, inspection, modelfile
from kernop.learn.codec import Codec
from kernop.learn.modelfile import Description
from kernop.learn.scores import Score, combined, score
from kernop.nn.gkn import GraphKernelNetwork
from kernop.nn.green import Green
from kernop.nn.multiscale import Multiscale
from kernop.nn.operator import Case, Operator, Turn, View
from kernop.nn.rows import turned

Prediction = dict[str, np.ndarray]
Job = tuple[int, View, Turn]
BATCH_NUMBERS = 2**22
NETWORKS = {"multiscale": Multiscale, "gkn": GraphKernelNetwork, "green": Green}


class Surrogate(torch.nn.Module):
    """Made by `fit` or `load`."""

    def __init__(self, description: Description) -> None:
        super().__init__()
        self.description, frame, plan = description, description.frame, description.plan
        self.codec = Codec(
            frame, description.inputs, description.outputs, description.config.symmetry
        )
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(description.config.seed)
            self.network: Operator = NETWORKS[description.config.model](frame, plan)
        self.eval()

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self.description.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self.description.outputs)

    @property
    def read_options(self) -> dict[str, Any]:
        """How the training files were read."""
        return self.description.read_options

    @property
    def grid(self) -> Grid | None:
        """The grid of the training data, if all lay on one."""
        return self.description.grid

    @property
    def report(self) -> dict[str, Any]:
        """What training did, and the relative error of each field on the validation samples."""
        return self.description.report

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, whole or not at all."""
        modelfile.write(path, self.description, self.state_dict())

    @overload
    def predict(self, data: Sample, at: ArrayLike | None = None) -> Prediction: ...
    @overload
    def predict(self, data: Sequence[Sample], at: ArrayLike | None = None) -> list[Prediction]: ...

    def predict(
        self, data: Sample | Sequence[Sample], at: ArrayLike | None = None
    ) -> Prediction | list[Prediction]:
        """Each output in physical units, on the sample's own points in their order or `at` others.

        A sequence of samples gives a list, and is faster than one sample at a time.
        """
        cases = (self.codec.case(sample, at) for sample in samples_in(data))
        predictions = list(self._predictions(cases))
        return predictions[0] if isinstance(data, Sample) else predictions

    def forward(
        self,
        sample: Sample,
        inputs: Mapping[str, Tensor] | None = None,
        at: ArrayLike | None = None,
    ) -> dict[str, Tensor]:
        """As `predict`, in tensors that autograd follows back to the `inputs` and the weights."""
        case, turns = self.codec.case(sample, at, inputs or {}), self.codec.turns
        parts = []
        for view in self.network.views(case):
            images = self.network([view] * len(turns), turns).split(view.length)
            parts.append(
                sum(turned(x, turn.outputs.T) for x, turn in zip(images, turns, strict=True))
            )
        specs = self.description.outputs
        rows = fields.split(self.codec.outputs.decode(torch.cat(parts) / len(turns)), specs)
        return {s.name: part.reshape(-1, *s.shape) for s, part in zip(specs, rows, strict=True)}

    kernel, response = inspection.kernel, inspection.response

    def evaluate(self, data: Sample | Sequence[Sample]) -> dict[str, Score]:
        specs, (samples, again) = self.description.outputs, itertools.tee(samples_in(data))
        means = fields.split(self.codec.outputs.mean.numpy(force=True)[None], specs)
        found: dict[str, list[Score]] = {spec.name: [] for spec in specs}
        for sample, predicted in zip(
            samples, self._predictions(map(self.codec.case, again)), strict=True
        ):
            weights = fields.targets_of(sample, specs).weights
            truths = fields.split(fields.output_rows(sample, specs), specs)
            for name, true, mean in zip(found, truths, means, strict=True):
                found[name].append(score(predicted[name].reshape(true.shape), true, weights, mean))
        if not found[specs[0].name]:
            raise KernopError("There are no samples to score. Give at least one.")
        return {name: combined(scores) for name, scores in found.items()}

    def _predictions(self, cases: Iterable[Case]) -> Iterator[Prediction]:
        """With a symmetry, the mean over all the images of each case, which has it exactly."""
        turns, open_cases = self.codec.turns, {}

        def jobs() -> Iterator[Job]:
            for index, case in enumerate(cases):
                open_cases[index] = case
                for view in self.network.views(case):
                    yield from ((index, view, turn) for turn in turns)

        results = itertools.chain.from_iterable(map(self._run, _batches(jobs())))
        for index, parts in itertools.groupby(results, key=lambda result: result[0][0]):
            case = open_cases.pop(index)
            rows = np.zeros((len(case.targets), len(turns[0].outputs)), np.float32)
            for (_, view, turn), part in parts:
                rows[view.targets] += part if turn.is_identity else part @ turn.outputs.T
            if not np.isfinite(rows).all():
                raise KernopError(
                    f"{case.name}: the prediction is not finite. Check that the inputs are in "
                    "the units of the training data."
                )
            yield self.codec.prediction(rows / len(turns))

    @torch.no_grad()
    def _run(self, batch: list[Job]) -> Iterable[tuple[Job, np.ndarray]]:
        _, views, turns = zip(*batch, strict=True)
        rows = self.network(views, turns).split([view.length for view in views])
        return zip(batch, (part.numpy(force=True) for part in rows), strict=True)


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


def samples_in(data: Sample | Iterable[Sample]) -> Iterator[Sample]:
    for sample in data if isinstance(data, Iterable) else [data]:
        if not isinstance(sample, Sample):
            raise KernopError(
                f"The data hold a {type(sample).__name__}. "
                "Give Samples, or read files with kernop.read."
            )
        yield sample


def load(path: PathLike) -> Surrogate:
    """A model from its file, which is all that it needs."""
    description, tensors = modelfile.read(path)
    model = Surrogate(description)
    try:
        model.load_state_dict(tensors)
    except RuntimeError:
        cause = "its weights do not fit its description"
        raise KernopError(f"{path} is damaged: {cause}. {modelfile.REMEDY}") from None
    return model


save, predict, evaluate = Surrogate.save, Surrogate.predict, Surrogate.evaluate
