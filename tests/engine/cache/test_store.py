import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace

from harness.dsl import load_spec
from harness.engine.cache import store
from harness.engine.cache.entries import Expansion
from harness.engine.cache.reads import Kind, observe
from harness.engine.cache.store import Cache
from harness.errors import ConfigError
from tests.support import cli
from tests.support.cached import spec_with

FEATURES = Path(cli.__file__).with_name("features.mod.py")


@pytest.fixture(scope="module")
def expansion():
    return Expansion(load_spec(FEATURES), "printed\n", [observe(Kind.CONTENT, str(FEATURES))])


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


def test_cases_come_back_as_they_were(cache, expansion):
    assert cache.get(FEATURES) is None
    assert cache.put(FEATURES, expansion)
    assert cache.get(FEATURES) == expansion


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-1],
        lambda content: content + b"\0",
        lambda content: content.replace(b"printed", b"painted"),
    ],
)
def test_a_damaged_entry_is_a_miss_until_it_is_written_again(cache, expansion, damage):
    cache.put(FEATURES, expansion)
    (entry,) = cache.folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get(FEATURES) is None
    cache.put(FEATURES, expansion)
    assert cache.get(FEATURES) == expansion


def test_an_entry_is_of_no_use_under_another_name(cache, expansion):
    cache.put(Path("other.mod.py"), expansion)
    (other,) = cache.folder.iterdir()
    cache.put(FEATURES, expansion)
    (entry,) = set(cache.folder.iterdir()) - {other}
    other.replace(entry)
    assert cache.get(FEATURES) is None


def test_another_version_or_another_source_does_not_see_it(cache, expansion, monkeypatch, tmp_path):
    (tmp_path / "harness").mkdir()
    source = tmp_path / "harness" / "__init__.py"
    source.write_text("a = 1")
    monkeypatch.setattr("harness.__file__", str(source))
    monkeypatch.setattr(store, "_makers", store._makers.__wrapped__)
    cache.put(FEATURES, expansion)
    source.write_text("a = 2")
    assert cache.get(FEATURES) is None
    source.write_text("a = 1")
    assert cache.get(FEATURES) == expansion
    monkeypatch.setattr("harness.__version__", "99")
    assert cache.get(FEATURES) is None


def test_trimming_keeps_what_was_used_last_and_what_is_not_ours(cache, expansion):
    specs = [Path(f"{number}.mod.py") for number in range(4)]
    (size,) = {cache.put(spec, expansion) for spec in specs}
    (cache.folder / "notes.txt").write_text("mine")
    for path in cache.folder.iterdir():
        os.utime(path, (0, 0))
    cache.get(specs[0])
    cache.get(specs[2])
    Cache(cache.folder, 2 * size).trim()
    assert [bool(cache.get(spec)) for spec in specs] == [True, False, True, False]
    assert (cache.folder / "notes.txt").exists()


def test_what_cannot_be_stored_is_left_out(cache, expansion, tmp_path):
    (tmp_path / "file").touch()
    unusable = Cache(tmp_path / "file" / "cache")
    assert (unusable.put(FEATURES, expansion), unusable.get(FEATURES), unusable.trim()) == (0, None, None)
    assert Cache(cache.folder, 100).put(FEATURES, expansion) == 0
    assert cache.put(FEATURES, Expansion([replace(expansion.cases[0], name="\udc80")])) == 0


def test_a_reader_among_writers_always_gets_a_whole_entry(cache, expansion):
    def write_and_read(_):
        cache.put(FEATURES, expansion)
        return cache.get(FEATURES)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(20))) == [expansion] * 20
    assert len(list(cache.folder.iterdir())) == 1


def test_the_environment_places_and_bounds_it(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HARNESS_CACHE_DIR", "")
    monkeypatch.setenv("HARNESS_CACHE_MIB", "3")
    assert Cache.of_user() == Cache(tmp_path / "npu-harness/cases", 3 << 20)
    monkeypatch.setenv("HARNESS_CACHE_MIB", "lots")
    with pytest.raises(ConfigError, match='HARNESS_CACHE_MIB: "lots"'):
        Cache.of_user()


def test_commands_use_it_unless_told_not_to_and_a_resume_sees_what_was_read(tmp_path):
    spec_with(tmp_path / "specs/good.mod.py", "n = int(open('n').read()); open('log', 'a').write('x')")
    spec_with(tmp_path / "specs/bad.mod.py", "open('log', 'a').write('y'); 1 / 0")
    (tmp_path / "n").write_text("1")
    env = {"HARNESS_CACHE_DIR": str(tmp_path / "cache")}
    cli.harness("list", "specs", "-j1", cwd=tmp_path, env=env)
    done = cli.run(tmp_path, "specs", "--device", "reference", "-j1", env=env)
    assert (done.code, done.statuses) == (2, {"pass": 1})
    cli.harness("list", "specs/good.mod.py", "--no-cache", cwd=tmp_path, env=env)
    assert (tmp_path / "log").read_text() == "yxyx"
    (tmp_path / "n").write_text("2")
    assert "(changed: n)" in cli.harness("run", "--resume", done.folder, env=env).stderr
