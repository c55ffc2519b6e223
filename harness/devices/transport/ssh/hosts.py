"""Which hosts an entry's `ssh` key names."""

import re
import shlex
from dataclasses import dataclass, field

from harness.devices.options import Options

_ADDRESS = re.compile(r"(?:ssh://)?(?:(?P<user>.+)@)?(?:\[(?P<v6>.+)\]|(?P<host>[^:]+))(?::(?P<port>[^:]*))?")
# OpenSSH before 9.6 hands both names to a shell, unquoted, where a ProxyCommand or `Match exec` uses them.
_HOST = re.compile(r"(?!-)[\w.:%+=/-]+")
_USER = re.compile(r"(?!-)[\w.@+=-]+(\\[\w.-]+)?")


@dataclass(frozen=True)
class Host:
    """What is not given here is left to `~/.ssh/config`."""

    name: str
    user: str = ""
    port: int = 0
    folder: str = field(default="", compare=False)  # for pushed files; by default the first that will do

    def __str__(self) -> str:
        name = f"[{self.name}]" if self.port and ":" in self.name else self.name
        login = f"{self.user}@{name}" if self.user else name
        return f"{login}:{self.port}" if self.port else login

    @property
    def arguments(self) -> list[str]:
        user, port = ["-l", self.user] if self.user else [], ["-p", str(self.port)] if self.port else []
        return [*user, *port, "--", self.name]

    def typed(self, program: str = "ssh") -> str:
        """The command as a user would type it."""
        port = ["-p", str(self.port)] if self.port else []
        return shlex.join([program, *port, f"{self.user}@{self.name}" if self.user else self.name])


def read_hosts(options: Options) -> list[Host]:
    options.allow("host", "user", "port", "folder")
    if not (addresses := options.texts("host")):
        raise options.error("host", f'{options.subject} needs a "host": a name that `ssh` knows, or a list')
    return [_host(options, address) for address in addresses]


def _host(options: Options, address: str) -> Host:
    if parts := _ADDRESS.fullmatch(address):
        user, name, port = parts["user"], parts["v6"] or parts["host"], parts["port"]
    else:  # IPv6, with no brackets
        (user, _, name), port = address.rpartition("@"), None
    if not _HOST.fullmatch(name):
        advice = "; write several as a list: [a, b]" if re.search(r"[\s,]", name) else ""
        problem = f'"{address}" in {options.subject} cannot name a host: give HOST, USER@HOST or HOST:PORT'
        raise options.error("host", problem + advice)
    if port is not None and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) <= 65535):
        raise options.error("host", f'"{port}" in the host "{address}" is not a port number')
    if (login := user or options.text("user")) and not _USER.fullmatch(login):
        raise options.error("host" if user else "user", f'"{login}" in {options.subject} cannot name a user')
    usual_port = options.integer("port", 22, 65535) if "port" in options else 0
    folder = options.text("folder")
    if re.search("[:;]", folder) or not folder.isprintable():
        problem = f'"folder" in {options.subject} goes into search paths, so it cannot hold ":" or ";"'
        raise options.error("folder", f"{problem}, or a control character")
    return Host(name, login, int(port) if port else usual_port, folder)
