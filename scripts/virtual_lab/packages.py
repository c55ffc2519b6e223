"""Debian packages, downloaded and unpacked without changing the system."""

import platform
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .cache import attempt, cached, run
from .common import LabError, say

_TOOLS = ("adbd", "bubblewrap", "mksh", "toybox")
_BOARD_TOOLS = ("busybox", "openssh-client", "openssh-server")
_COMPILER = ("gcc", "libc6-dev")
_MERGED_INTO_USR = ("bin", "sbin", "lib", "lib64")


def tools() -> Path:
    """A tree with the programs that phones need, and those of their libraries that this machine lacks."""
    return cached("tools", [Path(__file__)], lambda tree: _unpack(_TOOLS, tree, whole_system=False))


def board_tools() -> Path:
    """The same for boards."""
    return cached(
        "board-tools", [Path(__file__)], lambda tree: _unpack(_BOARD_TOOLS, tree, whole_system=False)
    )


def compiler() -> Path:
    """A tree that has gcc and all that it needs, to be used as a root folder."""
    return cached("gcc", [Path(__file__)], lambda tree: _unpack(_COMPILER, tree, whole_system=True))


def library_folders(tree: Path) -> list[Path]:
    return [*tree.glob("usr/lib/*-linux-gnu/android"), *tree.glob("usr/lib/*-linux-gnu")]


def bubblewrap() -> list[str]:
    """The command for bwrap. Its libraries are named to the loader, so that its children inherit nothing."""
    tree = tools()
    binary = str(tree / "usr/bin/bwrap")
    if not any(tree.glob("usr/lib/*/libcap.so*")):
        return [binary]
    loader = next(Path("/").glob("lib*/ld-linux-*64.so.?"))
    return [str(loader), "--library-path", ":".join(map(str, library_folders(tree))), binary]


def _unpack(names: Sequence[str], tree: Path, whole_system: bool) -> None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise LabError(
            f"it takes {', '.join(names)} from apt, which this machine lacks; use Debian 12 or later"
        )
    say(f"downloading {', '.join(names)} into {tree.parent}, once")
    state = tree / "apt"
    codename = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    apt = _private_apt(state, codename, whole_system)
    # A source that fails may not be one that is needed.
    complaints = attempt(*apt, "update").stderr
    install = ("install", "--simulate", "--no-install-recommends", *names)
    if (plan := attempt(*apt, *install)).returncode:
        apt += ["--target-release", f"{codename}-backports"]
        plan = attempt(*apt, *install)
    if plan.returncode:
        raise LabError(f"apt cannot find {', '.join(names)}:\n{(complaints + plan.stderr).strip()}")
    missing = dict(re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan.stdout, re.MULTILINE))
    wanted = [f"{name}={version}" for name, version in missing.items()] + [*set(names) - set(missing)]
    run("download packages", *apt, "download", *wanted, cwd=state)
    for archive in state.glob("*.deb"):
        run(f"unpack {archive.name}", "dpkg-deb", "--extract", archive, tree)
    shutil.rmtree(state)
    _merge_usr(tree)


def _private_apt(state: Path, codename: str, whole_system: bool) -> list[str]:
    """An apt-get that has this machine's mirror, keys and proxy, but lists of its own and no hooks."""
    for folder in ("lists/partial", "archives/partial", "none"):
        (state / folder).mkdir(parents=True)
    (state / "sources.list").write_text(_sources(codename))
    (state / "status").touch()
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (state / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    settings = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "none",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state,
        "Dir::Cache::pkgcache": "packages.bin",
        "Dir::Log": state,
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
        "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
        **({"Dir::State::status": state / "status"} if whole_system else {}),
    }
    options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
    return ["apt-get", "-c", str(state / "apt.conf"), *options]


def _sources(codename: str) -> str:
    """The distribution's own sources as this machine has them, and its backports from the same mirror."""
    listing = ("indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)")
    keyring = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
    is_debian = platform.freedesktop_os_release().get("ID") == "debian"
    deb = f"deb [signed-by={keyring}]" if is_debian and keyring.exists() else "deb"
    lines = set()
    for target in run("read apt's sources", "apt-get", *listing).splitlines():
        mirror, suite, component = (*target.split(), "", "")[:3]
        release, _, pocket = suite.partition("-")
        is_ours = release in (codename, "stable", "oldstable") and pocket in ("", "updates", "security")
        if is_ours and component in ("main", "universe"):
            lines.add(f"{deb} {mirror} {suite} {component}\n")
            if not pocket:
                lines.add(f"{deb} {mirror} {codename}-backports {component}\n")
    if not lines:
        raise LabError(f"apt's sources name no mirror of {codename or 'this system'}; add one under /etc/apt")
    return "".join(sorted(lines))


def _merge_usr(tree: Path) -> None:
    """Gives every release the same layout."""
    for name in _MERGED_INTO_USR:
        (tree / "usr" / name).mkdir(exist_ok=True)
        if (tree / name).is_dir():
            run("arrange the packages", "cp", "-alf", f"{tree / name}/.", tree / "usr" / name)
            shutil.rmtree(tree / name)
        (tree / name).symlink_to(f"usr/{name}")
