"""Builds the runners into the wheel, beside the bundled suite and `devices.yaml`."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RunnerHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        runpy.run_path(str(root / "harness/backends/runner/build.py"))["build_all"]()
        if version == "editable":  # it reads everything from the checkout
            return
        build_data["artifacts"].append("/harness/backends/runner/bin/*/npu-runner")
        for name in ("specs", "devices.yaml"):
            build_data["force_include"][str(root / name)] = f"harness/data/{name}"
