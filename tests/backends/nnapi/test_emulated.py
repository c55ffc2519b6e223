"""The arm64 runner under bionic and qemu, against AOSP's own runtime and sample driver."""

from collections import Counter

from harness import bundled
from tests.support import emulated
from tests.support.cli import run
from tests.support.corpus import VECTORS, needs_vectors
from tests.support.features import FEATURES

pytestmark = emulated.needs_emulated

CONFIG = f"emulated: {emulated.ENTRY}"


@needs_vectors
def test_the_cts_vectors(tmp_path):
    done = run(tmp_path, VECTORS, "--device", "emulated", config=CONFIG)
    assert (done.code, done.statuses) == (0, {"pass": 9110, "unsupported": 492})
    folders = Counter(result["spec"].partition("/")[0] for result in done.with_status("unsupported"))
    assert folders == {"experimental": 228, "V1_3_cts_only": 264}


def test_our_own_specs(tmp_path):
    done = run(tmp_path, bundled.QUICK, FEATURES, "--device", "emulated", config=CONFIG)
    assert (done.code, set(done.statuses)) == (0, {"pass", "unsupported"})
    assert all(each["message"].startswith("NNAPI has no ") for each in done.with_status("unsupported"))
    assert done.run["devices"]["emulated"]["type"] == "cpu"
