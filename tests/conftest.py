import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads or fills the user's cache of expanded cases."""
    os.environ["HARNESS_CACHE_DIR"] = str(tmp_path_factory.mktemp("cases"))


def pytest_collection_modifyitems(items):
    """The soak is long and mostly waits, so it must not be what the other workers wait for."""
    items.sort(key=lambda item: item.path.name != "test_soak.py")
