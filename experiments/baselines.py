"""Networks on fixed grids, each tuned on validation pairs."""

import itertools

import numpy as np
import torch
from common import relative_errors


def dense(widths):
    layers = [(torch.nn.Linear(a, b), torch.nn.GELU()) for a, b in itertools.pairwise(widths)]
    return torch.nn.Sequential(*list(itertools.chain(*layers))[:-1])


def descend(parameters, loss, steps, rate, decay=0.0):
    """AdamW, with a warm-up and a linear fall."""
    optimiser = torch.optim.AdamW(parameters, weight_decay=decay, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / steps / 0.03, 1 - step / steps)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def regression(x, y, steps, hidden, rate, decay, modes=None, batch=32):
    """A dense network between all values, or between their principal components."""
    torch.manual_seed(0)
    x, y = (torch.tensor(a).float().flatten(1) for a in (x, y))
    means = [a.mean(dim=0) * (len(a) > 1) for a in (x, y)]
    bases = [None, None]
    if modes:
        bases = [
            torch.svd_lowrank(a - m, q + 20)[2][:, :q]
            for a, m, q in zip((x, y), means, modes, strict=True)
        ]

    def encode(a, side):
        return (a - means[side]) @ bases[side] if modes else a - means[side]

    inputs, outputs, sizes = encode(x, 0), encode(y, 1), y.norm(dim=1)
    spreads = inputs.std(), outputs.std()
    network = dense([inputs.shape[1], *hidden, outputs.shape[1]])

    def loss():
        some = torch.randperm(len(x))[:batch]
        errors = network(inputs[some] / spreads[0]) * spreads[1] - outputs[some]
        return (errors.norm(dim=1) / sizes[some]).mean()

    descend(network.parameters(), loss, steps, rate, decay)

    @torch.no_grad()
    def predict(a):
        out = network(encode(torch.tensor(a).float().flatten(1), 0) / spreads[0]) * spreads[1]
        return ((out @ bases[1].T if modes else out) + means[1]).numpy()

    return predict


def tuned_error(training, validation, test, steps, **choices):
    """The test error of the settings that are best in validation, found one choice at a time."""
    settings, tried = {name: values[0] for name, values in choices.items()}, {}

    def score(options):
        key = repr(options)
        if key not in tried:
            predict = regression(*training, steps, **options)
            tried[key] = relative_errors(predict(validation[0]), validation[1]).mean(), predict
        return np.nan_to_num(tried[key][0], nan=np.inf)

    for name, values in choices.items():
        settings = min((settings | {name: value} for value in values), key=score)
    return relative_errors(tried[repr(settings)][1](test[0]), test[1]).mean(), settings


def adam_kernel(data, inputs, outputs, steps):
    """On a line: a dense network of (x, y, |x − y|) as the kernel, and its matrix after Adam."""
    torch.manual_seed(0)
    x, y = (torch.tensor(d.points).float() for d in (data[0].targets, data[0].domain))
    pairs = torch.cartesian_prod(x[:, 0], y[:, 0])
    features = torch.cat([2 * pairs - 1, 2 * pairs.diff().abs()], dim=1)
    f = torch.tensor(np.array([s[inputs] * s.domain.weights for s in data])).float()
    u = torch.tensor(np.array([s[outputs] for s in data])).float()
    network = dense([3, 32, 32, 1])

    def matrix():
        return network(features).view(len(x), len(y))

    descend(
        network.parameters(),
        lambda: ((f @ matrix().T - u).norm(dim=1) / u.norm(dim=1)).mean(),
        steps,
        1e-2,
    )
    return matrix().numpy(force=True)
