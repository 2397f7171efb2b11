"""audit on a CUDA device."""

import jax
import numpy as np
import pytest

import xladiff as api
from tests.auditing.test_audit import BF16, draws, faults_of, layer, planted, recurrence
from tests.support import HAS_GPU

pytestmark = [
    pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA device and the extra cuda"),
    pytest.mark.usefixtures("_faulty_backend"),
]


@pytest.mark.parametrize("dtype", [np.float32, BF16, np.float16])
@pytest.mark.parametrize("function", [layer, recurrence])
def test_a_healthy_run_is_cleared(function, dtype):
    found = api.audit(function, *draws((128, 128), (128, 128), dtype=dtype), backend="cuda")
    assert found.passed, str(found)


def test_tf32_is_a_fault_only_where_highest_was_asked():
    inputs = draws((128, 128), (128, 128))
    found = api.audit(lambda x, w: x @ w, *inputs, backend="cuda")
    assert found.passed and "reduced-precision" in str(found)
    backend = planted("narrow-factors", "dot_general") + "+on=cuda"
    found = api.audit(lambda x, w: jax.lax.dot(x, w, precision="highest"), *inputs, backend=backend)
    assert faults_of(found) == [("dot_general", "reduced-precision")]
