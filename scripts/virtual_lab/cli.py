"""The part outside the lab: gets what is needed, makes the namespaces, and passes signals on."""

import os
import pickle
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from . import build, options, packages
from .adb import bundled_adb
from .cache import attempt, cache_root
from .common import LAB_FAILED, LabError, exit_code, program, say
from .seccomp import vsock_filter
from .supervisor import PASSED_ON, Plan

_NAMESPACES = ("--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc")


def main(arguments: Sequence[str]) -> int:
    try:
        machines, command = options.parse(arguments)
        confinement, adb = vsock_filter(), bundled_adb()
        bwrap = packages.bubblewrap()
        _check_rights(bwrap)
        systems = {machine.api: build.system(machine.api) for machine in machines}
        if any(isinstance(machine, options.Board) for machine in machines):
            packages.board_tools()  # while there is a network
        # Each lab mounts memory of its own here, so nothing is left behind however it ends.
        folder = cache_root() / "run"
        folder.mkdir(exist_ok=True)
        return _run(
            Plan(machines, command, _original_environment(), folder, systems, bwrap, adb), confinement
        )
    except LabError as error:
        say(error)
    except OSError as error:
        say(f"{error}; the lab keeps its files in {cache_root()}, which XDG_CACHE_HOME moves")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return LAB_FAILED


def _check_rights(bwrap: Sequence[str]) -> None:
    trial = attempt(*bwrap, *_NAMESPACES, *bwrap, *_NAMESPACES, "/bin/true")
    if trial.returncode:
        raise LabError(
            f"it lacks the right to make namespaces ({trial.stderr.strip()}).\n"
            "Run it as root, or allow user namespaces with sysctl:\n"
            "  Debian: kernel.unprivileged_userns_clone=1\n"
            "  Ubuntu: kernel.apparmor_restrict_unprivileged_userns=0\n"
            "A container needs --privileged."
        )


def _original_environment() -> dict[str, str]:
    """The environment before Python's start-up, which can add a locale to it."""
    entries = (
        os.fsdecode(entry).partition("=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0")
    )
    return {name: value for name, _, value in entries if name}


def _run(plan: Plan, confinement: bytes) -> int:
    # The terminal signals the whole process group. bwrap inherits this mask, so it outlives the command.
    awaited = {*PASSED_ON, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    receiving, sending = os.pipe()
    os.set_inheritable(receiving, True)
    command = [
        *(*plan.bwrap, *_NAMESPACES, "--as-pid-1", "--die-with-parent", "--tmpfs", str(plan.folder)),
        *("--seccomp", str(_file_of(confinement))),
        *(*program("supervisor"), str(_file_of(pickle.dumps(plan))), str(receiving)),
    ]
    sandbox = os.posix_spawn(command[0], command, os.environ)
    while True:
        if (received := signal.sigwait(awaited)) != signal.SIGCHLD:
            with suppress(BrokenPipeError):
                os.write(sending, bytes([received]))
        elif (ended := os.waitpid(sandbox, os.WNOHANG))[0]:
            return exit_code(ended[1])


def _file_of(content: bytes) -> int:
    """A descriptor from which a child can read this."""
    with tempfile.TemporaryFile() as file:  # some builds of Python lack `os.memfd_create`
        descriptor = os.dup(file.fileno())
    os.set_inheritable(descriptor, True)
    os.pwrite(descriptor, content, 0)
    return descriptor
