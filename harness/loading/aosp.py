"""Brings AOSP's specs into the user's cache, in a folder for each commit that is whole or absent."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.errors import ConfigError, HarnessError, InputError, describe_death
from harness.loading.cache import Say, cache_of, staging
from harness.loading.sources import find_sources

# The commit is the mirror's own, so AOSP's server does not have it.
DEFAULT_URL = "https://github.com/LineageOS/android_packages_modules_NeuralNetworks"
PINNED_COMMIT = "99d8a8b1e6d508cae01fa74b54b938ad6c4c9097"

_SPECS = "runtime/test/specs"
_SETTINGS = (
    "core.autocrlf=false",
    "core.eol=lf",
    "core.symlinks=false",  # a link could lead a run out of the cache
    "core.sparseCheckout=true",
    "core.sparseCheckoutCone=false",
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
)
# A git hook that calls the harness has these set, and they would turn git to the caller's repository.
_REPOSITORY_VARIABLES = re.compile(r"GIT_(\w+_)?(DIR|DIRECTORY|DIRECTORIES|WORK_TREE|(INDEX|SHALLOW)_FILE)")
_ABSENT = ("not our ref", "couldn't find remote ref")
_UNADVERTISED = "unadvertised object"


@dataclass(frozen=True)
class Specs:
    folder: Path
    commit: str
    is_new: bool

    @property
    def count(self) -> int:
        return len(find_sources([self.folder])[0])


class _GitFailed(Exception):
    """Its message is what git said."""


def download(url: str | None, revision: str | None, say: Say) -> Specs:
    """With no `revision`, a `url` that lacks the pinned commit gives its HEAD. Raises `HarnessError`."""
    address, wanted = _address(DEFAULT_URL if url is None else url), _revision(revision)
    try:
        with cache_of("aosp") as home:
            if held := _held(home, wanted):
                return held
            with staging(home, say) as partial:
                if held := _held(home, wanted):  # another run brought it while this one waited
                    return held
                say(f"Fetching {wanted} from {_shown(address)}")
                repository = _Repository(partial, address)
                commit = repository.fetch(wanted)
                if not commit and url is not None and revision is None:
                    say(
                        "This repository lacks the pinned commit, "
                        "so you get its HEAD, whose specs may differ."
                    )
                    commit = repository.fetch(wanted := "HEAD")
                if not commit:
                    advice = "give --commit a full 40-digit id, a branch or a tag that it has"
                    raise InputError(f'{_shown(address)} has no "{wanted}"; {advice}')
                if held := _held(home, commit):
                    return held
                specs = repository.check_out(commit)
                shutil.rmtree(home / commit, ignore_errors=True)  # if it is there, its specs were deleted
                return Specs(specs.rename(home / commit), commit, is_new=True)
    except _GitFailed as error:
        advice = "Nothing was kept. Try again, or name another copy with --from."
        raise HarnessError(_shown(f"cannot download from {address}:\n{error}\n{advice}")) from None


def _address(url: str) -> str:
    if url and os.path.lexists(url):
        return str(Path(url).absolute())
    if url.startswith("-") or ":" not in url:
        raise ConfigError(f'--from: "{url}" is neither a git URL nor a folder that exists')
    return url


def _revision(text: str | None) -> str:
    if text is None:
        return PINNED_COMMIT
    if not re.fullmatch(r"\w[\w./+@-]*", text):
        raise ConfigError(f'--commit: "{text}" is not a commit id, a branch or a tag')
    return text.lower() if _is_id(text.lower()) else text


def _is_id(revision: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", revision))


def _shown(text: str) -> str:
    """Without the credentials that a URL may hold."""
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


def _held(home: Path, revision: str) -> Specs | None:
    specs = Specs(home / revision, revision, is_new=False)
    return specs if _is_id(revision) and specs.count else None


class _Repository:
    """A shallow, partial and sparse clone: one commit's trees, and only the specs' contents."""

    def __init__(self, folder: Path, address: str) -> None:
        self._folder = folder
        self._git("init", "--template=")
        self._git("remote", "add", "--", "origin", address)
        (folder / ".git/info").mkdir(exist_ok=True)
        (folder / ".git/info/sparse-checkout").write_text(f"/{_SPECS}/\n")

    def fetch(self, revision: str) -> str | None:
        """The commit's id, or None if the other repository lacks it."""
        fetch = "fetch", "--quiet", "--no-tags", "--filter=blob:none", "origin"
        try:
            self._git(*fetch, "--depth=1", revision)
        except _GitFailed as error:
            if any(words in str(error) for words in _ABSENT):
                return None
            if _UNADVERTISED not in str(error):
                raise
            self._git(*fetch)  # an old server gives a commit only as part of a branch's history
            return revision if revision in self._git("rev-list", "--all").split() else None
        commit = self._git("rev-parse", "--verify", "FETCH_HEAD^{commit}").strip()
        if _is_id(revision) and commit != revision:
            raise _GitFailed(f"it gave commit {commit} for {revision}")
        return commit

    def check_out(self, commit: str) -> Path:
        self._git("checkout", "--quiet", "--detach", commit)
        # A checkout that could not get a file may still exit with 0.
        if wrong := self._git("diff", "--name-only", commit, "--", _SPECS).splitlines():
            raise _GitFailed(f"{wrong[0]} did not arrive as commit {commit} has it")
        specs = self._folder / _SPECS
        if not find_sources([specs])[0]:
            raise InputError(
                f"commit {commit} has no specs in {_SPECS}; give --from a copy of NeuralNetworks"
            )
        return specs

    def _git(self, *arguments: str) -> str:
        inherited = {
            name: text for name, text in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(name)
        }
        try:
            done = subprocess.run(
                ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
                cwd=self._folder,
                env={"GIT_TERMINAL_PROMPT": str(int(os.isatty(0))), **inherited, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise HarnessError(f"cannot run git: {error.strerror}; install git, and put it on PATH") from None
        if done.returncode:
            raise _GitFailed(done.stderr.strip() or f"git {describe_death(done.returncode)}")
        return done.stdout
