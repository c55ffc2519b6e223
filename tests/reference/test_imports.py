import subprocess
import sys
from pathlib import Path

from harness.reference.ops import kernel_of

SCRIPT = """
import sys
from harness.backends.reference import ReferenceBackend
from harness.reference.ops import kernel_of
from tests.support.graphs import entry

ReferenceBackend(entry("backend: reference")).open()
print(kernel_of("MAX_POOL_2D")[1].__name__, "harness.faults" in sys.modules)
print(*sorted(name for name in sys.modules if name.startswith("harness.") and ".ops." in name))
print(kernel_of("HEATMAP_MAX_KEYPOINT")[0].name)
"""


def test_a_run_imports_only_the_families_that_it_needs():
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], cwd=Path(__file__).parents[2], text=True
    )
    assert printed.splitlines() == [
        "max_pool_2d False",
        "harness.ir.ops.control_flow harness.ir.ops.pooling harness.reference.ops.pooling",
        "HEATMAP_MAX_KEYPOINT",  # whose kernel is not in the family of its signature
    ]


def test_an_unknown_operation_has_no_kernel():
    assert kernel_of("TFLITE:WHERE") is None
