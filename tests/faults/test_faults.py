import pytest

from harness import api
from harness.ir.signature import F32, I32, U8
from tests.support.graphs import constant, result, single, tensor


def output(tmp_path, settings, case):
    config = tmp_path / "devices.yaml"
    config.write_text(f"devices: {{d: {{backend: reference, {settings}}}}}")
    with api.open_device("d", config) as device:
        assert device.identity.simulated == ("faults" in settings)
        return device.run(case).outputs[0].ravel().tolist()


# One pixel of -8 under a 2 by 1 window, half of which is padding, with RELU1.
POOL = single("AVERAGE_POOL_2D", [tensor(F32, [[[[-8]]]]), 1, 0, 0, 0, 1, 1, 2, 1, 2], result(F32))


@pytest.mark.parametrize(
    ("settings", "answer"),
    [
        ("", -1),
        ("faults: [activation-dropped]", -8),
        ("faults: [activation-dropped, pool-divisor-counts-padding]", -4),
    ],
)
def test_faults_combine(tmp_path, settings, answer):
    assert output(tmp_path, settings, POOL) == [answer]


@pytest.mark.parametrize(
    ("rounding", "answer"), [("double", [12, 8]), ("single", [11, 9]), ("ideal", [11, 8])]
)
def test_a_device_chooses_its_rounding(tmp_path, rounding, answer):
    x = tensor(U8, [[15], [4]], 1, 10)
    case = single(
        "FULLY_CONNECTED", [x, constant(U8, [[1]], 1), constant(I32, [0], 1), 0], result(U8, (), 4, 10)
    )
    assert output(tmp_path, f"rounding: {rounding}", case) == answer
