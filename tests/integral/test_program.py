import numpy as np
import pytest
import torch
from scipy.sparse import random_array

from kernop.integral import Graph, threads
from kernop.integral.program import Instance, Program, Stencil, run_reference
from kernop.integral.runner import Runner


def program_with_every_kind_of_step(basis):
    program = Program()
    lifted = program.affine(program.input("fine", 12), 32)
    hidden = program.affine(lifted, 16, stencil="within", basis=basis)
    x = program.affine(hidden, 32, lifted, activated=True)
    coarse = program.affine(program.resample(x, "down", "coarse"), 32)
    again = program.resample(coarse, "up", "fine", x)
    program.affine(program.affine(x, 32, again), 16, hidden)
    return program


def instance(fine, coarse, basis, rng):
    def matrix(*shape):
        return random_array(shape, density=0.1, format="csr", rng=rng)

    edges, table = matrix(fine, fine), rng.normal(size=(7, basis)).astype(np.float32)
    edges.data = rng.integers(1, 7, edges.nnz, dtype=np.int32)
    forward, reverse = (
        Graph(m.indptr.astype(np.int64), m.indices, fine, m.data) for m in (edges, edges.T.tocsr())
    )
    stencils = {
        "within": Stencil(forward, table, Stencil(reverse, table)),
        "down": Stencil.of_matrix(matrix(coarse, fine)),
        "up": Stencil.of_matrix(matrix(fine, coarse)),
    }
    inputs = {"fine": rng.normal(size=(fine, 12)).astype(np.float32)}
    return Instance(inputs, stencils, {"fine": fine, "coarse": coarse})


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
    expected = torch.cat([run_reference(program, doubles, each) for each in batch])
    seed = torch.randn_like(expected)
    gradients = torch.autograd.grad(expected, weights, seed)

    for _ in range(2):  # the second time in memory that the first has used
        out = runner(weights, batch)
        with torch.no_grad():
            assert torch.equal(runner(weights, batch), out)
        found = torch.autograd.grad(out, weights, seed.float())
        for a, b in zip([out, *found], [expected, *gradients], strict=True):
            assert (a - b).norm() < 1e-5 * b.norm()
