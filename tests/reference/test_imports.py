import subprocess
import sys
from pathlib import Path

SCRIPT = """
import sys
from harness.backends.reference import ReferenceBackend
from harness.ir.signature import F32
from tests.support.graphs import entry, result, single, tensor

backend = ReferenceBackend(entry("backend: reference"))
backend.open()
print(backend.run(single("NEG", [tensor(F32, [2])], result(F32)).job()).outputs[0])
print(*(name in sys.modules for name in ("harness.faults", "ml_dtypes")))
"""


def test_a_plain_run_imports_neither_the_faults_nor_the_narrow_types():
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], cwd=Path(__file__).parents[2], text=True
    )
    assert printed.splitlines() == ["[-2.]", "False False"]
