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


def pytest_collection_modifyitems(items):
    """The soak is long and mostly waits, so it must not be what the other workers wait for."""
    items.sort(key=lambda item: item.path.name != "test_soak.py")
