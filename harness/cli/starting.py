"""Gets a command's workers ready while the command imports what it needs itself."""

import contextlib
import gc
import importlib
import os
from collections.abc import Iterator, Sequence

from harness import limits
from harness.errors import ConfigError

_LOADING = ("harness.loading.loader", "harness.dsl")
_RUNNING = ("harness.engine.isolation", "harness.backends.reference")
# What each command's workers import, the most needed first.
_WORKERS_NEED = {
    "run": ("harness.loading.loader", "harness.engine.spool", *_RUNNING, "harness.dsl"),
    "list": _LOADING,
    "export": _LOADING,
    "reduce": _RUNNING + _LOADING,
    "fuzz": _RUNNING,
    "locate": _RUNNING,
}
_ONNX = "harness.formats.onnx.reader.network"  # which takes a second, and every worker would import it
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"
_M_MMAP_THRESHOLD = -3


@contextlib.contextmanager
def head_start(command: str, owns_process: bool, arguments: Sequence[str] = ()) -> Iterator[None]:
    """A program that calls `main` keeps its own collector and its own BLAS."""
    if command not in _WORKERS_NEED:
        yield
        return
    from harness.process.spawning import forking

    reads_onnx = any(word in each.lower() for each in arguments for word in (".onnx", "onnxruntime", "qnn"))
    with forking((_ONNX,) * reads_onnx + _WORKERS_NEED[command]):
        if owns_process:
            _tune()
            if reads_onnx:  # beside the fork server's import, or it would hold up every lane later
                importlib.import_module("ml_dtypes")
        yield
    if owns_process:
        gc.freeze()  # or Python's last collection would walk every module


@contextlib.contextmanager
def logging_to(file: str | None) -> Iterator[None]:
    if file is None:
        yield
        return
    import logging

    try:
        handler = logging.FileHandler(file, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise ConfigError(f"--log-file: cannot write to {file}: {error.strerror}") from None
    handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(name)s: %(message)s"))
    logging.raiseExceptions = False  # or a full disk would print a traceback for each line
    logger = logging.getLogger("harness")
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)
        with contextlib.suppress(OSError):
            handler.close()


def _tune() -> None:
    from harness.process.worker_main import COLLECT_AFTER

    gc.set_threshold(COLLECT_AFTER)
    if _BLAS_THREADS not in os.environ:  # its idle threads would spin on the workers' cores
        os.environ[_BLAS_THREADS] = "1"
        importlib.import_module("numpy")
        del os.environ[_BLAS_THREADS]
    _return_large_blocks()


def _return_large_blocks() -> None:
    """Left alone, glibc comes to keep blocks of up to 32 MiB in each thread's heap, and a long run swells."""
    import ctypes

    with contextlib.suppress(AttributeError):  # it is not glibc
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, limits.MIB)
