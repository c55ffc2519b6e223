import pytest

from harness.backends import Ending
from harness.engine.isolation import IsolatedBackend
from harness.errors import DeviceError
from tests.support import mock_backend as mock
from tests.support.graphs import entry


def isolated(options=""):
    return IsolatedBackend(mock.MockBackend(entry(f"{{backend: mock, {options}}}")))


@pytest.mark.parametrize(
    ("action", "ending", "message", "log"),
    [
        (mock.ABORT, Ending.CRASHED, "was killed by SIGABRT", "last words"),
        (mock.EXIT, Ending.CRASHED, "exited with status 0", ""),
        (mock.RAISE, Ending.CRASHED, "raised KeyError: 'a bug'", "Traceback"),
        (mock.HANG, Ending.TIMED_OUT, "did not finish within 2 s", ""),
        (mock.HANG_EXECUTING, Ending.TIMED_OUT, "did not finish within 1 s", ""),
        (mock.PRINT, Ending.COMPUTED, "", "last words"),
    ],
)
def test_one_job_costs_one_job(action, ending, message, log):
    jobs = [mock.order(each).job() for each in (mock.ECHO, action, mock.ECHO)]
    with isolated("compile_timeout: 1, execute_timeout: 1") as backend:
        before, outcome, after = backend.run_many(jobs)
    assert [(each.ending, each.log) for each in (before, after)] == [(Ending.COMPUTED, "")] * 2
    assert outcome.ending is ending
    assert message in outcome.message
    assert log in outcome.log


def test_answers_that_nobody_waited_for_are_not_given_to_the_next_job():
    with isolated() as backend:
        abandoned = backend.run_many([mock.order(mock.ECHO).job()] * 3)
        next(abandoned)
        abandoned.close()
        assert backend.run(mock.order(mock.PRINT).job()).outputs[0].tolist() == [mock.PRINT]


@pytest.mark.parametrize(
    ("opening", "message"), [("refuse", "switched off"), ("abort", "SIGABRT while opening")]
)
def test_a_backend_that_cannot_open_is_a_device_error(opening, message):
    with pytest.raises(DeviceError, match=message), isolated(f"opening: {opening}"):
        pass
