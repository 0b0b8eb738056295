"""An untrained model that suits the data and the budget."""

from dataclasses import replace

import numpy as np
import torch

from kernop.geometry.lattice import choose_scales
from kernop.learn import budget, fields
from kernop.learn.codec import Codec
from kernop.learn.examples import Examples
from kernop.learn.guess import LEAST_GAIN, Guess, GuessPlan
from kernop.nn.gkn import GknPlan, plan_gkn
from kernop.nn.green import GreenPlan, plan_green
from kernop.nn.multiscale import MultiscalePlan, plan_multiscale

EXAMINED, GUESSED_FROM = 16, 256  # examples
MOST_MODES, MOST_CONVOLVED = 2**16, 16  # nodes, and channels in or out


def some(numbers: np.ndarray, count: int) -> list[int]:
    return numbers[:: -(-len(numbers) // count)].tolist() if len(numbers) else []


def plan_network(examples: Examples, numbers: np.ndarray) -> GknPlan | GreenPlan | MultiscalePlan:
    codec, cases = examples.codec, [examples[n].case for n in some(numbers, EXAMINED)]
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


def fit_guess(examples: Examples, numbers: np.ndarray) -> None:
    """Give the codec a first guess, if a field evolves or a convolution explains much."""
    codec = examples.codec
    chosen = np.random.default_rng(0).permutation(numbers)[:GUESSED_FROM].tolist()
    sizes = len(codec.values.mean), len(codec.outputs.mean)
    periodic = (
        all(codec.frame.period) and not codec.config.symmetry and codec.config.model != "green"
    )
    periodic &= sizes[0] > 0 and max(sizes) <= MOST_CONVOLVED
    if not (periodic or examples.evolving) or (
        codec.config.model == "green" and not examples.evolving
    ):
        return

    def present(number: int) -> np.ndarray:
        index, frame = examples.locate(number)
        sample = examples.sample(index)
        state = fields.state(sample, codec.output_specs, frame)
        return codec.present(sample, state, fields.targets_of(sample, codec.output_specs))

    products = np.mean(
        [(present(n) * [examples[n].truth, present(n)]).mean(axis=1) for n in chosen], axis=0
    )
    persistence = _by_field(codec, products[0]) / np.maximum(_by_field(codec, products[1]), 1e-30)
    persistence = persistence.clip(0, 1).astype(np.float32)
    found = Guess(GuessPlan(), *sizes)
    if periodic:
        domains = [examples[n].case.domain for n in chosen[:EXAMINED]]
        scales, _ = choose_scales(domains, codec.frame, [np.eye(codec.frame.dim)], MOST_MODES)
        trial = Guess(GuessPlan(replace(scales, regions=())), *sizes)
        pairs = ((examples[n].case, examples[n].truth - persistence * present(n)) for n in chosen)
        if trial.fit_convolution(pairs):
            found = trial
        elif not examples.evolving:
            return
    found.persistence[:] = torch.from_numpy(persistence)
    guess = codec.add_guess(found.plan)
    guess.load_state_dict(found.state_dict())
    if codec.config.model != "green":  # which measures its outputs from their physical zero
        squares = np.mean([(examples.made(n).truth ** 2).mean(axis=0) for n in chosen[:64]], axis=0)
        guess.gain[:] = torch.from_numpy(np.sqrt(_by_field(codec, squares)).clip(LEAST_GAIN))


def _by_field(codec: Codec, values: np.ndarray) -> np.ndarray:
    """The mean over each field's components, which a symmetry mixes."""
    parts = fields.split(values[None], codec.output_specs)
    return np.concatenate([np.full(part.size, part.mean()) for part in parts])
