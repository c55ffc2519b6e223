"""A model's page, and what `locate` puts on the first screen."""

import pytest
from playwright.sync_api import expect

from harness.backends.base import Ending, Outcome
from harness.backends.partitions import at_indexes, describe_partitions
from harness.cli import main
from harness.judge.metrics import MOST_DECIBELS, Metrics
from harness.judge.status import Status
from harness.report.files import write_reports
from harness.report.model_runs import model_runs
from harness.results.folder import RunFolder
from harness.results.location import read_location
from harness.results.records import Request, Result
from harness.triage.locate.trials import Trials
from tests.report.runs import make_run
from tests.support.models import write_model

FAULTY = "DEPTHWISE_CONV_2D"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    path = tmp_path_factory.mktemp("models")
    write_model(path)
    write_model(path, "float", "float")
    config = f"devices: {{npu: {{backend: reference, faults: [zero-point-ignored@{FAULTY}]}}}}"
    (path / "devices.yaml").write_text(config)
    return path


def made(home, verb, name, *flags):
    words = [verb, home / "net.tflite", "--device", "npu", "--config", home / "devices.yaml"]
    assert main(list(map(str, [*words, "--out", home / name, *flags]))) == 1
    return RunFolder(home / name)


@pytest.fixture(scope="module")
def located(home):
    return made(home, "locate", "located", "--against", home / "float.tflite")


def test_the_error_is_alone_in_the_faulty_layers_and_accumulates_from_the_first(located):
    location = read_location(located)
    (run,) = model_runs(located.read_results())
    first, so_far = location.first_wrong.index, location.accumulated.layers
    assert [x.position for x in run.layers if x.result.metrics.sqnr_db < MOST_DECIBELS] == [1, 3]
    assert [at for at, x in so_far.items() if x.sqnr_db < MOST_DECIBELS] == list(
        range(first, len(run.layers))
    )
    assert so_far[first].sqnr_db == run.layers[first].result.metrics.sqnr_db
    assert location.whole.metrics.quantization.cosine > 0.99 > location.whole.metrics.against.cosine
    assert so_far[0].against == so_far[0].quantization
    assert so_far[first].against.sqnr_db < so_far[first].quantization.sqnr_db


def test_a_device_that_refuses_many_outputs_gives_the_same_figures(home, located, monkeypatch):
    compute = Trials.compute

    def refusing(trials, case):
        return Outcome(Ending.ERROR, "too many") if len(case.outputs) > 2 else compute(trials, case)

    monkeypatch.setattr(Trials, "compute", refusing)
    halved = read_location(made(home, "locate", "halved", "--accumulate")).accumulated
    at_once = read_location(located).accumulated
    assert {at: x.sqnr_db for at, x in halved.layers.items()} == {
        at: x.sqnr_db for at, x in at_once.layers.items()
    }
    assert not halved.problem


def test_locate_s_reports_say_what_to_send_and_warn_unless_it_is_scrubbed(home, located):
    for folder, warns in (located, True), (made(home, "locate", "scrubbed", "--scrub"), False):
        for name in "index.html", "summary.md":
            text = (folder.path / name).read_text("utf-8").partition('id="data"')[0]
            assert "What to send" in text
            assert "reproducer/" in text
            assert ("holds the real weights" in text, "It is scrubbed" in text) == (warns, not warns)


def test_the_card_and_each_bar_lead_to_a_layer(visit, located):
    location, page = read_location(located), visit(located)
    address = page.locator(".located h2 a").get_attribute("href")
    assert f"[layer 1 ({FAULTY})](index.html{address})" in (located.path / "summary.md").read_text("utf-8")
    page.locator(".located h2 a").press("Enter")
    expect(page.locator(".title h2")).to_have_text(location.first_wrong.case)
    for layer in location.layers[0], location.layers[-1]:
        page.go_back()
        page.locator(".located .plot a").nth(layer.index).click()
        expect(page.locator(".title h2")).to_have_text(layer.case)


def test_the_page_has_every_figure_that_locate_measured(visit, located):
    location = read_location(located)
    page = visit(located, "view=models", viewport={"width": 390, "height": 800})
    expect(page.locator(".metrics tbody tr")).to_have_count(3)
    expect(page.locator(".metrics tbody tr").first).to_contain_text(
        f"{location.whole.metrics.sqnr_db:.1f} dB"
    )
    expect(page.locator(".layer-plots .plot")).to_have_count(3)
    expect(page.locator(".not-measured")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator(".layers").get_by_role("link", name=f"1 {FAULTY}").press("Enter")
    expect(page.locator(".title h2")).to_have_text(location.first_wrong.case)


def test_a_run_gives_the_commands_for_what_it_did_not_measure(visit, home):
    page = visit(made(home, "run", "plain", "-j", "1"))
    page.get_by_role("link", name="net_whole on npu").click()
    expect(page.locator(".layer-plots .plot")).to_have_count(1)
    words = f"{home}/net.tflite --device npu --config {home}/devices.yaml"
    expect(page.locator(".layer-plots .not-measured code")).to_have_text(
        [f"harness locate {words} --accumulate", f"harness run {words} --against FLOAT_MODEL"]
    )


def stored(message, status="fallback", count=6, name="net_224"):
    """As an earlier release wrote them, with no figures for the layers."""
    spec, status = f"{name}.tflite", Status(status)
    layers = [Result(spec, f"{name}_{at:03}_ADD", "npu", Status.PASS, "", ("ADD",)) for at in range(count)]
    metrics = None if status is Status.UNSUPPORTED else Metrics(0.99, 20.0, 0.5)
    return [*layers, Result(spec, f"{name}_whole", "npu", status, message, ("ADD", "MUL"), metrics=metrics)]


def left(indexes, partitions):
    return f"the delegate leaves {at_indexes('ADD', indexes)} to the CPU{describe_partitions(partitions)}"


@pytest.mark.parametrize(
    ("results", "count", "places"),
    [
        (stored(left([2], [[0, 1], [3, 4, 5]])), 2, "ddcddd"),
        (stored(left([1, 2], [[0, 4, 5]])), 1, "dccudd"),
        (stored(left([0], [])), 0, "cccccc"),
        (stored(left(range(1, 64, 2), [[n] for n in range(0, 64, 2)]), count=64), 32, "dc" * 32),
        (stored(f"wrong. It ran as shipped: {left([5], [range(5)])}", "fail"), 1, "dddddc"),
        (stored("", "pass"), None, "dddddd"),
    ],
)
def test_partitions_are_read_as_the_backends_word_them(results, count, places):
    (run,) = model_runs(results)
    split = run.split
    assert (run.name, split.partitions) == ("net_224", count)
    assert "".join(split.places.get(each.position, split.otherwise)[0] for each in run.layers) == places


@pytest.mark.parametrize(
    ("message", "status"),
    [("the program left the model to a CPU", "fallback"), ("it is under --min-cosine 0.9", "fail")],
)
def test_no_partition_is_claimed_where_the_result_names_none(message, status):
    assert model_runs(stored(message, status))[0].split is None


def test_an_earlier_folder_with_several_models_has_a_page_for_each(visit, tmp_path):
    results = [*stored(left([2], [[0, 1], [3, 4, 5]])), *stored("no", "unsupported", name="other")]
    folder = make_run(tmp_path, results, request=Request(("models",)))
    write_reports(folder)
    page = visit(folder, "view=models")
    page.get_by_role("link", name="net_224").press("Enter")
    expect(page.locator("#view")).to_contain_text("5 of 6 layers on the device, in 2 partitions")
    expect(page.locator(".partitions")).to_contain_text("On the CPU: ADD at 2")
    expect(page.locator(".metrics td")).to_have_text(["0.99", "20.0 dB", "50%"])
    expect(page.locator(".layer-plots code").first).to_have_text(
        "harness run models/net_224.tflite --device npu"
    )
    page.go_back()
    page.get_by_role("link", name="other").press("Enter")
    expect(page.locator(".partitions")).to_contain_text("with each layer alone")
