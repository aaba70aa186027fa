import pytest

from kernels.device import open_device


def pytest_addoption(parser):
    parser.addoption("--device", default="auto", help="The OpenCL device for the kernel tests, as in compute.device.")


@pytest.fixture(scope="session")
def device(request):
    return open_device(request.config.getoption("--device"))
