"""What the runner's host side needs from an engine: the library that the worker loads, such as NNAPI.

An engine has a C half, in the table of `src/worker.c`, and a Python half, which implements this.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from harness.backends.base import Outcome
from harness.backends.runner import libraries
from harness.backends.runner.canaries import canaries
from harness.backends.runner.settings import Library
from harness.devices.transport.base import Transport
from harness.ir import Job


class Site:
    """Where a runner runs, for as long as one connection lasts. `files` share one folder there."""

    def __init__(self, transport: Transport, abi: str, files: Sequence[Path] = ()) -> None:
        self.abi = abi
        self.transport = transport
        self._files = files
        self._folder = ""
        self._installed: dict[Path, str] = {}

    @classmethod
    def of(cls, engine: "Engine", given: Sequence[Path], transport: Transport, abi: str) -> Self:
        """`given` are the entry's `libraries`. It pushes nothing yet. Raises `DeviceError`."""
        files = [*engine.companions(abi), *libraries.files_of(given, abi)]
        if given:  # `install` reports one that is missing, and knows what to call it
            files += [file for file in engine.loads(abi) if isinstance(file, Path) and file.is_file()]
        return cls(transport, abi, files)

    @property
    def folder(self) -> str:
        """Pushes the files, and returns their folder. Empty if there are none."""
        if self._files and not self._folder:
            self._folder = self.transport.install_folder(libraries.one_of_each_name(self._files))
        return self._folder

    def install(self, library: Library, role: str = "library") -> str:
        """Pushes the library if it is a file of this host, and returns what to give `dlopen` there."""
        if not isinstance(library, Path):
            return library
        if library not in self._installed:
            libraries.check(library, self.abi, role)
            shares_folder = library in self._files
            path = f"{self.folder}/{library.name}" if shares_folder else self.transport.install(library)
            self._installed[library] = path
        return self._installed[library]


@dataclass(frozen=True)
class Driver:
    """Something that computes, and gets a column. All of this goes into its `Identity`."""

    name: str
    type: str
    details: dict[str, str] = field(default_factory=dict)
    is_emulator: bool = False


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
    #: A sentence on what such a driver probably lacks.
    if_no_canary = ""

    @abstractmethod
    def open_arguments(self, site: Site, driver: str) -> bytes:
        """What OPEN holds after the engine's name. `driver` is empty while drivers are only being listed."""

    @abstractmethod
    def loaded(self, reply: bytes, driver: str) -> Loaded:
        """Reads the reply to OPEN. Raises `DeviceError`."""

    def loads(self, abi: str) -> Sequence[Library]:
        """What it gives to `Site.install`. If the entry has `libraries`, these join them in `Site.folder`."""
        return ()

    def companions(self, abi: str) -> Sequence[Path]:
        """Files that go in `Site.folder` whatever the entry's `libraries`. Raises `DeviceError`."""
        return ()

    def canaries(self) -> Iterable[Job]:
        """Jobs with one operation and one output, of which a live driver should compute at least one."""
        return canaries()
