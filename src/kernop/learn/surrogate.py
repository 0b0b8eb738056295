"""A trained model: the network, the scaling, and the names of its fields."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, overload

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kernop.errors import ExtrapolationWarning, KernopError
from kernop.geometry import Grid, Sample
from kernop.io.atomic import PathLike
from kernop.learn import conformal, inspection, modelfile, ranges, trust
from kernop.learn.codec import Codec
from kernop.learn.config import Config
from kernop.learn.inference import Prediction, predictions, rollouts, tracked_prediction
from kernop.learn.modelfile import Description
from kernop.learn.ranks import chosen_device
from kernop.learn.samples import samples_in
from kernop.learn.scores import Score, combined, sample_scores
from kernop.learn.specs import label
from kernop.learn.survey import step_count
from kernop.nn.gkn import GraphKernelNetwork
from kernop.nn.green import Green
from kernop.nn.multiscale import Multiscale
from kernop.nn.operator import Operator

NETWORKS = {"multiscale": Multiscale, "gkn": GraphKernelNetwork, "green": Green}


class Surrogate(torch.nn.Module):
    """Made by `fit` or `load`. After `fit`, `history` has the course of the loss."""

    def __init__(self, description: Description) -> None:
        super().__init__()
        self.description, frame, config = description, description.frame, description.config
        self.codec = Codec(frame, description.inputs, description.outputs, config)
        if description.guess is not None:
            self.codec.add_guess(description.guess)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(config.seed)
            self.network: Operator = NETWORKS[config.model](frame, description.plan)
        self.history: list[dict[str, float]] = []
        self.describe()
        self.eval()

    @classmethod
    def from_file(cls, contents: modelfile.Contents, path: PathLike) -> Self:
        try:
            model = cls(contents.description)
            model.load_state_dict(contents.weights)
        except (RuntimeError, AttributeError):
            cause = "its weights do not fit its description"
            raise KernopError(f"{path} is damaged: {cause}. {modelfile.REMEDY}") from None
        return model

    def describe(self, **changes: Any) -> None:
        self.description = replace(self.description, **changes)
        blind = self.description.homogeneous
        self.codec.turns = [replace(turn, blind=blind) for turn in self.codec.turns]

    def placed(self, device: str | torch.device | None) -> Self:
        """With the network on this device. The scaling works on NumPy arrays, so it stays."""
        self.network.to(chosen_device(device))
        return self

    @property
    def config(self) -> Config:
        return self.description.config

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(spec.name for spec in self.description.inputs))

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self.description.outputs)

    @property
    def read_options(self) -> dict[str, Any]:
        """How the training files were read."""
        evolving = {"timed": list(self.config.evolve)} if self.config.evolve else {}
        return evolving | self.description.read_options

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

        A sequence of samples gives a list, and is faster than one sample at a time. A model that
        evolves fields gives the frame after the sample's first.
        """
        found = list(self.predictions(self._watched(data), at))
        return found[0] if isinstance(data, Sample) else found

    @overload
    def rollout(self, data: Sample, steps: int) -> Prediction: ...
    @overload
    def rollout(self, data: Sequence[Sample], steps: int) -> list[Prediction]: ...

    def rollout(self, data: Sample | Sequence[Sample], steps: int) -> Prediction | list[Prediction]:
        """The evolved fields from the sample's first frame on: (point, steps + 1, ...)."""
        if not self.config.evolve:
            raise KernopError("This model takes no steps in time. Train one with --evolve.")
        if steps < 1:
            raise KernopError(f"The number of steps is {steps}. Give 1 or more.")
        found = list(rollouts(self.network, self.codec, ((s, steps) for s in self._watched(data))))
        return found[0] if isinstance(data, Sample) else found

    def forward(
        self,
        sample: Sample,
        inputs: Mapping[str, Tensor] | None = None,
        at: ArrayLike | None = None,
    ) -> dict[str, Tensor]:
        """As `predict`, in float64 tensors that autograd follows back to the weights, and to the
        `inputs`, which take the place of the sample's fields and parameters of those names."""
        for name in set(inputs or ()) - set(self.inputs):
            raise KernopError(f'"{name}" is no input of the model. It takes {list(self.inputs)}.')
        given = {name: torch.as_tensor(x).cpu().double() for name, x in (inputs or {}).items()}
        return tracked_prediction(self.network, self.codec, self.codec.encode(sample, at, given))

    kernel, response = inspection.kernel, inspection.response
    check, calibrate, interval = trust.check, conformal.calibrate, conformal.interval

    def evaluate(self, data: Sample | Sequence[Sample]) -> dict[str, Score]:
        """A model that evolves fields is rolled out over all of each sample's frames."""
        found = [sample_scores(self.codec, *pair) for pair in self.beside_truth(samples_in(data))]
        if not found:
            raise KernopError("There are no samples to score. Give at least one.")
        return {name: combined([each[name] for each in found]) for name in self.outputs}

    def predictions(
        self, samples: Iterable[Sample], at: ArrayLike | None = None
    ) -> Iterator[Prediction]:
        """As `predict`, one at a time and without a warning."""
        problems = (self.codec.encode(sample, at) for sample in samples)
        return predictions(self.network, self.codec, problems, self.codec.turns)

    def beside_truth(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Prediction]]:
        """Each sample, with a prediction of all that it holds of the outputs."""
        (samples, again), specs = itertools.tee(samples), self.description.outputs
        if not self.config.evolve:
            return zip(samples, self.predictions(again), strict=True)
        runs = ((sample, step_count(sample, specs)) for sample in again)
        return zip(samples, rollouts(self.network, self.codec, runs), strict=True)

    def _watched(self, data: Sample | Iterable[Sample]) -> Iterator[Sample]:
        """Warn once, after the last, if any lie outside the training range."""
        first = ""
        for sample in samples_in(data):
            yield sample
            if not first and self.description.ranges:
                found = ranges.statistics(sample, self.description.inputs)
                phrases = ranges.outside(self.description.ranges, found).values()
                first = next((f"{label(sample)}: {phrase}." for phrase in phrases), "")
        if first:
            warnings.warn(ExtrapolationWarning(first), stacklevel=2)


def load(path: PathLike, device: str | torch.device | None = None) -> Surrogate:
    """A model from its file, which is all that it needs; by default on a GPU where there is one."""
    return Surrogate.from_file(modelfile.read(path), path).placed(device)


save, predict, evaluate = Surrogate.save, Surrogate.predict, Surrogate.evaluate
