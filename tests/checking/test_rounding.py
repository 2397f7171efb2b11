"""`--allow rounding` passes what rounding explains, and nothing else."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xladiff as api
from tests.support import CASES, identity, needs_old_jax, table_of, write, xladiff

BF16 = jnp.bfloat16
EPSILON = {np.float32: 2.0**-24, BF16: 2.0**-8, np.float16: 2.0**-11, np.float64: 2.0**-53}


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def judged(function, *inputs, expected, backend="cpu"):
    verdict = api.check(function, *inputs, expected=expected, allow="rounding", backend=backend, x64=True)
    assert verdict.passed == (verdict.rounding == "within"), str(verdict)
    return verdict.rounding


def layer(x, w, xp=jnp):
    return xp.tanh(x @ w / 8) * x.sum(1, keepdims=True)


def precisely(function, *inputs):
    return function(*(x.astype(np.longdouble) for x in inputs), xp=np).astype(np.float64)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", EPSILON)
def test_a_true_golden_passes_and_one_that_is_slightly_off_does_not(dtype):
    inputs = np.abs(normal(16, 64, dtype=dtype)), normal(64, 32, dtype=dtype, seed=1)
    true = precisely(layer, *inputs)
    assert api.check(layer, *inputs, expected=true.astype(dtype), x64=True).status == "differs"
    assert judged(layer, *inputs, expected=true.astype(dtype)) == "within"
    assert judged(layer, *inputs, expected=(true * (1 + 64 * EPSILON[dtype])).astype(dtype)) == "beyond"


def test_a_bf16_dot_that_drops_its_last_term_is_beyond():
    x, w = normal(8, 64, dtype=BF16), normal(64, 8, dtype=BF16, seed=1)
    dropped = x[:, :-1].astype(float) @ w[:-1].astype(float)
    assert judged(jnp.dot, x, w, expected=dropped.astype(BF16)) == "beyond"


def test_one_wrong_element_among_many_is_named():
    inputs = normal(64, 64), normal(64, 64, seed=1)
    golden = precisely(layer, *inputs).astype(np.float32)
    golden[40, 7] += 1e-3
    verdict = api.check(layer, *inputs, expected=golden, allow="rounding")
    detail = verdict.rounding_detail
    assert (verdict.outputs[0].mismatches, detail.element, detail.far) == (1, (40, 7), "other")
    assert 1e-7 < detail.sharpness < 1e-4


def test_a_near_tie_excuses_only_what_hangs_on_it():
    def choose(x):
        scores = jnp.stack([(x[0] + x[1]) + x[2], x[0] + (x[1] + x[2]), x[0]])
        return scores.argmax(), x * 3

    x = np.float32([0.1, 0.2, 0.4])
    choice, tripled = jax.device_get(jax.jit(choose)(x))
    assert judged(choose, x, expected=(1 - choice, tripled)) == "within"
    assert judged(choose, x, expected=(np.int32(2), tripled)) == "beyond"
    assert judged(choose, x, expected=(1 - choice, tripled * np.float32(1.001))) == "beyond"


@pytest.mark.slow
def test_chaos_is_unknown_and_points_at_audit():
    def logistic_map(x):
        return jax.lax.fori_loop(0, 200, lambda _, x: 3.99 * x * (1 - x), x)

    x = np.linspace(0.1, 0.9, 32, dtype=np.float32)
    verdict = api.check(logistic_map, x, expected=np.full_like(x, 0.5), allow="rounding")
    assert (verdict.exit_status, verdict.rounding) == (3, "unknown") and "audit" in str(verdict)


@pytest.mark.parametrize(
    ("golden", "rounding"), [(3, "within"), (0, "within"), (5, "unknown"), (1e4, "beyond")]
)
def test_a_sum_that_cancels_passes_only_with_a_value_that_some_order_gives(golden, rounding):
    x = np.float32([1e8, 3, -1e8, 0])
    assert judged(jnp.sum, x, expected=np.float32(golden)) == rounding


def test_underflow_is_rounding_but_a_lost_normal_number_is_not():
    x = np.float32([-80, -100, -200])
    true = np.exp(x.astype(float)).astype(np.float32)
    assert judged(jnp.exp, x, expected=true) == "within"
    assert judged(jnp.exp, x, expected=0 * true) == "beyond"


def test_an_overflow_is_no_rounding():
    x = np.float32([3e38, 1])
    assert judged(lambda x: x * 2 / 2, x, expected=x * 0.75) != "within"


def test_an_integer_with_no_float_before_it_is_exact():
    x = np.arange(4, dtype=np.int32)
    assert judged(lambda x: x * 3, x, expected=x * 3 + (x == 2)) == "beyond"


def test_an_op_that_the_reference_lacks_is_named_and_does_not_pass(tmp_path):
    script = write(tmp_path / "copy.sh", '#!/bin/sh\ncp "$2/in0.npy" "$3/out0.npy"\n')
    script.chmod(0o755)
    call = "stablehlo.custom_call @my_kernel(%a) : (tensor<f32>) -> tensor<f32>"
    module = identity("f32").replace("return %a", f"%0 = {call}\n  return %0")
    verdict = api.check(
        module, "f32=2", expected="f32=2.0000002", allow="rounding", backend=f"command@{script}"
    )
    assert (verdict.status, verdict.rounding) == ("unknown", "unknown") and "my_kernel" in str(verdict)


@needs_old_jax
def test_a_library_function_past_its_limit_is_beyond():
    result = xladiff("sweep", CASES / "verdicts/log1p-f64", "--allow", "rounding", "--json").result
    assert (result["rounding"], result["rounding_detail"]["far"]) == ("beyond", "output")


@pytest.mark.slow
@pytest.mark.usefixtures("_faulty_backend")
def test_diff_needs_no_majority_to_suspect_what_is_beyond():
    inputs, faulty = (normal(16, 64), normal(64, 32, seed=1)), "inexact+function=tanh"
    assert api.diff(layer, *inputs, backends=["cpu", faulty]).suspects == (faulty,)
    assert not api.diff(layer, *inputs, backends=["cpu", "interpreter"])
    assert api.diff(layer, *inputs, backends=["cpu", "interpreter"], allow="rounding")


@pytest.mark.slow
def test_a_float_model_is_recorded_with_its_allowance(tmp_path):
    inputs, backends = (normal(16, 64), normal(64, 32, seed=1)), ["cpu", "interpreter"]
    assert not api.record(layer, *inputs, output=tmp_path / "case", backends=backends)
    assert api.record(layer, *inputs, output=tmp_path / "case", backends=backends, allow="rounding")
    assert table_of(tmp_path / "case")["tolerance"] == {"allow": ["rounding"]}
    words = "sweep", tmp_path / "case", "-b", "reference", "--json"
    assert xladiff(*words).statuses == ["within-tolerance"]
    assert xladiff(*words, "--exact").statuses == ["differs"]
