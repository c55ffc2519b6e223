"""Where the harness keeps what it can fetch or compute again."""

import os
from pathlib import Path


def cache_home() -> Path:
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (configured if configured.is_absolute() else Path.home() / ".cache") / "npu-harness"
