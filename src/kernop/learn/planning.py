"""An untrained model that suits the data and the budget."""

from dataclasses import replace

import numpy as np
import torch

from kernop.geometry import Dataset
from kernop.geometry.lattice import choose_scales
from kernop.learn import budget, fields
from kernop.learn.codec import Codec
from kernop.learn.config import Config
from kernop.learn.examples import Examples, some
from kernop.learn.guess import LEAST_GAIN, Guess, GuessPlan
from kernop.learn.modelfile import Description
from kernop.learn.specs import Specs
from kernop.learn.surrogate import Surrogate
from kernop.learn.survey import Survey
from kernop.nn.gkn import GknPlan, plan_gkn
from kernop.nn.green import GreenPlan, plan_green
from kernop.nn.memo import Memo
from kernop.nn.multiscale import MultiscalePlan, plan_multiscale

EXAMINED, GUESSED_FROM = 16, 256  # examples
MOST_MODES, MOST_CONVOLVED = 2**16, 16  # nodes, and channels in or out


def untrained(
    samples: Dataset,
    own: np.ndarray,
    specs: tuple[Specs, Specs],
    found: Survey,
    config: Config,
    room: float,
) -> Surrogate:
    """From the samples numbered `own`, of which `room` bytes may be kept meanwhile."""
    codec = Codec(found.frame, *specs, config)
    codec.fit([moments[own] for moments in found.moments])
    examples = Examples(samples, codec, found, Memo(room / 2), Memo(room / 2))
    numbers = examples.of(own)
    _fit_guess(
        examples, np.sort(np.random.default_rng(0).permutation(numbers)[:GUESSED_FROM]).tolist()
    )
    description = Description(
        config, found.frame, *specs, _plan(examples, numbers), found.grid, dict(samples.options),
        guess=codec.guess.plan if codec.guess else None, ranges=found.ranges,
        fingerprints=" ".join(found.fingerprints),
    )  # fmt: skip
    model = Surrogate(description)
    model.codec = codec
    return model


def _plan(examples: Examples, numbers: np.ndarray) -> GknPlan | GreenPlan | MultiscalePlan:
    codec, cases = examples.codec, [examples.made(n).case for n in some(numbers, EXAMINED)]
    config, outputs = codec.config, len(codec.outputs.mean)
    if config.model == "gkn":
        return plan_gkn(cases[0], outputs, config.gkn)
    if config.model == "green":
        scalings = codec.values, codec.constants, codec.outputs
        zeros = np.concatenate([s.encode(np.zeros(len(s.mean))) for s in scalings])
        size = budget.affordable_coefficients(config)
        return plan_green(cases, codec.frame, zeros, size, config.green)
    turns, cost = [turn.space for turn in codec.turns], budget.affordable_cost(config, len(numbers))
    return plan_multiscale(cases, codec.frame, turns, outputs, cost, config.multiscale)


def _fit_guess(examples: Examples, numbers: list[int]) -> None:
    """Give the codec a first guess, if a field evolves or a convolution explains much."""
    codec, persistence = examples.codec, _persistence(examples, numbers)
    convolution = _convolution(examples, numbers, persistence)
    if convolution is None and not examples.evolving:
        return
    guess = codec.add_guess(convolution.plan if convolution else GuessPlan())
    guess.persistence[:] = torch.from_numpy(persistence)
    if convolution:
        guess.multipliers[:] = convolution.multipliers
    if codec.config.model != "green":  # which measures its outputs from their physical zero
        squares = np.mean([(examples.made(n).truth ** 2).mean(axis=0) for n in numbers[::4]], 0)
        guess.gain[:] = torch.from_numpy(np.sqrt(_by_field(codec, squares)).clip(LEAST_GAIN))


def _persistence(examples: Examples, numbers: list[int]) -> np.ndarray:
    """For each output, the slope of the next frame against the present one."""
    sums = np.zeros((2, len(examples.codec.outputs.mean)))
    for number in numbers if examples.evolving else ():
        present = examples.present(number)
        sums += (present * [examples[number].truth, present]).mean(axis=1)
    products, squares = (_by_field(examples.codec, each) for each in sums)
    return (products / squares.clip(1e-30)).clip(0, 1).astype(np.float32)


def _convolution(examples: Examples, numbers: list[int], persistence: np.ndarray) -> Guess | None:
    codec, config = examples.codec, examples.codec.config
    frame, sizes = codec.frame, (len(codec.values.mean), len(codec.outputs.mean))
    suited = all(frame.period) and not config.symmetry and config.model != "green"
    if not (suited and sizes[0] and max(sizes) <= MOST_CONVOLVED):
        return None
    domains = [examples[n].case.domain for n in numbers[:EXAMINED]]
    scales, _ = choose_scales(domains, frame, [np.eye(frame.dim)], MOST_MODES)
    trial = Guess(GuessPlan(replace(scales, regions=())), *sizes)
    pairs = (
        (examples[n].case, examples[n].truth - persistence * examples.present(n)) for n in numbers
    )
    return trial if trial.fit_convolution(pairs) else None


def _by_field(codec: Codec, values: np.ndarray) -> np.ndarray:
    """The mean over each field's components, which a symmetry mixes."""
    parts = fields.split(values[None], codec.output_specs)
    return np.concatenate([np.full(part.size, part.mean()) for part in parts])
