import pytest

from harness import api


@pytest.fixture(scope="module")
def device():
    with api.open_device("onnxruntime") as opened:
        yield opened
