"""A run's results, read from disk as they are needed, so that memory stays flat."""

import itertools
import os
import weakref
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import overload

import msgspec

from harness.results.folder import RunFolder
from harness.results.records import Result

_DECODER = msgspec.json.Decoder(Result)


class _ResultsFile:
    """Keeps the file that was scanned open. It may be replaced, but it only ever grows."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)

    def read(self, offset: int, length: int) -> Result:
        return _DECODER.decode(os.pread(self._descriptor, length, offset))


class OrderedResults(Sequence[Result]):
    """In the order of their keys, as they stood when this was made.

    Those for which `keep` gives a result stay in memory, as that object.
    """

    def __init__(self, folder: RunFolder, keep: Callable[[Result], Result | None]) -> None:
        """Raises `InputError`."""
        self._spans: dict[str, array[int]] = defaultdict(lambda: array("Q"))  # offset, length, offset...
        self._kept: dict[int, Result] = {}
        self._length: int | None = None
        with folder.open_results() as file:
            for offset, length, result in folder.scan_results(file):
                self._spans[result.spec].extend((offset, length))
                if kept := keep(result):
                    self._kept[offset] = kept
            self._file = _ResultsFile(file.fileno())

    def __iter__(self) -> Iterator[Result]:
        count = 0
        for spec in sorted(self._spans):
            spans = self._spans[spec]
            latest = {result.key: result for result in map(self._read, spans[::2], spans[1::2])}
            yield from map(latest.__getitem__, sorted(latest))
            count += len(latest)
        self._length = count

    def __len__(self) -> int:
        return sum(1 for _ in self) if self._length is None else self._length

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        if isinstance(index, slice):
            return list(self)[index]
        return next(itertools.islice(self, range(len(self))[index], None))

    def _read(self, offset: int, length: int) -> Result:
        return self._kept.get(offset) or self._file.read(offset, length)


class StoredResults(Sequence[Result]):
    """What `RunFolder.read_results` gives, but any one is read when it is asked for."""

    def __init__(self, folder: RunFolder) -> None:
        """Raises `InputError`."""
        with folder.open_results() as file:
            latest = {"\0".join(r.key): (offset, length) for offset, length, r in folder.scan_results(file)}
            self._file = _ResultsFile(file.fileno())
        self._spans = array("Q", itertools.chain.from_iterable(latest.values()))

    def __len__(self) -> int:
        return len(self._spans) // 2

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self._file.read(self._spans[2 * index], self._spans[2 * index + 1])
