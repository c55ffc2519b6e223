"""The reference beside TFLite's BUILTIN_REF kernels, on the whole of a quantised MobileNetV2."""

import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.mobilenet_graph import mobilenet_v2
from benchmarks.rows import Measured, Row, Settings, Skipped, at_least
from harness.backends.reference import ReferenceBackend
from harness.backends.tflite.packages import find_package, module_of
from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.errors import DeviceError
from harness.formats.tflite import lower, serialize
from harness.ir import Array, Case
from harness.ir.signature import I8, U8

_NAME = "`reference` on MobileNetV2"
_FORMS = {"uint8": U8, "int8 per channel": I8}
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_TURNS_PER_REPEAT = 3


def measure(settings: Settings) -> Iterator[Row]:
    try:
        package = find_package()
    except DeviceError as error:
        yield Skipped(_NAME, str(error))
        return
    # BLAS counts its threads when NumPy is imported, so the timing needs a process of its own.
    command = [sys.executable, "-m", __name__, package, str(settings.repeats * _TURNS_PER_REPEAT)]
    root, environment = Path(__file__).parents[1], os.environ | _ONE_THREAD
    child = subprocess.run(command, cwd=root, env=environment, stdout=subprocess.PIPE, check=True)
    for form, (ours, peer, steps) in json.loads(child.stdout).items():
        agreement = f"outputs within {steps} step" if steps else "equal outputs"
        beside = f"BUILTIN_REF kernels of {package}"
        yield Measured(f"{_NAME}, {form}", 1 / ours, 1 / peer, "images/s", beside, at_least(2.5), agreement)


def side_by_side(case: Case, package: str, turns: int) -> tuple[float, float, int]:
    """Our least CPU seconds, TFLite's, and the most steps by which the outputs differ."""
    sides = _on_reference(case), _on_tflite(case, package)
    ours, theirs = (side().astype(int) for side in sides)
    steps = int(np.abs(ours - theirs).max())
    if steps > 1:
        raise RuntimeError(f"the outputs are up to {steps} steps apart, so the timings would mean nothing")
    seconds = np.min([[_seconds(side) for side in sides] for _ in range(turns)], axis=0)
    return float(seconds[0]), float(seconds[1]), steps


def _seconds(work: Callable[[], Array]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _on_reference(case: Case) -> Callable[[], Array]:
    """A whole job each time: it checks the graph, decodes the operations and widens the weights anew."""
    entry = DeviceEntry("reference", Options.parse("backend: reference", Path("devices.yaml")))
    backend, job = ReferenceBackend(entry), case.job()
    return lambda: backend.run(job).outputs[0]


def _on_tflite(case: Case, package: str) -> Callable[[], Array]:
    """Only the execution: the model is converted, loaded and prepared beforehand."""
    module = importlib.import_module(f"{module_of(package)}.interpreter")
    lowered = lower(case.graphs)
    main = lowered.model.subgraphs[0]
    interpreter = module.Interpreter(
        model_content=serialize(lowered.model),
        num_threads=1,
        experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()

    def run() -> Array:
        interpreter.set_tensor(main.inputs[0], lowered.inputs[0])
        interpreter.invoke()
        return np.asarray(interpreter.get_tensor(main.outputs[0]))

    return run


def _main(package: str, turns: str) -> None:
    figures = {form: side_by_side(mobilenet_v2(kind), package, int(turns)) for form, kind in _FORMS.items()}
    print(json.dumps(figures))


if __name__ == "__main__":
    _main(*sys.argv[1:])
