"""The search, on devices that misbehave in ways which the simulated faults do not cover."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.backends.reference import ReferenceBackend
from harness.engine.session import DeviceSession, Rules
from harness.errors import DeviceError
from harness.models.opening import open_model
from harness.models.options import ModelOptions
from harness.triage.locate.search import Search
from harness.triage.locate.trials import Trials
from tests.support.graphs import entry
from tests.support.models import FORMS, SHAPE, write_model


class Device(ReferenceBackend):
    """`quirk` sees each job and its right outcome, and may give another."""

    def __init__(self, settings="", quirk=lambda job, outcome: None):
        self.entry = entry(f"{{backend: reference, {settings}}}")
        super().__init__(self.entry)
        self.jobs, self._quirk = [], quirk

    def run(self, job):
        self.jobs.append(job)
        outcome = super().run(job)
        return self._quirk(job, outcome) or outcome


def search(folder, device, form="per-channel", skips=(), **options):
    with open_model(write_model(folder, form), ModelOptions(**options)) as model:
        session = DeviceSession.around(device.__enter__(), Rules(skips=skips, retries=0), "d")
        done = Search(model, Trials(session, model), lambda _: None)
        done.run()
    assert done.trials.compilations == len(device.jobs) or skips
    return done


def blamed(done):
    return done.culprit and [layer.index for layer in done.culprit.layers]


def operations(job):
    return [op.type for op in job.graphs[0].operations]


def spoilt(outcome):
    return replace(outcome, outputs=tuple(~values for values in outcome.outputs))


@pytest.mark.parametrize("form", FORMS)
def test_a_correct_device_is_cleared_in_four_compilations(tmp_path, form):
    done = search(tmp_path, Device("rounding: ideal"), form)
    assert (blamed(done), done.whole.judgement.status, done.trials.compilations) == (None, "pass", 4)


def test_a_wrong_layer_is_confirmed_alone(tmp_path):
    device = Device("faults: [zero-point-ignored@DEPTHWISE_CONV_2D]")
    done = search(tmp_path, device)
    assert blamed(done) == [1]
    assert [trial.layers[0].index for trial in done.layers if trial.status == "fail"] == [1, 3]
    assert (operations(device.jobs[-1]), len(device.jobs)) == (["DEPTHWISE_CONV_2D"], 3)


def test_a_pair_that_comes_before_a_wrong_layer_is_first(tmp_path):
    assert blamed(
        search(tmp_path, Device("faults: [fusion-bug@ADD, zero-point-ignored@FULLY_CONNECTED]"))
    ) == [2, 4]


def test_bisection_finds_a_fault_that_needs_three_layers(tmp_path):
    def quirk(job, outcome):
        main = job.graphs[0]
        makers = {i: op for op in main.operations for i in op.outputs}
        for last in (op for op in main.operations if op.type == "FULLY_CONNECTED"):
            middle = makers.get(last.inputs[0])
            if middle and middle.inputs[0] in makers:
                return spoilt(outcome)
        return None

    done = search(tmp_path, Device(quirk=quirk))
    assert blamed(done) == [4, 5, 6]
    assert done.trials.compilations <= 11


def test_a_failure_that_only_sharing_a_graph_causes_is_not_blamed(tmp_path):
    done = search(tmp_path, Device(quirk=lambda job, out: len(job.graphs[0].inputs) > 2 and spoilt(out)))
    assert (blamed(done), {trial.status for trial in done.layers}) == (None, {"pass"})


def test_refused_layers_are_listed_and_the_rest_searched(tmp_path):
    def quirk(job, _):
        return "DEPTHWISE_CONV_2D" in operations(job) and Outcome(Ending.FALLBACK, "left to the CPU")

    done = search(tmp_path, Device("faults: [fusion-bug]", quirk))
    assert [trial.layers[0].index for trial in done.layers if trial.status == "fallback"] == [1, 3]
    assert blamed(done) == [6, 7]


def test_a_hang_is_blamed_and_not_met_again_in_each_layer_of_its_kind(tmp_path):
    done = search(
        tmp_path, Device(quirk=lambda job, _: "CONV_2D" in operations(job) and Outcome(Ending.TIMED_OUT))
    )
    assert (blamed(done), [trial.status for trial in done.layers[:4]]) == (
        [0],
        ["timeout", "pass", "skip", "pass"],
    )


def test_a_skipped_layer_reaches_the_device_in_no_other_part(tmp_path):
    device = Device()
    skips = entry(
        "{backend: reference, skips: [{pattern: '*_ADD', reason: reboots}, {pattern: '*_whole', reason: so}]}"
    ).skips
    assert search(tmp_path, device, skips=skips).layers[4].status == "skip"
    assert not any("ADD" in operations(job) for job in device.jobs)


def test_the_layers_get_the_sample_that_went_wrong(tmp_path):
    np.save(tmp_path / "in.npy", np.stack([np.full(SHAPE[1:], value, np.int8) for value in (0, 77, 0)]))

    def quirk(job, outcome):
        images = (
            [x.array() for x in each.graphs[0].operands if x.type.shape == SHAPE] for each in job.each_set()
        )
        sets = [outcome.outputs, *outcome.more_outputs]
        first, *more = (
            (~ys[0], *ys[1:]) if xs and (xs[0] == 77).all() else ys
            for xs, ys in zip(images, sets, strict=True)
        )
        return replace(outcome, outputs=first, more_outputs=tuple(more))

    assert blamed(search(tmp_path, Device(quirk=quirk), inputs=(str(tmp_path / "in.npy"),))) == [0]


def test_a_lost_device_is_no_finding(tmp_path):
    with pytest.raises(DeviceError, match="d was lost: unplugged"):
        search(tmp_path, Device(quirk=lambda *_: Outcome(Ending.LOST, "unplugged")))
