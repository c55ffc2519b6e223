"""What the pytest plug-in does once a device is named."""

import pytest

from harness._pytest.collection import Collection
from harness._pytest.settings import PluginOptions
from harness._pytest.verdicts import Verdicts
from harness.errors import HarnessError


def activate(config: pytest.Config) -> None:
    try:
        settings = PluginOptions.read(config)
    except HarnessError as error:
        raise pytest.UsageError(str(error)) from None
    config.addinivalue_line("markers", "harness: one case of a spec or a case file, on one device")
    config.option.continue_on_collection_errors = True  # good specs beside a bad one still run
    collection = Collection(settings)
    config.pluginmanager.register(collection, "harness-collection")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Verdicts(settings, collection), "harness-verdicts")
