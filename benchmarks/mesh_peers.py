"""neuraloperator's GINO and a network of PyTorch Geometric's NNConv, on darcy-mesh.

Both get the logarithm of the coefficient, and the distance and direction to the nearest wall.
These and the neighbour searches are prepared before their clock starts.

python benchmarks/mesh_peers.py SECONDS SETTINGS...  scores each setting on the validation split:
python benchmarks/mesh_peers.py 60 "Gino(latent=24)" "Gkn(nodes=300)"
"""

import itertools
import sys
import time
from dataclasses import dataclass

import mesh_data
import numpy as np
import peers
import torch
from common import relative_error
from neuralop.layers import integral_transform
from neuralop.models import GINO
from scipy.spatial import KDTree
from torch import nn
from torch_geometric.nn import NNConv

from kernop.geometry import nearest_wall

FEATURES = 7


def tensor(values):
    return torch.tensor(values, dtype=torch.float32)


def wall_features(domain, points):
    wall = nearest_wall(domain, points)
    return np.c_[10 * wall.distance, wall.normal]


def features(sample):
    """Each of order 1."""
    points = sample.domain.points
    known = [np.ones(len(points)), 4 * points - 2, 2 * np.log(sample["a"])]
    return tensor(np.column_stack([*known, wall_features(sample.domain, points)]))


@dataclass
class Gino:
    width: int = 32
    modes: int = 20
    latent: int = 40
    radius: float = 1.2  # in spacings of the latent grid
    hidden: int = 32
    window: str | None = "half_cos"
    batch: int = 2
    rate: float = 1e-2
    decay: float = 1e-4

    def prepare(self, sample):
        """The inputs, and the edges to the latent grid and back. That grid gets the walls too."""
        points, latent = sample.domain.points, peers.square(self.latent).numpy()
        pairs = KDTree(latent).sparse_distance_matrix(
            KDTree(points), self.radius / (self.latent - 1), output_type="ndarray"
        )

        def edges(targets, sources, count):
            order = np.argsort(targets)
            degrees = torch.tensor(np.bincount(targets, minlength=count))
            return torch.tensor(sources[order]), degrees, tensor(pairs["v"][order] ** 2)

        inward = edges(pairs["i"], pairs["j"], len(latent))
        outward = edges(pairs["j"], pairs["i"], len(points))
        walls = tensor(wall_features(sample.domain, latent))
        return tensor(points), features(sample), walls, inward, outward

    def build(self):
        radius, size = self.radius / (self.latent - 1), self.latent
        model = GINO(
            FEATURES, 1, latent_feature_channels=3, gno_coord_dim=2, in_gno_radius=radius,
            out_gno_radius=radius, fno_in_channels=FEATURES, fno_n_modes=(self.modes,) * 2,
            fno_hidden_channels=self.width, projection_channel_ratio=2, gno_embed_channels=8,
            gno_weighting_function=self.window, gno_use_open3d=False,
            in_gno_channel_mlp_hidden_layers=[self.hidden],
            out_gno_channel_mlp_hidden_layers=[self.hidden],
        )  # fmt: skip
        integral_transform.segment_csr = peers.segment_sum

        def integrate(block, edges, sources, targets, values):
            starts = np.cumsum([0, *map(len, sources)])
            indices, degrees, squares = zip(*edges, strict=True)
            found = {
                "neighbors_index": torch.cat(
                    [i + n for i, n in zip(indices, starts, strict=False)]
                ),
                "neighbors_row_splits": nn.functional.pad(torch.cat(degrees).cumsum(0), (1, 0)),
            }
            if block is model.gno_out and self.window:
                found["weights"] = torch.cat(squares)
            block.neighbor_search.forward = lambda **_: found
            return block(y=torch.cat(sources), x=torch.cat(targets), f_y=values[None])[0]

        # GINO's own forward takes one geometry at a time. These are its stages, on a batch.
        def predict(batch):
            points, x, walls, inward, outward = zip(*batch, strict=True)
            latent = [peers.square(size)] * len(batch)
            grid = integrate(model.gno_in, inward, points, latent, torch.cat(x))
            grid = torch.cat([grid, torch.cat(walls)], dim=1).view(len(batch), size, size, -1)
            grid = model.latent_embedding(grid).movedim(1, -1).flatten(0, 2)
            out = integrate(model.gno_out, outward, latent, points, grid)
            return model.projection(out.T[None])[0, 0].split([len(each) for each in points])

        return model, predict

    def nodes_in_training(self, prepared):
        return prepared, slice(None)

    def whole(self, network, prepared):
        return network([prepared])[0]


@dataclass
class Gkn:
    """The graph kernel network with residual steps, on random nodes as in its paper."""

    width: int = 24
    hidden: int = 32
    steps: int = 6
    nodes: int = 200
    radius: float = 0.25
    draws: int = 8  # of the nodes, averaged in a prediction
    batch: int = 1
    rate: float = 1e-2
    decay: float = 1e-4

    def prepare(self, sample):
        return torch.cat([tensor(sample.domain.points), features(sample)], dim=1)

    def build(self):
        def network(*widths):
            layers = [[nn.Linear(*pair), nn.GELU()] for pair in itertools.pairwise(widths)]
            return nn.Sequential(*[layer for pair in layers for layer in pair][:-1])

        width = self.width
        lift, project = network(FEATURES, 64, width), network(width + FEATURES, 64, 64, 1)
        kernel = network(2 * FEATURES + 3, self.hidden, self.hidden, width**2)
        # The layers are given the edges' matrices, which are then computed once for all steps.
        layers = nn.ModuleList(
            NNConv(width, width, nn.Identity(), "mean") for _ in range(self.steps)
        )

        def predict_one(prepared):
            points, x = prepared[:, :2], prepared[:, 2:]
            i, j = edges = (torch.cdist(points, points) < self.radius).nonzero().T
            offsets = (points[i] - points[j]) / self.radius
            matrices = kernel(torch.cat([offsets, offsets.norm(dim=1)[:, None], x[i], x[j]], dim=1))
            v = lift(x)
            for layer in layers:
                v = v + nn.functional.gelu(layer(v, edges, matrices))
            return project(torch.cat([v, x], dim=1))[:, 0]

        return nn.ModuleList([lift, kernel, layers, project]), lambda b: list(map(predict_one, b))

    def nodes_in_training(self, prepared):
        chosen = torch.randperm(len(prepared))[: self.nodes]
        return prepared[chosen], chosen

    def whole(self, network, prepared):
        total = torch.zeros(len(prepared))
        for _ in range(self.draws):
            for part in torch.randperm(len(prepared)).tensor_split(len(prepared) // self.nodes):
                total[part] += network([prepared[part]])[0]
        return total / self.draws


def train(settings, samples, seconds):
    """Minimise the relative L2 error of "u". Gives the function from a sample to its prediction."""
    torch.manual_seed(0)
    prepared, truths = [settings.prepare(s) for s in samples], [tensor(s["u"]) for s in samples]
    std, mean = torch.std_mean(torch.cat(truths))
    model, network = settings.build()

    def loss_of(batch):
        given, chosen = zip(*(settings.nodes_in_training(prepared[i]) for i in batch), strict=True)
        errors = [
            peers.relative_errors(out[None] * std + mean, truths[i][nodes][None])
            for out, i, nodes in zip(network(given), batch, chosen, strict=True)
        ]
        return torch.cat(errors).mean()

    peers.optimise(model, loss_of, len(samples), settings, time.monotonic() + seconds)
    model.requires_grad_(False)
    return lambda sample: (settings.whole(network, settings.prepare(sample)) * std + mean).numpy()


if __name__ == "__main__":
    seconds, *candidates = sys.argv[1:]
    training, validation = mesh_data.darcy("train"), mesh_data.darcy("validation")
    for candidate in candidates:
        settings = eval(candidate, {"Gino": Gino, "Gkn": Gkn})
        predict = train(settings, training, float(seconds))
        errors = [relative_error(predict(s), s["u"], s.domain.weights) for s in validation]
        print(settings, f"{np.mean(errors):.4f}", flush=True)
