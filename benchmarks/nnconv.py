"""NNConv beside PyTorch Geometric's: forward and backward over 6 iterations, on 2 threads.

python benchmarks/nnconv.py [NAME...]
"""

import copy
import itertools
import sys
from typing import NamedTuple

import numpy as np
import torch
import torch_geometric.nn
from common import best_time, matmul_gflops, print_head, print_row
from torch.profiler import ProfilerActivity, profile

import kernop.nn
from kernop.geometry import Grid, radius_search

ITERATIONS = 6
rng = np.random.default_rng(0)


class Case(NamedTuple):
    clouds: list
    radius: float
    channels: int
    hidden: tuple
    goal: str = "10×"


def square(size):
    return [Grid((size, size), (0, 0), (1, 1)).points()]


PAPER_CLOUDS = list(rng.random((2, 200, 2)))
CASES = {
    "paper": Case(PAPER_CLOUDS, 0.25, 64, (512, 1024), "8×, 1/5 memory"),
    "paper-small": Case(PAPER_CLOUDS, 0.25, 32, (64, 64)),
    "31²": Case(square(31), 0.1, 64, (256, 256)),
    "61²": Case(square(61), 0.1, 32, (64, 64), "15×, 1/10 memory"),
    "3D": Case([rng.random((1500, 3))], 0.19, 32, (48, 48)),
    "odd-widths": Case([rng.random((1200, 2))], 0.1, 27, (50, 37)),
    "uneven-degrees": Case([rng.random((1000, 2)) ** 2.5], 0.06, 40, (32, 32)),
    "narrow": Case([rng.random((3000, 2))], 0.06, 16, (16, 16)),
}


def edges(case):
    columns, start = [], 0
    for cloud in case.clouds:
        found = radius_search(cloud, cloud, case.radius)
        targets = np.repeat(np.arange(len(cloud)), np.diff(found.offsets))
        columns.append(np.stack([found.sources, targets]) + start)
        start += len(cloud)
    index = torch.tensor(np.concatenate(columns, axis=1))
    nodes = torch.tensor(np.c_[np.concatenate(case.clouds), rng.normal(size=start)]).float()
    return index, torch.cat([nodes[index[0]], nodes[index[1]]], dim=1), start


def matrices_once(conv, index, attributes):
    """A fairer baseline: PyTorch Geometric's arithmetic, with the edge matrices made once."""
    matrices = conv.nn(attributes).view(-1, conv.out_channels, conv.out_channels)
    degrees = torch.bincount(index[1])[:, None]

    def step(x):
        sent = torch.bmm(x.index_select(0, index[0])[:, None], matrices)[:, 0]
        return torch.zeros_like(x).index_add(0, index[1], sent) / degrees + conv.lin(x) + conv.bias

    return step


def train_step(conv, bind, x):
    step, out = bind(), x
    for _ in range(ITERATIONS):
        out = step(out).tanh()
    gradients = torch.autograd.grad(
        out.square().sum(), [x, *dict(sorted(conv.named_parameters())).values()]
    )
    return out.detach(), *gradients


def peak_bytes(function, device="cpu"):
    """The most that torch holds at once, from its allocator's events; and the result."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before, result = torch.cuda.memory_allocated(), function()
        return torch.cuda.max_memory_allocated() - before, result
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as trace:
        result = function()
    events = [e for e in trace.profiler.kineto_results.events() if e.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(itertools.accumulate(event.nbytes() for event in events)), result


def layer_widths(case):
    return 2 * (case.clouds[0].shape[1] + 1), *case.hidden, case.channels**2


def training_steps(case, device="cpu"):
    """One training step by each rival, and the numbers of edges and nodes."""
    torch.manual_seed(0)
    index, attributes, count = edges(case)
    index, attributes, n = index.to(device), attributes.to(device), case.channels
    pairs = itertools.pairwise(layer_widths(case))
    layers = [(torch.nn.Linear(*pair), torch.nn.ReLU()) for pair in pairs]
    network = torch.nn.Sequential(*itertools.chain(*layers))[:-1]
    theirs = torch_geometric.nn.NNConv(n, n, network, aggr="mean").to(device)
    ours = kernop.nn.NNConv(n, n, copy.deepcopy(network), aggr="mean").to(device)
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(count, n, device=device, requires_grad=True)
    runs = {
        "pyg": lambda: train_step(theirs, lambda: lambda v: theirs(v, index, attributes), x),
        "once": lambda: train_step(theirs, lambda: matrices_once(theirs, index, attributes), x),
        "ours": lambda: train_step(ours, lambda: ours.bind(index, attributes), x),
        "unbound": lambda: train_step(ours, lambda: lambda v: ours(v, index, attributes), x),
    }
    return runs, len(attributes), count


def largest_difference(name, theirs, ours):
    difference = max((a - b).norm() / a.norm() for a, b in zip(theirs, ours, strict=True))
    assert difference < 1e-3, f"{name}: outputs or gradients differ by {difference}"
    return difference


def measure(name, case):
    (runs, edge_count, count), n, widths = training_steps(case), case.channels, layer_widths(case)
    memory, results = zip(*(peak_bytes(runs[key]) for key in ("pyg", "ours")), strict=True)
    difference = largest_difference(name, *results)
    seconds = {key: best_time(run) for key, run in runs.items()}
    # Multiply-adds of the forward pass; the backward pass needs twice as many.
    work = ITERATIONS * ((case.hidden[-1] + 1) * n * (edge_count + count * n) + count * n * n)
    work += edge_count * sum(a * b for a, b in itertools.pairwise(widths[:-1]))
    print_row(
        f"{name}: n={n}, {'-'.join(map(str, widths))}, {edge_count / count:.0f} neighbours",
        case.goal,
        f"{seconds['ours'] * 1e3:.0f} ms",
        f"{seconds['pyg'] / seconds['ours']:.0f}×",
        f"{seconds['pyg'] / seconds['unbound']:.0f}×",
        f"{seconds['once'] / seconds['ours']:.0f}×",
        f"1/{memory[0] / memory[1]:.0f}",
        f"{6 * work / seconds['ours'] / 1e9:.0f}",
        f"{difference:.0e}",
    )


if __name__ == "__main__":
    print(f"Matrix product: {matmul_gflops():.0f} GFLOP/s\n")
    print_head(
        "Case", "Goal", "kernop", "Against PyG", "Without `bind`", "Against matrices made once",
        "Memory", "GFLOP/s", "Difference",
    )  # fmt: skip
    for name in sys.argv[1:] or CASES:
        measure(name, CASES[name])
