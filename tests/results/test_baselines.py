import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.judge import Status
from harness.judge.baseline import Baseline, Entry
from harness.results.baselines import baseline_text, read_baseline, updated
from harness.results.records import Result, Run

# Format version 1, which every later release must still read.
VERSION_1 = """# npu-harness baseline, format 1
# Owned by the driver team.
add pixel fail  # rounds down; see the vendor's note #12
add pixel crash mode=burst
"two words" "phone/Pixel 9" unsupported spec="my specs/a.mod.py"
"""
ENTRIES = [
    Entry("add", "pixel", "burst", "", Status.CRASH),
    Entry("add", "pixel", "sync", "", Status.FAIL, "rounds down; see the vendor's note #12"),
    Entry("two words", "phone/Pixel 9", "sync", "my specs/a.mod.py", Status.UNSUPPORTED),
]


def read(folder, content):
    path = folder / "baseline.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_baseline(path)


@pytest.mark.parametrize(
    "content",
    [
        VERSION_1,
        "\n" + VERSION_1.replace("\n", "  \r\n\r\n"),
        VERSION_1.replace(" pixel ", "\tpixel\t"),
        codecs.BOM_UTF8 + VERSION_1.encode(),
        VERSION_1.encode("utf-16"),
    ],
    ids=["plain", "crlf and blanks", "tabs", "bom", "utf-16"],
)
def test_reads_version_1_however_it_was_saved(tmp_path, content):
    baseline = read(tmp_path, content)
    assert (baseline.entries, baseline.comments) == (ENTRIES, ["# Owned by the driver team."])


@given(st.text(min_size=1), st.text(min_size=1), st.text())
def test_any_name_survives_writing(tmp_path_factory, case, device, spec):
    entries = [Entry(case, device, "sync", spec, Status.FAIL, "mode=a reason")]
    assert read(tmp_path_factory.mktemp("names"), baseline_text(Baseline(entries))).entries == entries


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("add pixel fail\n", ":1: a baseline starts with"),
        (VERSION_1.replace("format 1", "format 2"), "upgrade npu-harness"),
        (VERSION_1 + "add pixel\n", ":6: expected CASE DEVICE STATUS"),
        (VERSION_1 + "mul pixel fial\n", ':6: unknown status "fial"; did you mean "fail"'),
        (VERSION_1 + "mul pixel fail mode=brust\n", ':6: unknown mode "brust"; did you mean "burst"'),
        (VERSION_1 + "mul pixel fail mod=burst\n", ":6: expected CASE DEVICE STATUS"),
        (VERSION_1 + "add pixel error\n", ':6: "add" on pixel is listed twice'),
        (VERSION_1 + "<<<<<<< HEAD\n", ":6: expected"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_updating_keeps_reasons_and_whatever_the_run_does_not_speak_of():
    names = ["worse", "fixed", "lost", "elsewhere"]
    old = [Entry(name, "d", "sync", "", Status.FAIL, "why") for name in names]
    old.append(Entry("unsteady", "d", "sync", "", Status.FLAKY))
    statuses = {"worse": "crash", "fixed": "pass", "lost": "lost", "new": "unsupported", "unsteady": "pass"}
    results = [Result("s", name, "d", Status(status)) for name, status in statuses.items()]
    results += [Result("a", "twin", "d", Status.FAIL), Result("b", "twin", "d", Status.PASS)]
    assert baseline_text(updated(Baseline(old), Run(1, [], {}, "cts", ""), results)).splitlines()[2:] == [
        "elsewhere d fail  # why",
        "lost d fail  # why",
        "new d unsupported",
        "twin d fail spec=a",
        "unsteady d flaky",
        "worse d crash  # why",
    ]
