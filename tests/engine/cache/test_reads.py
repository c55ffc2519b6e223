"""Each spec here gets a number in its own way, and the number must never be stale."""

import compileall
import os
from types import SimpleNamespace

import pytest

from harness.engine.cache.store import Cache
from harness.engine.loading import Loader
from harness.engine.sources import Source
from tests.support.cached import numbers, spec_with

BESIDE = "import sys; sys.path.insert(0, str(here))\n"
BY_LOCATION = """
import importlib.util
found = importlib.util.spec_from_file_location("helper", here / "helper.py")
helper = importlib.util.module_from_spec(found)
found.loader.exec_module(helper)
n = helper.n
"""
# The spec's code, the files with which it gives 1, and the changes after which it gives 2. None removes.
READERS = {
    "file": ("n = int(open(here / 'n').read())", {"n": "1"}, {"n": "2"}),
    "descriptor": (
        "import os; n = int(os.read(os.open(here / 'n', os.O_RDONLY), 9))",
        {"n": "1"},
        {"n": "2"},
    ),
    "numpy": ("import numpy; n = int(numpy.loadtxt(here / 'n'))", {"n": "1"}, {"n": "2"}),
    "missing": ("try: n = int((here / 'n').read_text())\nexcept OSError: n = 1", {}, {"n": "2"}),
    "exists": ("import os; n = 1 + os.path.exists(here / 'n')", {}, {"n": ""}),
    "removed": ("n = 2 - (here / 'n').is_file()", {"n": ""}, {"n": None}),
    "size": ("n = (here / 'n').stat().st_size", {"n": "x"}, {"n": "xx"}),
    "listdir": ("import os; n = len(os.listdir(here / 'd'))", {"d/a": ""}, {"d/b": ""}),
    "glob": ("n = len(list(here.rglob('*.txt')))", {"d/e/a.txt": ""}, {"d/e/b.txt": ""}),
    "exec": ("exec((here / 'part').read_text())", {"part": "n = 1"}, {"part": "n = 2"}),
    "module": (BESIDE + "from helper import n", {"helper.py": "n = 1"}, {"helper.py": "n = 2"}),
    "module-again": (
        BESIDE + "from helper import n",
        {"helper.py": "from deeper import n", "deeper.py": "n = 1"},
        {"deeper.py": "n = 2"},
    ),
    "module-reads": (
        BESIDE + "from helper import n",
        {"helper.py": "n = int(open(__file__ + '.n').read())", "helper.py.n": "1"},
        {"helper.py.n": "2"},
    ),
    "package": (BESIDE + "from parts.a import n", {"parts/a.py": "n = 1"}, {"parts/a.py": "n = 2"}),
    "module-missing": (
        BESIDE + "try: from helper import n\nexcept ImportError: n = 1",
        {},
        {"helper.py": "n = 2"},
    ),
    "module-hidden": (
        "import sys; sys.path[:0] = [str(here / 'a'), str(here / 'b')]; from helper import n",
        {"a/other": "", "b/helper.py": "n = 1"},
        {"a/helper.py": "n = 2"},
    ),
    "module-by-location": (BY_LOCATION, {"helper.py": "n = 1"}, {"helper.py": "n = 2"}),
    "variable": ("import os; n = int(os.environ['SPEC_NUMBER'])", {}, {}),
    "variable-unset": ("import os; n = int(os.getenv('SPEC_OTHER', '1'))", {}, {}),
}
PINNED = {
    "random": "import random; n = random.randrange(99) + random.Random(5).randrange(99)",
    "numpy-seed": "import numpy; numpy.random.seed(3); n = numpy.random.randint(99)",
    "numpy-state": "import numpy; n = numpy.random.RandomState(3).randint(99)",
    "numpy-generator": "import numpy; n = int(numpy.random.default_rng(3).integers(99))",
    "library": "import collections, copy, fractions, json; n = collections.namedtuple('P', 'x')(4).x",
    "prints": "print('hello'); n = 1",
    "writes": "print(end='x', file=open(here / 'log', 'a'), flush=True); n = 1",
}
UNPINNED = {
    "clock": "from time import time; time()",
    "date": "import datetime",
    "urandom": "import os; os.urandom(1)",
    "device": "open('/dev/urandom', 'rb').close()",
    "process": "import os; os.system('true')",
    "subprocess": "import subprocess",
    "reseeded": "import random; random.seed()",
    "unseeded": "import random; random.Random().random()",
    "numpy-unseeded": "import numpy; numpy.random.rand()",
    "numpy-seeded-late": "import numpy; numpy.random.rand(); numpy.random.seed(1)",
    "numpy-state-unseeded": "import numpy; numpy.random.RandomState()",
    "numpy-generator-unseeded": "import numpy; numpy.random.default_rng()",
    "every-variable": "import os; dict(os.environ)",
    "huge-file": "open(here / 'n', 'wb', 0).truncate(1 << 29); open(here / 'n', 'rb').read(1)",
    "mtime": "here.stat().st_mtime",
    "other-package": "import yaml",
    "counts-its-runs": "(here / 'n').write_text(open(here / 'n', 'a+').name + (here / 'n').read_text())",
}


def change(folder, files):
    """A file keeps its times, so that only its content can tell."""
    for name, text in files.items():
        path = folder / name
        before = path.stat() if path.exists() else None
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink()
            continue
        path.write_text(text)
        if before:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(scope="module")
def loads(tmp_path_factory):
    home = tmp_path_factory.mktemp("reads")
    codes = {name: code for name, (code, _, _) in READERS.items()} | PINNED
    codes |= {name: f"{code}\nn = 1" for name, code in UNPINNED.items()}
    sources = [Source(spec_with(home / name / "spec.mod.py", code), name) for name, code in codes.items()]

    def load():
        return {each.source.spec: each for each in Loader(cache=Cache(home / "cache")).map(numbers, sources)}

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPEC_NUMBER", "1")
        for name, (_, files, _) in READERS.items():
            change(home / name, files)
        compileall.compile_dir(home, quiet=2)  # so that a stale .pyc could do its harm
        cold = load()
        for source in sources:
            source.path.touch()
        warm = load()
        patch.setenv("SPEC_NUMBER", "2")
        patch.setenv("SPEC_OTHER", "2")
        for name, (_, _, changes) in READERS.items():
            change(home / name, changes)
        return SimpleNamespace(cold=cold, warm=warm, changed=load())


def story(loads, name):
    """For each load, the number or the problem, and whether it was put in the cache."""
    return [
        (each[name].value or each[name].problem, bool(each[name].stored)) for each in vars(loads).values()
    ]


@pytest.mark.parametrize("name", READERS)
def test_an_entry_holds_until_what_was_read_changes(loads, name):
    assert story(loads, name) == [([1], True), ([1], False), ([2], True)]


@pytest.mark.parametrize("name", PINNED)
def test_a_spec_that_reads_nothing_is_expanded_once(loads, name):
    number = loads.cold[name].value
    assert story(loads, name) == [(number, True), (number, False), (number, False)]


@pytest.mark.parametrize("name", UNPINNED)
def test_a_spec_that_could_differ_is_never_cached(loads, name):
    assert story(loads, name) == [([1], False)] * 3


def test_what_a_spec_printed_is_shown_again(loads):
    assert loads.cold["prints"].output == loads.warm["prints"].output == "hello\n"


def test_a_hit_does_not_run_the_spec(loads):
    log = loads.cold["writes"].source.path.with_name("log")
    assert log.read_text() == "x"
