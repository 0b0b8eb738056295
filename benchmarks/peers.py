"""neuraloperator's FNO and GINO, trained against the clock.

python benchmarks/peers.py DATA SECONDS SETTINGS...  scores each setting on the validation split:
python benchmarks/peers.py darcy64 60 "Fno(width=16)" "Gino(latent=24, batch=4)"
"""

import functools
import sys
import time
from dataclasses import dataclass

import torch
from darcy_data import neuralop_pairs, pairs
from neuralop.layers import integral_transform
from neuralop.models import FNO, GINO


@dataclass
class Fno:
    width: int = 16
    modes: int = 16
    layers: int = 4
    padding: float = 0.0
    batch: int = 4
    rate: float = 1e-2
    decay: float = 1e-4

    def build(self):
        model = FNO(
            (self.modes,) * 2, 1, 1, self.width, self.layers, domain_padding=self.padding or None
        )
        return model, lambda a: model(a[:, None])[:, 0]


@dataclass
class PeriodicFno(Fno):
    """In one dimension, and without coordinates, so that it commutes with shifts."""

    batch: int = 16
    rate: float = 3e-3

    def build(self):
        model = FNO((self.modes,), 1, 1, self.width, self.layers, positional_embedding=None)
        return model, lambda a: model(a[:, None])[:, 0]


@dataclass
class Gino:
    width: int = 16
    modes: int = 16
    latent: int = 32
    radius: float = 1.0  # in spacings of the latent grid
    hidden: int = 32
    batch: int = 4
    rate: float = 1e-2
    decay: float = 1e-4

    def build(self):
        radius = self.radius / (self.latent - 1)
        model = GINO(
            4, 1, gno_coord_dim=2, in_gno_radius=radius, out_gno_radius=radius,
            fno_in_channels=4, fno_n_modes=(self.modes,) * 2, fno_hidden_channels=self.width,
            projection_channel_ratio=2, gno_embed_channels=8, gno_use_open3d=False,
            in_gno_channel_mlp_hidden_layers=[self.hidden],
            out_gno_channel_mlp_hidden_layers=[self.hidden],
        )  # fmt: skip
        # Without its compiled extras GINO searches at every call and sums in a Python loop.
        integral_transform.segment_csr = segment_sum
        for block in (model.gno_in, model.gno_out):
            block.neighbor_search.forward = searched_once(block.neighbor_search.forward)
        latent = square(self.latent).view(1, self.latent, self.latent, 2)

        def predict(a):
            points, a = square(a.shape[1])[None], a.flatten(1)[..., None]
            x = torch.cat([a, torch.ones_like(a), points.expand(len(a), -1, -1)], dim=2)
            return model(points, latent, points, x=x)

        return model, lambda a: predict(a).view(a.shape)


# The defaults above are the best found for darcy64, and this for neuraloperator's files.
SMALL_FNO = Fno(modes=12, padding=0.25, batch=16, decay=0.3)


@functools.cache
def square(size):
    return torch.cartesian_prod(*[torch.linspace(0, 1, size)] * 2)


def searched_once(search):
    found = {}

    def cached(data, queries, radius):
        key = len(data), len(queries)
        if key not in found:
            found[key] = search(data, queries, radius)
        return found[key]

    return cached


def segment_sum(src, indptr, reduction, use_scatter):
    degrees = indptr.reshape(-1, indptr.shape[-1])[0].diff()
    out = src.new_zeros(*src.shape[:-2], len(degrees), src.shape[-1])
    out = out.index_add(-2, torch.repeat_interleave(degrees), src)
    return out / degrees.clamp_min(1)[:, None] if reduction == "mean" else out


def relative_errors(predicted, true):
    return (predicted - true).flatten(1).norm(dim=1) / true.flatten(1).norm(dim=1)


def optimise(model, loss_of, count, settings, deadline):
    """AdamW with warm-up, linear decay and clipping. `loss_of` takes a batch of sample numbers."""
    start = time.monotonic()
    real = [torch.view_as_real(p.data) if p.is_complex() else p.data for p in model.parameters()]
    optimiser = torch.optim.AdamW(real, weight_decay=settings.decay, betas=(0.9, 0.99), fused=True)
    batches = []
    while (done := (time.monotonic() - start) / (deadline - start)) < 1:
        batches = batches or list(torch.randperm(count).split(settings.batch))
        loss = loss_of(batches.pop())
        gradients = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
        for parameter, gradient in zip(real, gradients, strict=True):
            gradient = gradient.resolve_conj().contiguous()
            parameter.grad = torch.view_as_real(gradient) if gradient.is_complex() else gradient
        torch.nn.utils.clip_grad_norm_(real, 1.0)
        optimiser.param_groups[0]["lr"] = settings.rate * min(done / 0.03, 1 - done)
        optimiser.step()


def train(settings, a, u, seconds):
    """Minimise the relative L2 error on a grid. Gives a scorer."""
    deadline = time.monotonic() + seconds
    torch.manual_seed(0)
    a, u = torch.tensor(a), torch.tensor(u)
    (a_std, a_mean), (u_std, u_mean) = torch.std_mean(a), torch.std_mean(u)
    model, network = settings.build()

    def predict(a):
        return network((a - a_mean) / a_std) * u_std + u_mean

    def loss_of(batch):
        return relative_errors(predict(a[batch]), u[batch]).mean()

    optimise(model, loss_of, len(a), settings, deadline)

    @torch.no_grad()
    def score(a, u):
        predicted = torch.cat([predict(some) for some in torch.tensor(a).split(10)])
        return relative_errors(predicted, torch.tensor(u)).mean().item()

    return score


def train_steps(settings, u, seconds, horizon):
    """Learn the change in a step of u (sample, frame, point), on rollouts of `horizon` steps.

    Gives the function from first frames and a number of steps to trajectories.
    """
    deadline = time.monotonic() + seconds
    torch.manual_seed(0)
    u = torch.tensor(u)
    (u_std, u_mean), change = torch.std_mean(u), u.diff(dim=1).std()
    windows = u.unfold(1, horizon + 1, 1).flatten(0, 1).mT
    model, network = settings.build()

    def rollout(first, steps):
        frames = [first]
        for _ in range(steps):
            frames.append(frames[-1] + change * network((frames[-1] - u_mean) / u_std))
        return torch.stack(frames, dim=1)

    def loss_of(batch):
        return relative_errors(rollout(windows[batch, 0], horizon), windows[batch]).mean()

    optimise(model, loss_of, len(windows), settings, deadline)
    model.requires_grad_(False)
    return lambda first, steps: rollout(torch.tensor(first), steps).numpy()


if __name__ == "__main__":
    data, seconds, *candidates = sys.argv[1:]
    if data == "darcy64":
        training, validation = pairs("train", 64, 1000), pairs("validation", 64, 100)
    else:
        training = [array[:-50] for array in neuralop_pairs("train", 16)]
        validation = neuralop_pairs("validation", 16)
    for candidate in candidates:
        settings = eval(candidate, {"Fno": Fno, "Gino": Gino})
        print(
            settings, f"{train(settings, *training, float(seconds))(*validation):.4f}", flush=True
        )
