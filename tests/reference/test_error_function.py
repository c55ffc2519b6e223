import math

import numpy as np
import pytest

from harness.reference import error_function


@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_it_is_far_nearer_to_pythons_than_float32_can_tell(name):
    x = np.concatenate(
        [np.linspace(-11, 11, 20_001), 10.0 ** np.arange(-40, 0), [np.inf, -np.inf, np.nan, 1e30]]
    )
    np.testing.assert_allclose(getattr(error_function, name)(x), list(map(getattr(math, name), x)), rtol=1e-8)
    assert getattr(error_function, name)(np.float64(0.5)).shape == ()
