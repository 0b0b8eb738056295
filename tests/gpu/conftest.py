from contextlib import contextmanager

import pytest
import torch


@pytest.fixture(autouse=True, params=["torch", "triton"])
def path(request, monkeypatch):
    """Every test runs by both paths."""
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    monkeypatch.setenv("KERNOP_TRITON", str(int(request.param == "triton")))
    yield request.param
    torch.cuda.set_sync_debug_mode("default")


@pytest.fixture
def never_waiting():
    @contextmanager
    def context():
        torch.cuda.set_sync_debug_mode("error")
        yield
        torch.cuda.set_sync_debug_mode("default")

    return context
