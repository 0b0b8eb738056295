"""Problems that every implementation of the integral is tested on."""

import numpy as np
import torch
from scipy.sparse import random_array

from kernop.integral import Graph
from kernop.integral.program import Instance, Program, Stencil


def problem(size, channels, *, shared=False, kinds=0, dtype=torch.float64, targets=23, seed=0):
    """Uneven degrees, isolated targets, a hub and repeated edges."""
    rng = np.random.default_rng(seed)
    degrees = rng.integers(0, 7, targets)
    degrees[[0, -1]], degrees[2] = 0, 40
    edges = degrees.sum()
    rows = rng.integers(0, kinds, edges, dtype=np.int32) if kinds else None
    graph = Graph(np.r_[0, degrees.cumsum()], rng.integers(0, 17, edges, dtype=np.int32), 17, rows)
    shapes = (1 if shared else 3, kinds or edges, size), (3, 17, channels), (size, channels, 5)
    return graph, [torch.tensor(rng.normal(size=s), dtype=dtype).requires_grad_() for s in shapes]


def dense_sum(graph, basis, values, matrices=None):
    matrices = torch.eye(values.shape[2])[None] if matrices is None else matrices
    basis = basis if graph.rows is None else basis[:, graph.rows]
    kernels = torch.einsum("bek,kio->beio", basis.double(), matrices.double())
    sent = (values.double()[:, graph.sources, :, None] * kernels).sum(2)
    incidence = torch.tensor(graph.targets == np.arange(graph.target_count)[:, None])
    return incidence.double() @ sent


def assert_equals_dense_sum(integral, graph, tensors, tolerance):
    results = []
    for function in (integral, dense_sum):
        out = function(graph, *tensors).double()
        wanted = [tensor for tensor in tensors if tensor.requires_grad]
        results.append([out, *torch.autograd.grad(out.sin().sum(), wanted)])
    assert_close(*results, tolerance)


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


def mixed_batch(sharing, basis=4):
    """Three instances that share their stencils, their graphs alone, or nothing."""
    rng = np.random.default_rng(0)
    sizes = [(21, 9), (5, 0), (30, 11)] if sharing == "nothing" else [(21, 9)] * 3
    batch = [instance(*size, basis, rng) for size in sizes]
    for index, each in enumerate(batch):
        own = each.stencils["within"]
        table = np.pad(own.basis, ((0, index * (sharing == "nothing")), (0, 0)))
        if sharing != "nothing":
            each.stencils.update(batch[0].stencils)
        if sharing != "stencils":
            each.stencils["within"] = Stencil(each.stencils["within"].graph, table)
    return batch


def assert_close(found, expected, tolerance):
    for a, b in zip(found, expected, strict=True):
        assert a.shape == b.shape
        assert (a.cpu() - b).norm() <= tolerance * b.norm()
