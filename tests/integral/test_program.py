import numpy as np
import pytest
import torch
from integral_cases import assert_close, instance, mixed_batch, program_with_every_kind_of_step

from kernop.integral import threads
from kernop.integral.runner import Runner
from kernop.integral.stepwise import run_reference


@pytest.mark.parametrize("basis", [4, 5])
@pytest.mark.parametrize(("samples", "cores"), [(1, 1), (1, 3), (4, 2), (3, 7)])
def test_compiled_steps_equal_plain_torch_in_double_precision(monkeypatch, basis, samples, cores):
    monkeypatch.setattr(threads, "_worth", lambda work: cores)
    torch.manual_seed(0)
    program, rng = program_with_every_kind_of_step(basis), np.random.default_rng(0)
    sizes = [(101, 23), (5, 7), (48, 0), (49, 1)][:samples]
    batch = [instance(*size, basis, rng) for size in sizes]
    weights = [(w + 0.1 * torch.randn_like(w)).requires_grad_() for w in program.first_weights()]
    runner, doubles = Runner(program), [w.double() for w in weights]
    expected = torch.cat([run_reference(program, doubles, [each]) for each in batch])
    seed = torch.randn_like(expected)
    gradients = torch.autograd.grad(expected, weights, seed)

    for _ in range(2):  # the second time in memory that the first has used
        out = runner(weights, batch)
        with torch.no_grad():
            assert torch.equal(runner(weights, batch), out)
        found = torch.autograd.grad(out, weights, seed.float())
        for a, b in zip([out, *found], [expected, *gradients], strict=True):
            assert (a - b).norm() < 1e-5 * b.norm()


@pytest.mark.parametrize("sharing", ["stencils", "graphs", "nothing"])
def test_a_batch_in_plain_torch_gives_what_each_instance_gives_alone(sharing):
    torch.manual_seed(0)
    program, batch = program_with_every_kind_of_step(4), mixed_batch(sharing)
    weights = [(w.double() + 0.1).requires_grad_() for w in program.first_weights()]
    tracked = batch[1].inputs["fine"] = torch.tensor(batch[1].inputs["fine"], requires_grad=True)
    results = []
    for parts in ([batch], [[each] for each in batch]):
        out = torch.cat([run_reference(program, weights, part) for part in parts])
        (slope,) = torch.autograd.grad(out.sin().sum(), tracked, create_graph=True)
        results.append([out, slope, *torch.autograd.grad(slope.square().sum(), weights)])
    assert_close(*results, 1e-6)


def test_stencils_without_a_reverse_have_gradients_too():
    torch.manual_seed(0)
    runner, batch = Runner(program_with_every_kind_of_step(4)), mixed_batch("graphs")
    weights = [weight.requires_grad_() for weight in runner.program.first_weights()]
    outs = (runner(each, batch) for each in (weights, [weight.double() for weight in weights]))
    assert_close(*(torch.autograd.grad(out.square().sum(), weights) for out in outs), 1e-5)
