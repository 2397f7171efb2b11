"""audit on a CUDA device."""

import jax
import jax.scipy.stats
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


@pytest.mark.parametrize(
    ("image", "kernel"), [((4, 128, 16, 16), (256, 128, 3, 3)), ((8, 64, 16, 16), (64, 64, 3, 3))]
)
def test_a_convolution_at_the_highest_precision_may_use_any_algorithm_of_cudnn(image, kernel):
    def loss(x, w):
        return jax.numpy.tanh(jax.lax.conv(x, w / 32, (1, 1), "SAME", precision="highest")).sum()

    found = api.audit(jax.grad(loss, (0, 1)), *draws(image, kernel), backend="cuda")
    assert found.passed, str(found)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [(jax.scipy.special.i1e, BF16), (lambda x: jax.scipy.stats.gamma.logpdf(x, abs(x) + 1), np.float32)],
)
def test_a_special_function_is_not_accused(function, dtype):
    found = api.audit(function, *draws((64, 64), dtype=dtype), backend="cuda")
    assert not found.faults, str(found)
