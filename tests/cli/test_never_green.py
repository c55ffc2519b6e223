"""No run, merge, report or diff is green over a regression or a missing result."""

import csv
import io
import json
import os
import random
import shutil
from xml.etree import ElementTree

import pytest

from harness.formats.cases import write_cases
from harness.ir.signature import I32
from tests.support.cli import Finished, harness, run, write_spec
from tests.support.graphs import expected, single, tensor
from tests.support.lab import needs_lab

WRONG = (5, 99)
LOOSE = "d: {backend: reference, tolerances: {operation: MAXIMUM, atol: 90, reason: loose}}"
TIGHT = "d: {backend: reference}"


def run_specs(folder, *flags, config=TIGHT, path="specs", **more):
    return run(folder, path, "--device", "d", *flags, config=config, **more)


def command(folder, *words):
    done = harness(*words, cwd=folder)
    return done.returncode, done.stdout + done.stderr


def merge(folder, *parts):
    out = folder / f"merged{len(list(folder.glob('merged*')))}"
    done = harness("merge", *(each.folder for each in parts), "--out", out)
    return Finished(done.returncode, done.stdout, done.stderr, out)


def junit_is_green(folder):
    root = ElementTree.parse(folder / "junit.xml").getroot()
    return (root.get("failures"), root.get("errors")) == ("0", "0")


def cut(folder, lines):
    results = folder / "results.jsonl"
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:lines]))


def without_the_record(folder):
    """As the release before the record wrote it."""
    kept = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(
        json.dumps({k: v for k, v in kept.items() if k not in ("request", "cases")})
    )


@pytest.fixture
def specs(tmp_path):
    for name in "abcd":
        write_spec(tmp_path / "specs" / f"{name}.mod.py")
    return tmp_path / "specs"


@pytest.mark.parametrize("path", ["specs", "."])
def test_a_line_for_one_spec_does_not_excuse_its_namesake_in_a_subfolder(tmp_path, path):
    write_spec(tmp_path / "specs" / "pool.mod.py", WRONG)
    write_spec(tmp_path / "specs" / "v2" / "pool.mod.py")
    assert command(tmp_path, "baseline", run_specs(tmp_path).folder, "--out", "b.txt")[0] == 0
    before = run_specs(tmp_path, "--baseline", "b.txt", path=path)
    write_spec(tmp_path / "specs" / "v2" / "pool.mod.py", WRONG)
    after = run_specs(tmp_path, "--baseline", "b.txt", path=path)
    assert (before.code, after.code) == (0, 1)
    assert command(tmp_path, "diff", before.folder, after.folder)[0] == 1


def test_nor_a_namesake_that_came_later(tmp_path):
    write_spec(tmp_path / "specs" / "pool.mod.py", WRONG)
    first = run_specs(tmp_path)
    command(tmp_path, "baseline", first.folder, "--out", "b.txt")
    write_spec(tmp_path / "specs" / "v2" / "pool.mod.py", WRONG)
    second = run_specs(tmp_path, "--baseline", "b.txt")
    assert (second.code, "was for one spec" in second.stderr) == (1, True)
    assert command(tmp_path, "diff", first.folder, second.folder)[0] == 1
    command(tmp_path, "baseline", second.folder, "--out", "b.txt")
    assert run_specs(tmp_path, "--baseline", "b.txt").code == 0


def on_rack(folder, models, *flags):
    lab = ["--phones", str(len(models))]
    for number, model in enumerate(models, 1):
        lab += ["--model", f"{number}:{model}"]
    return run_specs(folder, *flags, config="d: {backend: nnapi, adb: {}}", lab=lab)


@needs_lab
def test_a_model_of_the_baseline_that_is_unplugged_is_named_and_the_others_still_match(tmp_path):
    write_spec(tmp_path / "specs" / "bad.mod.py", WRONG)
    write_cases([single("ABS", [tensor(I32, [1])], expected(I32, [1]))], tmp_path / "specs" / "a.cases.json")
    whole = on_rack(tmp_path, ["Alpha", "Beta", "Gamma"])
    command(tmp_path, "baseline", whole.folder, "--out", "b.txt")
    lines = (tmp_path / "b.txt").read_text().splitlines()
    (tmp_path / "b.txt").write_text("\n".join(line for line in lines if line != "bad d/Alpha fail"))

    two = on_rack(tmp_path, ["Beta", "Gamma"], "--baseline", "b.txt")  # Alpha has no entry left
    assert (two.code, [p["message"].split()[0] for p in two.run["problems"]]) == (3, ["d/Alpha"])
    assert not junit_is_green(two.folder)
    assert merge(tmp_path, two).code == 3

    one = on_rack(tmp_path, ["Gamma"], "--baseline", "b.txt")
    assert (one.code, [p["message"].split()[0] for p in one.run["problems"]]) == (3, ["d/Alpha", "d/Beta"])
    assert "Against the baseline: no change; 1 expected failure" in one.stdout
    said = command(tmp_path, "diff", whole.folder, one.folder)[1]
    assert "Gamma" not in said and "missing: bad on d/Beta" in said
    command(tmp_path, "baseline", one.folder, "--out", "b.txt")
    assert "bad d/Gamma fail" in (tmp_path / "b.txt").read_text()


@pytest.mark.parametrize(("first", "then"), [(LOOSE, TIGHT), (TIGHT, LOOSE)])
def test_other_overrides_are_neither_resumed_nor_merged_and_diff_states_them(tmp_path, specs, first, then):
    one = run_specs(tmp_path, "--shard", "1/2", config=first)
    two = run_specs(tmp_path, "--shard", "2/2", config=then)
    before = (one.folder / "run.json").read_bytes()
    code, said = command(tmp_path, "run", "--resume", one.folder)
    assert (code, "atol 90" in said, (one.folder / "run.json").read_bytes()) == (2, True, before)
    merged = merge(tmp_path, one, two)
    assert (merged.code, "atol 90" in merged.stderr) == (2, True)
    code, said = command(
        tmp_path, "diff", one.folder, run_specs(tmp_path, "--shard", "1/2", config=then).folder
    )
    assert (code, "atol 90" in said, "No change" in said) == (2, True, False)


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    "flags", [["-k", "not d.mod"], ["--modes", "sync,dynamic-output-shape"], ["--variations", "auto"]]
)
def test_shards_of_different_selections_are_refused(tmp_path, specs, flags, recorded):
    parts = run_specs(tmp_path, "--shard", "1/2"), run_specs(tmp_path, "--shard", "2/2", *flags)
    for part in () if recorded else parts:
        without_the_record(part.folder)
    merged = merge(tmp_path, *parts)
    assert (merged.code, f"different selections: {flags[0]} was" in merged.stderr) == (2, True)


def test_whole_runs_of_different_selections_still_merge(tmp_path, specs):
    merged = merge(tmp_path, run_specs(tmp_path, "-k", "a.mod"), run_specs(tmp_path, "-k", "not a.mod"))
    assert (merged.code, merged.statuses) == (0, {"pass": 4})


@pytest.mark.parametrize("recorded", [True, False])
def test_a_folder_that_was_cut_is_incomplete_everywhere(tmp_path, specs, recorded):
    whole = run_specs(tmp_path, "-j", "1")
    part = Finished(0, "", "", shutil.copytree(whole.folder, tmp_path / "part"))
    cut(part.folder, 3)
    if not recorded:
        without_the_record(part.folder)
    lack = "d: 1 of its 4 results are missing" + (" (1 of d.mod.py)" if recorded else "")
    merged = merge(tmp_path, part)
    assert (merged.code, lack in merged.stderr) == (3, True)
    for folder in (part.folder, merged.folder):
        code, said = command(tmp_path, "report", folder)
        assert (code, "Incomplete: 3 pass" in said, junit_is_green(folder)) == (3, True, False)
        assert all(lack in (folder / name).read_text() for name in ("junit.xml", "index.html"))
        assert command(tmp_path, "diff", folder, folder)[0] == 3
    assert "is not complete" in command(tmp_path, "baseline", part.folder, "--out", "b.txt")[1]
    assert command(tmp_path, "run", "--resume", part.folder)[0] == 0


def test_a_dangling_link_in_a_folder_of_specs_is_bad_input(tmp_path, specs):
    (specs / "more").symlink_to(tmp_path / "unmounted")
    done = run_specs(tmp_path)
    assert (done.code, done.statuses, "specs/more: it is a link to nothing" in done.stderr) == (
        2,
        {"pass": 4},
        True,
    )


def test_every_report_counts_the_entries_that_were_not_run(tmp_path, specs):
    write_spec(specs / "bad.mod.py", WRONG)
    command(tmp_path, "baseline", run_specs(tmp_path).folder, "--out", "b.txt")
    for done in (
        run_specs(tmp_path, "--baseline", "b.txt", "-k", "not bad"),
        run_specs(tmp_path, "--baseline", "b.txt", path="specs/a.mod.py"),
    ):
        texts = [(done.folder / name).read_text() for name in ("junit.xml", "summary.md", "index.html")]
        assert done.code == 0 and all("1 entry not run" in text for text in [done.stdout, *texts])
        row = next(csv.DictReader(io.StringIO((done.folder / "results.csv").read_text())))
        assert row["baseline_entries_not_run"] == "1"

    (specs / "bad.mod.py").unlink()  # the same paths, unfiltered, should have given it
    shards = [run_specs(tmp_path, "--baseline", "b.txt", "--shard", shard) for shard in ("1/2", "2/2")]
    for done in (run_specs(tmp_path, "--baseline", "b.txt"), merge(tmp_path, *shards)):
        assert (done.code, "the baseline lists bad, which specs no longer gives" in done.stderr) == (2, True)


def test_a_baseline_warns_of_another_tolerance(tmp_path, specs):
    command(tmp_path, "baseline", run_specs(tmp_path).folder, "--out", "b.txt")
    done = run_specs(tmp_path, "--baseline", "b.txt", "--tolerance", "strict")
    assert (done.code, 'written under the tolerance "cts", and this run has "strict"' in done.stderr) == (
        0,
        True,
    )


@pytest.mark.parametrize(
    ("was", "now", "code"),
    [("lost", "fail", 1), ("flaky", "fail", 1), ("flaky", "pass", 0), ("lost", "pass", 0)],
)
def test_an_earlier_flake_or_loss_excuses_nothing_in_a_diff(tmp_path, was, now, code):
    write_spec(tmp_path / "specs" / "a.mod.py", WRONG if now == "fail" else (5, 20))
    new = run_specs(tmp_path).folder
    old = shutil.copytree(new, tmp_path / "old")
    (old / "results.jsonl").write_text((new / "results.jsonl").read_text().replace(f'"{now}"', f'"{was}"'))
    found, said = command(tmp_path, "diff", old, new)
    assert (found, f"regression: a on d: {was} -> fail" in said) == (code, bool(code))


def test_a_diff_to_a_run_with_bad_input_says_so(tmp_path, specs):
    old = run_specs(tmp_path)
    (specs / "new.mod.py").write_text("syntax error")
    code, said = command(tmp_path, "diff", old.folder, run_specs(tmp_path).folder)
    assert (code, "the new run: specs/new.mod.py:1" in said, "No change" in said) == (2, True, False)


class Nights:
    """Random commands, beside a plain account of what each folder should hold."""

    SPECS = ("a.cases.json", "v2/a.cases.json", "b.cases.json")  # all with the same case names
    KEYS = tuple((spec, f"c{number}") for spec in SPECS for number in range(2))

    def __init__(self, home, seed):
        self.home, self.rng = home, random.Random(seed)
        self.broken, self.known = set(), None  # the cases that fail, and those that the baseline expects to
        self.folders = {}  # each with the keys that it owes, and the failures that it expects
        self.greens = 0
        self.edit()

    def edit(self):
        self.broken ^= {self.rng.choice(self.KEYS)}
        for spec in self.SPECS:
            answers = {
                name: 9 if (spec, name) in self.broken else 1 for each, name in self.KEYS if each == spec
            }
            path = self.home / "specs" / spec
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            write_cases(
                [single("ABS", [tensor(I32, [1])], expected(I32, [y]), n) for n, y in answers.items()], path
            )

    def run(self, *flags, word=None):
        word = self.rng.choice(["", "", "v2", "c0"]) if word is None else word
        baseline = [] if self.known is None else ["--baseline", "b.txt"]
        done = run_specs(self.home, "-j", "1", "-k", word, *flags, *baseline)
        selected = {key for key in self.KEYS if word in " ".join(key)}
        self.folders[done.folder] = (
            set(self.statuses(done.folder)) if flags else selected,
            set(self.known or ()),
        )
        self.check(done.folder, done.code)
        return done, selected

    def shards(self):
        word = self.rng.choice(["", "", "c0"])
        first, owed = self.run("--shard", "1/2", word=word)
        self.rng.choice([self.edit, self.cut, self.baseline, *[lambda: None] * 4])()
        second, more = self.run(
            "--shard", self.rng.choice(["2/2"] * 5 + ["1/2"]), word=self.rng.choice([word] * 4 + ["v2"])
        )
        merged = merge(self.home, first, second)
        if merged.folder.exists():
            self.folders[merged.folder] = owed | more, self.folders[first.folder][1]
            self.check(merged.folder, merged.code)
        else:
            assert merged.code == 2

    def cut(self):
        folder = self.rng.choice(list(self.folders))
        cut(folder, self.rng.randrange(3))
        code, _ = command(self.home, "report", folder)
        assert code == 3 or self.is_whole(folder) or not junit_is_green(folder)
        self.check(folder, 0 if junit_is_green(folder) else 1)

    def resume(self):
        folder = self.rng.choice(list(self.folders))
        if (code := command(self.home, "run", "--resume", folder)[0]) != 2:
            self.check(folder, code)

    def baseline(self):
        folder = self.rng.choice(list(self.folders))
        if command(self.home, "baseline", folder, "--out", "b.txt")[0] == 0:
            statuses = self.statuses(folder)
            self.known = ((self.known or set()) - set(statuses)) | {
                k for k, s in statuses.items() if s == "fail"
            }

    def statuses(self, folder):
        return {(each["spec"], each["case"]): each["status"] for each in Finished(0, "", "", folder).results}

    def is_whole(self, folder):
        return self.folders[folder][0] <= set(self.statuses(folder))

    def check(self, folder, code):
        assert (code == 0) == junit_is_green(folder)
        if code == 0:
            self.greens += 1
            known = self.folders[folder][1]
            assert self.is_whole(folder)
            assert all(
                status == ("fail" if key in known else "pass")
                for key, status in self.statuses(folder).items()
            )


@pytest.mark.parametrize("seed", range(int(os.environ.get("NPU_HARNESS_SEQUENCES", "4"))))
def test_no_sequence_is_green_unless_every_selected_case_has_a_result_that_matches(tmp_path, seed):
    nights = Nights(tmp_path, seed)
    nights.run(word="")
    nights.baseline()
    nights.run()
    assert nights.greens == 1  # so that refusing everything would not pass
    for _ in range(8):
        nights.rng.choice(
            [
                nights.run,
                nights.shards,
                nights.shards,
                nights.cut,
                nights.resume,
                nights.baseline,
                nights.edit,
            ]
        )()
