"""What a backend is, and what it can say about a job."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Self

import msgspec

from harness.devices.config import DeviceEntry
from harness.ir import Array, Job
from harness.ir.modes import Mode
from harness.judge.status import Phase
from harness.results.records import Identity


class Ending(Enum):
    """How a job ended. A backend cannot tell whether that was right: it never sees the case."""

    COMPUTED = auto()  # the target ran the whole graph
    DECLINED = auto()  # a live target said that it does not take this graph
    ERROR = auto()  # the target or its runtime returned an error
    OVERFLOWED = auto()  # an output came out larger than its declared shape
    GAVE_UP = auto()  # the runtime reported a time-out of its own, such as a loop's
    INEXPRESSIBLE = auto()  # the graph never reached the target: our converter, or an old runtime, lacks it
    FALLBACK = auto()  # some of the graph ran on the CPU instead of the target
    CRASHED = auto()
    TIMED_OUT = auto()  # it missed our deadline
    LOST = auto()  # the infrastructure failed


class Outcome(msgspec.Struct, frozen=True):
    """`phase` says where a DECLINED or ERROR job stopped. `message` gives the reason for all but COMPUTED.

    FALLBACK has outputs too, if the job `allows_cpu` and the runtime ran it so.
    """

    ending: Ending
    message: str = ""
    phase: Phase = Phase.EXECUTE
    outputs: tuple[Array, ...] = ()
    unwritten: tuple[int, ...] = ()  # positions of outputs that the target provably never wrote, in any set
    unsteady: tuple[int, ...] = ()  # and of those that differed when the same inputs were computed again
    log: str = ""
    log_marker: str = ""  # for `Backend.log_of`
    computed_as: str = ""
    helper_operations: tuple[str, ...] = ()
    compile_seconds: float | None = None
    execute_seconds: float | None = None
    more_outputs: tuple[tuple[Array, ...], ...] = ()  # the outputs for each of the job's `more_inputs`

    @property
    def has_outputs(self) -> bool:
        return self.ending is Ending.COMPUTED or (self.ending is Ending.FALLBACK and bool(self.outputs))


@dataclass(frozen=True)
class Target:
    """A column of the matrix, and the backend, not yet open, that fills it.

    `peers` are other phones of the same kind, which share its work. `roaming` opens whichever of them all is
    free first. `remarks` are warnings from the search, such as of a phone that was left out.
    """

    column: str
    backend: "Backend"
    peers: tuple["Backend", ...] = ()
    roaming: "Backend | None" = None
    remarks: tuple[str, ...] = ()
    model: str = ""  # of its phones, if that is known before one is opened


def _warn(message: str) -> None:
    print(message, file=sys.stderr)


def _nothing() -> None:
    pass


class Backend(ABC):
    """Runs jobs on one target: `open`, then `run` any number of times, then `close`.

    The constructor only reads its entry. The engine copies the unopened backend once for each lane, so
    it must be picklable until it is opened.
    """

    #: What the engine asks of a backend without calling it, and so of its stand-in for a worker process too.
    CAPABILITIES = ("deadlines", "simulated", "on_host", "modes", "takes_input_sets", "model_formats")

    #: Whether it loads code that could crash or hang. The engine then keeps it in a worker process.
    isolated = True
    #: Whether it computes on this host. If so, `-j` copies may run at once; if not, one does.
    on_host = True
    #: Whether it runs `Job.more_inputs` itself. If not, it gets a job for each set.
    takes_input_sets = False
    #: The older way to say that `model_formats` is "tflite" alone.
    takes_tflite_files = False
    #: Whether it looks at the weights in a job's graphs when it runs the job's own file.
    needs_weights_beside_file = True
    #: The modes that its jobs may have. Coupling only changes the graph, so it needs nothing of a backend.
    modes = frozenset({Mode.SYNC, Mode.QUANTIZATION_COUPLING})
    #: Whether `targets` and `open` may wait for a phone that is in use, or that needs a rest.
    patient = True
    #: Tells the user of a wait or a reboot. A run replaces it, to keep these in its folder.
    announce: Callable[[str], None] = staticmethod(_warn)

    def __init__(self, entry: DeviceEntry) -> None:
        """Raises `ConfigError` for a wrong entry."""
        self.deadlines = entry.deadlines
        self.simulated = entry.simulated
        #: `run` may call this once it has compiled, so that a hang costs the execute deadline alone.
        self.start_executing: Callable[[], None] = _nothing

    @cached_property
    def model_formats(self) -> frozenset[str]:
        """The formats of `Job.file` that it runs. Only with such a file does it get a foreign operation."""
        return frozenset({"tflite"} if self.takes_tflite_files else ())

    def targets(self, name: str) -> list[Target]:
        """The columns that this entry gives. Raises `DeviceError` if there are none."""
        return [Target(name, self)]

    def control(self) -> "Backend | None":
        """An unopened backend for the same converted model. What that gets wrong is not blamed on this."""
        return None

    @abstractmethod
    def open(self) -> Identity:
        """Gets ready to run, and says what the target is. Raises `DeviceError` if it cannot be used."""

    @abstractmethod
    def run(self, job: Job) -> Outcome: ...

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """One outcome for each job, in order. A backend overrides this to keep several in flight."""
        return map(self.run, jobs)

    def rest(self) -> None:  # noqa: B027
        """Waits until the target is fit for more work. A lane calls it while it holds no task."""

    @property
    def gone(self) -> str:
        """Why the target is out of use for good, if it is. What it calls LOST then goes to its peers."""
        return ""

    @property
    def wanted_elsewhere(self) -> bool:
        """Whether another process waits for the phone that this holds. Closing hands it over."""
        return False

    def log_of(self, outcome: Outcome) -> str:
        """The log to keep with a failure. It is asked for failures alone, so it may take a moment."""
        return outcome.log

    def close(self) -> None:  # noqa: B027 (most backends hold nothing)
        """Releases all that `open` took. It may be called twice, and from another thread at any time."""

    def __enter__(self) -> Self:
        try:
            self.identity = self.open()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
