"""A command line in `devices.yaml`: its words, its program, and what tells one build of it from another."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from harness.devices.options import Options
from harness.errors import ConfigError, DeviceError

_PLACEHOLDER = re.compile(r"\{(model|inputs|outputs)\}")
# Any other file in a command may be a log or a state, which changes from case to case.
_CODE_SUFFIXES = (".py", ".sh", ".pl", ".rb", ".js", ".tcl", ".jar", ".so")


class CommandLine:
    def __init__(self, options: Options, key: str, example: str) -> None:
        """Raises `ConfigError`."""
        try:
            self.words = options.texts(key)
        except ConfigError as error:  # as for a bare {model}, which YAML reads as a mapping
            raise ConfigError(f"{error}; list its words, with any braces in quotes: {example}") from None
        if not self.words:
            raise options.error(key, f'{options.subject} needs a "{key}", such as {example}')
        self.folder, self._beside = options.resolve("."), options.resolve(self.words[0])
        if _PLACEHOLDER.search(self.words[0]):
            problem = f'"{key}" in {options.subject} runs with no shell, so it must be a list'
            raise options.error(key, f"{problem} whose first word is the program: {example}")

    @property
    def name(self) -> str:
        """Its script's, if it has an interpreter."""
        return self._code_files()[:2][-1].name

    def program(self) -> Path:
        """A bare name is looked for on PATH first. Raises `DeviceError`."""
        name, path = self.words[0], self._beside
        if "/" not in name and (found := shutil.which(name)):
            return Path(found).absolute()
        if not os.path.exists(path):  # noqa: PTH110 (Path's own raises for an overlong path)
            where = f"there is no {path}" if "/" in name else f"it is neither on PATH nor in {self.folder}"
            advice = "; there is no shell, so list the program and each argument apart" if " " in name else ""
            raise DeviceError(f'cannot find the program "{name}": {where}{advice}')
        if not (path.is_file() and os.access(path, os.X_OK)):
            raise DeviceError(f"{path} is not executable; chmod +x it, or put its interpreter before it")
        return path

    def arguments(self, paths: Mapping[str, Path]) -> list[str]:
        """Braces around anything but a key of `paths` stay as they are."""
        rest = (_PLACEHOLDER.sub(lambda m: str(paths.get(m[1], m[0])), word) for word in self.words[1:])
        return [str(self.program()), *rest]

    def fingerprint(self) -> str:
        """Of the program, and of the scripts and programs among its arguments."""
        digest = hashlib.sha256()
        for path in self._code_files():
            if os.access(path, os.R_OK):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:12]

    def _code_files(self) -> list[Path]:
        files = filter(os.path.isfile, (self.folder / word for word in self.words[1:]))
        code = (path for path in files if path.suffix in _CODE_SUFFIXES or os.access(path, os.X_OK))
        return [self.program(), *code]
