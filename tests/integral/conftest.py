import pytest
import torch


@pytest.fixture(autouse=True)
def two_threads():
    """The loops must be tested in parallel, whatever the environment asks for."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
