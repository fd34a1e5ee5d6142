import pytest
import torch


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    torch.manual_seed(0)
    return torch.device(request.param)


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:Sparse")
