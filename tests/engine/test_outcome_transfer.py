import pickle

import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends import Ending, Outcome
from harness.engine.isolation import _packed, _unpacked

ARRAYS = {
    "transposed": np.arange(6, dtype=np.float16).reshape(2, 3).T,
    "scalar": np.array(7, np.int32),
    "empty": np.zeros((0, 3), np.uint8),
    "unwritten booleans": np.frombuffer(b"\xa5\x01", np.bool_),
    "big-endian": np.arange(3, dtype=">i4"),
    "text": np.array(["a"]),
}


@pytest.mark.parametrize("ending", [Ending.COMPUTED, Ending.FALLBACK])
@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_an_outcome_leaves_its_worker_unchanged(array, ending):
    sent = Outcome(ending, outputs=(array,), unwritten=(0,), log="log", execute_seconds=0.5)
    got = _unpacked(pickle.loads(pickle.dumps(_packed(sent), pickle.HIGHEST_PROTOCOL)))
    assert replace(got, outputs=()) == replace(sent, outputs=())
    assert [(y.dtype, y.shape, y.tobytes()) for y in got.outputs] == [
        (array.dtype, array.shape, array.tobytes())
    ]
