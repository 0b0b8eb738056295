import copy

import pytest
import torch
import torch_geometric.nn as pyg
from torch import nn

from kernop.errors import KernopError
from kernop.nn import NNConv
from kernop.nn.last_linear import LastLinear, last_linear


class Custom(nn.Module):
    def __init__(self, finish=lambda out: out):
        super().__init__()
        self.last, self.first, self.finish = nn.Linear(7, 15), nn.Linear(4, 7), finish

    def forward(self, attributes):
        return self.finish(self.last(self.first(attributes).tanh()))


def hooked():
    layer = nn.Linear(4, 15)
    layer.register_forward_hook(lambda module, arguments, out: 2 * out)
    return layer


LINEAR_AT_THE_END = {
    "sequential": lambda: nn.Sequential(nn.Linear(4, 7), nn.ReLU(), nn.Linear(7, 15)),
    "no bias": lambda: nn.Linear(4, 15, bias=False),
    "custom": Custom,
    "reshaped": lambda: Custom(lambda out: out.view(-1, 3, 5)),
    "batch norm": lambda: pyg.MLP([4, 7, 15]),
}
OTHER_ENDS = {
    "tanh": lambda: nn.Sequential(nn.Linear(4, 15), nn.Tanh()),
    "in place": lambda: nn.Sequential(nn.Linear(4, 15), nn.ReLU(inplace=True)),
    "transposed": lambda: Custom(lambda out: out.view(-1, 5, 3).mT.contiguous()),
    "hook": hooked,
}
NETWORKS = LINEAR_AT_THE_END | OTHER_ENDS


def pair(network, channels=3, **options):
    torch.manual_seed(0)
    theirs = pyg.NNConv(channels, 5, network, **options).double()
    if theirs.bias is not None:
        nn.init.normal_(theirs.bias)
    ours = NNConv(channels, 5, copy.deepcopy(network), **options).double()
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def edges(sources, targets, count=40):
    """The last two targets are isolated."""
    index = torch.stack([torch.randint(sources, (count,)), torch.randint(targets - 2, (count,))])
    return index, torch.randn(count, 4, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("aggr", ["add", "mean"])
@pytest.mark.parametrize("name", NETWORKS)
def test_outputs_gradients_and_state_equal_pytorch_geometric(name, aggr):
    convs = pair(NETWORKS[name](), aggr=aggr)
    index, attributes = edges(11, 11)
    x = torch.randn(11, 3, dtype=torch.float64, requires_grad=True)
    results = []
    for conv in convs:
        out = conv(x, index, attributes)
        inputs = [x, attributes, *(p for _, p in sorted(conv.named_parameters()))]
        results.append((out, torch.autograd.grad(out.sin().sum(), inputs), conv.state_dict()))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("name", NETWORKS)
def test_edge_matrices_are_formed_only_where_they_must_be(name, mode):
    network = NETWORKS[name]()
    with mode():
        found = last_linear(network, torch.randn(9, 4))
    assert isinstance(found, LastLinear) == (name in LINEAR_AT_THE_END)


@pytest.mark.parametrize("options", [{}, {"root_weight": False, "bias": False}])
@pytest.mark.parametrize("with_targets", [True, False])
def test_bipartite(options, with_targets):
    ours, theirs = pair(Custom(), (3, 2), aggr="mean", **options)
    x = torch.randn(6, 3).double(), torch.randn(13, 2).double() if with_targets else None
    arguments = x, *edges(6, 13), (6, 13)
    torch.testing.assert_close(ours(*arguments), theirs(*arguments))


@pytest.mark.parametrize("count", [0, 1])
def test_hardly_any_edges(count):
    ours, theirs = pair(Custom(), aggr="mean")
    arguments = torch.randn(4, 3).double(), *edges(4, 4, count)
    torch.testing.assert_close(ours(*arguments), theirs(*arguments))


def test_bind_runs_the_network_once_for_all_iterations():
    ours, theirs = pair(Custom())
    index, attributes = edges(11, 11)
    seen = []
    ours.nn.first.register_forward_hook(lambda module, given, out: seen.append(len(out)))
    step = ours.bind(index, attributes)
    x = y = torch.randn(11, 3).double()
    for _ in range(3):
        x, y = step(x)[:, :3].tanh(), theirs(y, index, attributes)[:, :3].tanh()
    torch.testing.assert_close(x, y)
    assert seen.count(40) == 1


def test_a_kernel_with_lazy_layers():
    kernel = torch.nn.Sequential(torch.nn.LazyBatchNorm1d(), torch.nn.LazyLinear(4))
    conv = NNConv(2, 2, kernel, root_weight=False)
    x, attributes = torch.randn(1, 2), torch.randn(5, 3)
    out = conv(x, torch.zeros(2, 5, dtype=torch.long), attributes)
    torch.testing.assert_close(out, x @ kernel(attributes).sum(0).view(2, 2))


def test_refusals_name_the_cause():
    with pytest.raises(KernopError, match="'max'"):
        NNConv(3, 5, Custom(), aggr="max")
    index, attributes = edges(11, 11)
    with pytest.raises(KernopError, match="there are 4"):
        pair(Custom())[0](torch.randn(4, 3).double(), index, attributes)
    with pytest.raises(KernopError, match="15 numbers"):
        NNConv(3, 4, Custom()).double()(torch.randn(11, 3).double(), index, attributes)
