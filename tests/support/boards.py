"""For tests that run inside the lab, and change its boards or its `ssh`."""

import os
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

from harness.backends.runner.settings import Settings
from tests.support.graphs import entry

NO_DRIVERS = ("--phones", "0", "--devices", "none")


def lab_path(name):
    return Path(os.environ["LAB_DIR"], name)


def board_file(number, name):
    return lab_path(f"board{number}/root/{name}")


def ssh(host, script):
    done = subprocess.run(["ssh", host, script], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.stdout


def labctl(*words):
    subprocess.run(["labctl", *words], check=True)


def prefer(settings):
    """Puts lines at the top of the lab's ssh configuration, where they outrank the rest."""
    config = lab_path("ssh/config")
    config.write_text(f"{settings}\n{config.read_text()}")


def log_in_with(number, script):
    """Makes a script the board's login shell."""
    board_file(number, "opt/login").write_text(f"#!/bin/sh\n{script}\n")
    board_file(number, "opt/login").chmod(0o755)
    accounts = board_file(number, "etc/passwd")
    accounts.write_text(accounts.read_text().replace("/bin/sh", "/opt/login"))


def logins(number):
    return lab_path(f"board{number}/state/sshd.log").read_text().count("Accepted publickey")


def finder(section, keys=""):
    return Settings.read(entry(f"{{backend: nnapi, ssh: {section}, {keys}}}")).finder


def connected(section, keys=""):
    found = finder(section, keys)
    return closing(found.connect(found.discover().devices[0]))


def running(*names):
    """The ids of the live processes of these names, in the lab and on its boards."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(") ")
            if name in names and not rest.startswith("Z"):
                found.append(int(stat.parent.name))
    return found


def eventually(condition):
    deadline = time.monotonic() + 60  # only a guard against a hang
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
