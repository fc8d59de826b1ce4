import pytest
from cuda_shim.install import simulate_gpu

from rmg_cli.kernels import get_backend, resolve_device


@pytest.fixture(params=["cpu", "simulated-gpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    """Each value of `device`: "cpu", "cuda" without a GPU, and "cuda" on a real one."""
    if request.param == "cpu":
        yield "cpu"
    elif request.param == "gpu":
        if resolve_device("auto") == "cpu":
            pytest.fail("these tests need an NVIDIA GPU")
        yield "cuda"
    else:
        simulate_gpu(monkeypatch)
        yield "cuda"
        from rmg_cli.kernels.cuda.launch import cuda_kernel

        cuda_kernel.cache_clear()


@pytest.fixture
def backend(device):
    return get_backend(device)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RMG_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
