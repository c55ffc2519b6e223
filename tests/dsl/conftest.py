import textwrap

import pytest

from harness.dsl import load_spec
from harness.errors import InputError


@pytest.fixture
def load(tmp_path):
    """Loads a spec from its text or its bytes."""

    def load(text, name="t.mod.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return load_spec(path)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The message for a bad spec, after its path."""

    def refusal(text):
        with pytest.raises(InputError) as caught:
            load(text)
        path, message = str(tmp_path / "t.mod.py"), str(caught.value)
        assert message.startswith(path)
        return message.removeprefix(path)

    return refusal
