"""PyTorch Geometric's `NNConv`, on the fused kernel integral."""

from collections.abc import Callable

import torch
from jaxtyping import Float, Int
from torch import Tensor

from kernop.errors import KernopError
from kernop.integral import kernel_integral
from kernop.nn.edge_index import sorted_edges
from kernop.nn.last_linear import LastLinear, last_linear

Nodes = Tensor | tuple[Tensor, Tensor | None]
Size = tuple[int | None, int | None] | None


class NNConv(torch.nn.Module):
    """x'_i = W x_i + aggr_j x_j · nn(e_ij) + b, with nn(e) read as an (in, out) matrix.

    Takes the arguments, the call and the state dict of `torch_geometric.nn.NNConv`. Where `nn`
    ends in a linear layer, the matrix of an edge is never formed.
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        nn: torch.nn.Module,
        aggr: str = "add",
        root_weight: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if aggr not in ("add", "sum", "mean"):
            raise KernopError(
                f'NNConv cannot aggregate by {aggr!r}: an integral is a sum. Use "add" or "mean".'
            )
        self.in_channels, self.out_channels = in_channels, out_channels
        self.nn, self.aggr, self.root_weight = nn, aggr, root_weight
        pair = (in_channels, in_channels) if isinstance(in_channels, int) else in_channels
        self.in_channels_l = pair[0]
        if root_weight:
            self.lin = torch.nn.Linear(pair[1], out_channels, bias=False)
        self.bias = torch.nn.Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset(self.nn)
        if self.root_weight:
            self.lin.reset_parameters()
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)

    def forward(
        self, x: Nodes, edge_index: Int[Tensor, "2 edge"], edge_attr: Tensor, size: Size = None
    ) -> Float[Tensor, "target out"]:
        return self.bind(edge_index, edge_attr, size)(x)

    def bind(
        self, edge_index: Int[Tensor, "2 edge"], edge_attr: Tensor, size: Size = None
    ) -> Callable[[Nodes], Tensor]:
        """The layer as a function of `x` alone, which runs `nn` only once.

        Bind again after the weights change.
        """
        messages = _Messages(self, edge_index, edge_attr)

        def apply(x: Nodes) -> Tensor:
            sources, targets = (x, x) if isinstance(x, Tensor) else x
            count = size[1] if size else None
            if count is None:
                count = len(sources if targets is None else targets)
            out = messages(sources, count)
            if self.root_weight and targets is not None:
                out = out + self.lin(targets)
            return out if self.bias is None else out + self.bias

        return apply

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, aggr={self.aggr}"


def _reset(module: torch.nn.Module) -> None:
    if hasattr(module, "reset_parameters"):
        module.reset_parameters()  # type: ignore[operator]
    elif isinstance(module, torch.nn.Module):
        for child in module.children():
            _reset(child)


class _Messages:
    """The sum or mean of x_j · nn(e_ij) over fixed edges."""

    def __init__(self, conv: NNConv, edge_index: Tensor, edge_attr: Tensor) -> None:
        if edge_index.shape != (2, len(edge_attr)) or edge_index.is_floating_point():
            raise KernopError(
                f"edge_index must hold integers in the shape (2, {len(edge_attr)}), a column for "
                f"each row of edge_attr, not {edge_index.dtype} in {tuple(edge_index.shape)}."
            )
        self.mean, self.shape = conv.aggr == "mean", (conv.in_channels_l, conv.out_channels)
        self.edges = sorted_edges(edge_index)
        kernel = last_linear(conv.nn, edge_attr.index_select(0, self.edges.order(edge_attr)))
        width = len(kernel.weight) if isinstance(kernel, LastLinear) else kernel.shape[1:].numel()
        if width != self.shape[0] * self.shape[1]:
            raise KernopError(
                f"nn gives {width} numbers for an edge, but a matrix from {self.shape[0]} to "
                f"{self.shape[1]} channels has {self.shape[0] * self.shape[1]}."
            )
        self.edge_matrices: Tensor | None = None
        self.terms: list[tuple[Tensor, Tensor]] = []
        if isinstance(kernel, LastLinear):
            hidden, weight, bias = kernel
            self.terms.append((hidden[None], weight.T.reshape(-1, *self.shape).contiguous()))
            if bias is not None:
                self.terms.append((hidden.new_ones(1, len(hidden), 1), bias.view(1, *self.shape)))
        else:
            self.edge_matrices = kernel.reshape(-1, *self.shape)

    def __call__(self, x: Tensor, target_count: int) -> Tensor:
        graph = self.edges.graph(len(x), target_count)
        if self.edge_matrices is None:
            first, *rest = (kernel_integral(graph, h, x[None], a)[0] for h, a in self.terms)
            out = sum(rest, first)
        else:
            edges = graph.on(x)
            sent = (x.index_select(0, edges.sources)[:, None] @ self.edge_matrices)[:, 0]
            out = sent.new_zeros(target_count, self.shape[1]).index_add(0, edges.targets, sent)
        return out / graph.on(x).offsets.diff().clamp(min=1)[:, None] if self.mean else out
