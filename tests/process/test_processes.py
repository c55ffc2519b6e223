import os
import signal
import sys

import pytest

from harness.process.spawning import forking
from harness.process.worker import Worker, WorkerFailure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")


def ask(expression, seconds=60):
    worker = Worker()
    try:
        (value,) = worker.stream(seconds, eval, f"[(lambda os: ({expression}))(__import__('os'))]")
    finally:
        worker.close()
    return value


def test_a_copy_is_as_a_new_python_would_be(tmp_path, monkeypatch):
    with forking([]):
        monkeypatch.chdir(tmp_path)
        assert ask("os.getppid()") != os.getpid()
        assert ask("os.getcwd(), os.getpgid(0) == os.getpid()") == (str(tmp_path), True)
        assert ask("hash('a')") == ask("hash('a')")
        monkeypatch.setenv("LATER", "set")
        assert ask("os.environ['LATER']") == "set"


def test_the_end_of_a_copy_is_told_and_costs_no_other():
    with forking([]):
        for expression, seconds, cause in [
            ("os.write(1, b'last') and os._exit(7)", 60, "exited with status 7"),
            ("os.write(2, b'last') and os.kill(os.getpid(), 15)", 60, "was killed by SIGTERM"),
            ("os.write(2, b'last') and __import__('time').sleep(60)", 0.5, "did not finish within 0.5 s"),
        ]:
            with pytest.raises(WorkerFailure, match=cause) as failure:
                ask(expression, seconds)
            assert failure.value.output == "last"
        assert ask("os.getppid()") != os.getpid()


def test_workers_still_start_once_the_server_is_gone():
    with forking([]):
        server = ask("os.getppid()")
        assert server != os.getpid()
        os.kill(server, signal.SIGKILL)
        assert ask("os.getppid()") == os.getpid()
