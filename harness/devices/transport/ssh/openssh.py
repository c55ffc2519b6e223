"""The `ssh` on PATH: what it is told, and what its failures mean."""

import functools
import re
import subprocess
from pathlib import Path

from harness.devices.stream import LinkError
from harness.devices.transport.ssh.hosts import Host

# These outrank the user's configuration, which is written for logging in. None concerns host keys.
_SETTINGS = (
    "BatchMode=yes",
    "ControlMaster=yes",
    "ControlPersist=no",
    "RequestTTY=no",
    "PermitLocalCommand=no",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "Tunnel=no",
    "LogLevel=ERROR",
)
_SETTINGS_SINCE = {
    (7, 6): ("RemoteCommand=none",),
    (8, 7): ("SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"),
}
# A jump host's ssh is given none of the settings. With this, and with no terminal, it cannot ask either.
ENVIRONMENT = {"SSH_ASKPASS": "false"}

_KEY_CHANGED = "REMOTE HOST IDENTIFICATION HAS CHANGED"
# What ssh prints, and the way out. `{ssh}` and `{copy_id}` are commands for the host.
_ADVICE = {
    "Host key verification failed": "its host key, or its jump host's, is not known. "
    "Run `{ssh}` once, and check the fingerprint that it shows",
    "Permission denied (|Too many authentication failures": "it refused your keys, and the harness never "
    "asks for a password or a passphrase. "
    "Check the user's name, and run `{copy_id}`, or `ssh-add` for a locked key",
    "Could not resolve hostname": "the name is unknown. "
    "Check its spelling, or give it a HostName in ~/.ssh/config",
    "Connection refused": "nothing listens there. Check the port, and that its SSH server runs",
    "No route to host|Network is unreachable|timed out": "it cannot be reached. "
    "Check that it is on, and its address",
    "Session open refused": "it allows no more sessions on one connection. "
    "Raise MaxSessions in its sshd_config",
    "Unable to negotiate": "its SSH server is too old for your ssh's defaults. "
    "Update it, or allow what it offers in ~/.ssh/config",
}


class KeyChanged(LinkError):
    """The host answers with another key than the one that is known for it."""


@functools.cache
def version() -> str:
    """What `ssh -V` says. Raises `LinkError` if there is no ssh."""
    try:
        done = subprocess.run(["ssh", "-V"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise LinkError(
            f"cannot run ssh: {error.strerror}. Install OpenSSH's client, and put it on PATH"
        ) from None
    if not (said := re.search(r"OpenSSH[^,\n]*", done.stderr.decode(errors="replace"))):
        raise LinkError("the ssh on PATH is not OpenSSH's. Put that one first")
    return said[0]


def master_command(host: Host, control: Path) -> list[str]:
    """Connects, and starts `sh`. That one word is all that the login shell sees, so it can be any shell."""
    release = tuple(map(int, re.findall(r"\d+", version())[:2]))
    settings = list(_SETTINGS)
    settings += (each for since, newer in _SETTINGS_SINCE.items() if release >= since for each in newer)
    return ["ssh", *(f"-o{setting}" for setting in settings), "-S", str(control), *host.arguments, "sh"]


def session_command(control: Path) -> list[str]:
    """Starts `sh` through the master. Without `false`, ssh would connect by itself if the master is gone."""
    return ["ssh", "-F", "/dev/null", "-oProxyCommand=false", "-T", "-S", str(control), "board", "sh"]


def failure(host: Host, stderr: str) -> LinkError:
    """Why there is no session, given what ssh printed."""
    if _KEY_CHANGED in stderr:
        removal = re.search(r"ssh-keygen -f .*", stderr)
        known = re.search(r"Offending .* key in (.*)", stderr)
        step = (
            f"run `{removal[0].strip()}`"
            if removal
            else f"delete {known[1].strip() if known else 'the old one'}"
        )
        return KeyChanged(
            "its host key, or its jump host's, has changed. If you expect that, as after flashing it, "
            f"{step}, and then run `{host.typed()}` once"
        )
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    for symptoms, advice in _ADVICE.items():
        if said := [line for line in lines if any(words in line for words in symptoms.split("|"))]:
            steps = advice.format(ssh=host.typed(), copy_id=host.typed("ssh-copy-id"))
            return LinkError(f"{steps} (ssh says: {said[0]})")
    return LinkError(f"ssh failed: {'; '.join(lines[-3:]) or 'the connection closed'}. Try `{host.typed()}`")
