"""What the runner's host side needs from an engine: the library that the worker loads, such as NNAPI.

An engine has a C half, in the table of `src/worker.c`, and a Python half, which implements this.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.backends.base import Outcome
from harness.backends.runner.canaries import canaries
from harness.backends.runner.settings import Library
from harness.devices.transport.base import Transport
from harness.errors import DeviceError
from harness.ir import Job


class Site:
    """Where a runner runs, for as long as one connection lasts."""

    def __init__(self, transport: Transport, abi: str) -> None:
        self.abi = abi
        self.transport = transport
        self._installed: dict[Path | tuple[Path, ...], str] = {}

    def install(self, library: Library, role: str = "library") -> str:
        """Pushes the library if it is a file of this host, and returns what to give `dlopen` there."""
        if not isinstance(library, Path):
            return library
        if library not in self._installed:
            if not library.is_file():
                raise DeviceError(f"its {role}, {library}, does not exist")
            self._installed[library] = self.transport.install(library)
        return self._installed[library]

    def install_folder(self, files: Sequence[Path]) -> str:
        """For libraries that search a folder, or open one another by bare name. Empty if there is no file."""
        if files and tuple(files) not in self._installed:
            self._installed[tuple(files)] = self.transport.install_folder(files)
        return self._installed.get(tuple(files), "")


@dataclass(frozen=True)
class Driver:
    """Something that computes, and gets a column. `type` and `details` go into its `Identity`."""

    name: str
    type: str
    details: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Encoded:
    """A job's payload, and what makes an outcome of the payload of the worker's reply."""

    payload: bytes
    interpret: Callable[[bytes], Outcome]


class Loaded(ABC):
    """An engine's library, as one worker has loaded it."""

    #: The drivers that the entry means; the chosen one alone, once there is a choice. Never empty.
    drivers: Sequence[Driver]
    #: Whether opening waits for a driver that is restarting. If not, it may refuse everything for a while.
    awaits_restart = True

    @abstractmethod
    def encode(self, job: Job) -> Encoded | Outcome:
        """An outcome at once, if the job cannot be sent."""


class Engine(ABC):
    """The engine's own part of an entry. It never changes, and is shared by columns and lanes."""

    #: In the C table, and as the backend's name in results.
    name: str
    #: Whether a column's name always includes its driver's.
    names_drivers = False
    #: Whether a driver that runs no canary is unusable, because its refusals could hide its death.
    needs_canary = True

    @abstractmethod
    def open_arguments(self, site: Site, driver: str) -> bytes:
        """What OPEN holds after the engine's name. `driver` is empty while drivers are only being listed."""

    @abstractmethod
    def loaded(self, reply: bytes, driver: str) -> Loaded:
        """Reads the reply to OPEN. Raises `DeviceError`."""

    def library_folders(self, site: Site) -> Sequence[str]:
        """For `LD_LIBRARY_PATH`. They must exist when the runner starts, or Android's linker drops them."""
        return ()

    def canaries(self) -> Iterable[Job]:
        """Jobs with one operation and one output, of which a live driver should compute at least one."""
        return canaries()
