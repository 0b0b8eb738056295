"""Each launch of a forward and backward pass, compiled for an H100 and not run. Needs no GPU."""

from types import SimpleNamespace

import pytest
import torch
from integral_cases import problem
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from kernop.integral.gpu import triton_integral

SHARED_BYTES = 48 * 1024  # what a block gets on every CUDA card


@pytest.fixture
def compiled(monkeypatch):
    """The kernels, specialised to their arguments by Triton's own launcher."""
    h100 = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
    kernels, run = [], JITFunction.run

    def only_compile(self, *arguments, **options):
        kernels.append(run(self, *arguments, **options | {"warmup": True}))

    monkeypatch.setattr(driver, "_active", h100)
    monkeypatch.setattr(JITFunction, "run", only_compile)
    yield kernels
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize(
    ("size", "channels", "dtype", "precision"),
    [
        (1, 1, torch.float32, "highest"),
        (4, 32, torch.float32, "highest"),
        (64, 64, torch.float32, "highest"),
        (64, 64, torch.float32, "high"),
        (37, 70, torch.float64, "high"),
    ],
)
def test_every_kernel_compiles_for_sm_90(compiled, size, channels, dtype, precision):
    torch.set_float32_matmul_precision(precision)
    graph, (basis, values, _) = problem(size, channels, dtype=dtype)
    matrices = torch.ones(size, channels, channels, dtype=dtype)
    triton_integral(graph, basis, values, matrices).sum().backward()

    gather = "gather_wide" if size > 8 else "gather_narrow"
    assert [kernel.name for kernel in compiled] == [gather, "correlate", gather]
    for kernel in compiled:
        code = kernel.asm["ptx"]
        assert kernel.asm["cubin"] and ".target sm_90" in code
        assert kernel.metadata.shared <= SHARED_BYTES
        assert "atom." not in code
        assert (".tf32" in code) == (precision == "high" and dtype == torch.float32)
