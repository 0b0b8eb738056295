"""SOAP: Adam in the eigenbases of each matrix's gradient (Vyas et al. 2024, arXiv 2409.11321)."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

LARGEST_SIDE = 640


class Soap:
    """Steps the parameters, which become views of one flat tensor.

    A parameter of three or more axes is a stack of matrices along its first. Vectors
    get plain Adam, and so does a side of a matrix longer than `LARGEST_SIDE`. With `rotate` off
    the whole is AdamW.
    """

    BETAS = 0.9, 0.95

    def __init__(
        self,
        parameters: Iterable[Tensor],
        weight_decay: float = 0.0,
        *,
        betas: tuple[float, float] = BETAS,
        refresh: int = 20,
        rotate: bool = True,
    ) -> None:
        self.weight_decay, self.betas, self.refresh = weight_decay, betas, refresh
        by_shape = defaultdict(list)
        for parameter in parameters:
            matrix = parameter[0].flatten(0, -2) if parameter.ndim > 2 else parameter
            by_shape[matrix.shape if rotate and matrix.ndim == 2 else ()].append(parameter)
        self.parameters = [parameter for group in by_shape.values() for parameter in group]
        self.flat = torch.cat([parameter.detach().flatten() for parameter in self.parameters])
        self.work, self.mean, self.square = self.flat.new_zeros(3, len(self.flat))
        self.stacks, start = [], 0
        for shape, group in by_shape.items():
            first = start
            for parameter in group:
                parameter.data = self.flat[start : start + parameter.numel()].view_as(parameter)
                start += parameter.numel()
            if shape:
                views = (
                    a[first:start].view(-1, *shape) for a in (self.work, self.mean, self.square)
                )
                self.stacks.append(_Stack(*views))

    def tensors(self) -> dict[str, Tensor]:
        """All its state. Copying into them restores it."""
        found = {"mean": self.mean, "square": self.square}
        for index, stack in enumerate(self.stacks):
            for axis, basis in stack.bases.items():
                found[f"basis {index}.{axis}"] = basis
                found[f"covariance {index}.{axis}"] = stack.covariances[axis]
        return found

    def gather(self) -> Tensor:
        """Move the parameters' gradients into one tensor."""
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        torch.cat([gradient.flatten() for gradient in gradients], out=self.work)
        for parameter in self.parameters:
            parameter.grad = None
        return self.work

    @torch.no_grad()
    def step(self, rate: float, steps: int) -> None:
        """Take step number `steps`, counted from 1, along the gathered gradient."""
        first, second = self.betas
        # The bases move fast at first, so they are refreshed more often then.
        due = steps % min(self.refresh, 1 << steps.bit_length() // 2) == 0
        for stack in self.stacks:
            stack.observe(second)
            if due or steps == 1:
                stack.refresh()
            stack.rotate(stack.work)
        self.mean.lerp_(self.work, 1 - first)
        self.square.mul_(second).addcmul_(self.work, self.work, value=1 - second)
        torch.div(self.mean, torch.sqrt(self.square, out=self.work).add_(1e-12), out=self.work)
        for stack in self.stacks:
            stack.rotate(stack.work, back=True)
        unbias = (1 - second**steps) ** 0.5 / (1 - first**steps)
        self.flat.mul_(1 - rate * self.weight_decay).sub_(self.work, alpha=rate * unbias)


class _Stack:
    """Matrices of one shape, with Adam's moments in the rotated coordinates."""

    def __init__(self, work: Tensor, mean: Tensor, square: Tensor) -> None:
        self.work, self.mean, self.square = work, mean, square
        sides = {axis: work.shape[axis] for axis in (1, 2) if 1 < work.shape[axis] <= LARGEST_SIDE}
        self.covariances = {axis: work.new_zeros(len(work), n, n) for axis, n in sides.items()}
        self.bases = {
            axis: torch.eye(n, device=work.device).repeat(len(work), 1, 1)
            for axis, n in sides.items()
        }

    def observe(self, decay: float) -> None:
        for axis, covariance in self.covariances.items():
            gradient = self.work if axis == 1 else self.work.mT
            covariance.baddbmm_(gradient, gradient.mT, beta=decay, alpha=1 - decay)

    def rotate(self, matrices: Tensor, back: bool = False) -> None:
        result = matrices
        if (left := self.bases.get(1)) is not None:
            result = (left if back else left.mT) @ result
        if (right := self.bases.get(2)) is not None:
            result = result @ (right.mT if back else right)
        matrices.copy_(result)

    def refresh(self) -> None:
        """One step of orthogonal iteration toward each covariance's eigenvectors."""
        self.rotate(self.mean, back=True)
        for axis, covariance in self.covariances.items():
            basis = self.bases[axis]
            scale = covariance.diagonal(dim1=1, dim2=2).amax(1).clamp_min(1e-30)[:, None, None]
            image = covariance / scale @ basis + 1e-7 * basis
            order = (basis * image).sum(1).argsort(dim=1, descending=True, stable=True)
            self.square.copy_(self.square.take_along_dim(order.unsqueeze(3 - axis), axis))
            basis.copy_(torch.linalg.qr(image.take_along_dim(order[:, None], 2)).Q)
        self.rotate(self.mean)
        # The mean may have turned into a direction without a second moment, and would leap.
        torch.maximum(self.square, self.mean.square(), out=self.square)
