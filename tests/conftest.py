import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import lab

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for tests that load ONNX Runtime themselves

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("lab") and (reason := lab.obstacle()):
        pytest.skip(f"the lab cannot run here: {reason}")


def pytest_collection_modifyitems(items):
    """The soak is long and mostly waits, so it must not be what the other workers wait for."""
    items.sort(key=lambda item: item.path.name != "test_soak.py")
