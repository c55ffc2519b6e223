"""The statuses that a result can have, and the stages at which a case can be refused."""

from enum import StrEnum


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNSUPPORTED = "unsupported"
    FALLBACK = "fallback"
    ERROR = "error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    FLAKY = "flaky"
    SKIP = "skip"
    LOST = "lost"

    @property
    def is_failure(self) -> bool:
        """Whether this is a conformance failure, which makes a run exit with 1."""
        return self in (Status.FAIL, Status.ERROR, Status.CRASH, Status.TIMEOUT)


class Phase(StrEnum):
    BUILD = "build"
    SUPPORT = "support"
    COMPILE = "compile"
    EXECUTE = "execute"


class Severity(StrEnum):
    """How far off wrong values are, the worse first."""

    WRONG = "wrong"
    IMPRECISE = "imprecise"  # within what CTS allows on random data
