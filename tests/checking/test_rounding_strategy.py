"""`--allow rounding` settles a question about compilers op by op, and one about values where it is sharp."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import sparse

import xladiff as api

pytestmark = pytest.mark.usefixtures("_faulty_backend")

BF16 = jnp.bfloat16


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def checked(function, *inputs, expected, backend="cpu"):
    return api.check(function, *inputs, expected=np.asarray(expected), allow="rounding", backend=backend)


def orbit(x):
    def step(_, p):
        x, y, z = p
        return p + 0.016 * jnp.stack([10 * (y - x), x * (28 - z) - y, x * y - 2.6 * z])

    return lax.fori_loop(0, 1500, step, x)


def logistic_map(x):
    return lax.fori_loop(0, 60, lambda _, c: 3.9 * c * (1 - c), x)


def deep(x, w):
    for _ in range(6):
        x = x + jnp.tanh(x @ w) * 0.5
    return x


@pytest.mark.slow
def test_a_chaotic_orbit_is_proved_op_by_op():
    x = np.float32([1.1, 2.3, 20.7])
    verdict = checked(orbit, x, expected=jax.jit(orbit)(x), backend="reference")
    assert verdict.status == "within-tolerance"
    assert verdict.outputs[0].max_abs_diff > 0.1
    assert verdict.rounding_detail.evidence in ("op-by-op", "lawful-runs")
    assert "every op is lawful" in str(verdict)


@pytest.mark.slow
def test_a_chaotic_golden_that_no_backend_gives_is_unknown():
    x = np.random.default_rng(0).uniform(0.1, 0.9, 64).astype("f4")
    verdict = checked(logistic_map, x, expected=x[::-1])
    assert (verdict.status, verdict.exit_status) == ("unknown", 3)


@pytest.mark.slow
def test_a_plain_run_of_zeros_passes_neither_audit_nor_check():
    x, backend = np.linspace(0.1, 0.9, 64, dtype="f4"), "planted+fault=zeros-unless-exposed+op=while"
    assert api.audit(logistic_map, x, backend=backend).exit_status in (1, 3)
    assert not checked(logistic_map, x, expected=jax.jit(logistic_map)(x), backend=backend)


def test_a_fault_in_f32_is_reported_with_its_op_and_with_the_elements_that_it_spoils():
    def program(x, y):
        return jnp.tanh(x * y) / 3

    inputs, backend = (normal(8, 32), normal(8, 32, seed=1)), "planted+fault=edge-element+op=multiply"
    verdict = checked(program, *inputs, expected=jax.jit(program)(*inputs), backend=backend)
    detail = verdict.rounding_detail
    assert [op.name for op in detail.ops] == ["stablehlo.multiply"]
    assert (detail.output, detail.element, verdict.outputs[0].mismatches) == (0, (7, 31), 1)
    assert detail.ratio > 1000


@pytest.mark.slow
def test_a_fault_that_the_noise_of_bf16_hides_fails_with_its_op():
    inputs = normal(8, 32, dtype=BF16), normal(32, 32, dtype=BF16, seed=1) / 6
    golden = jax.jit(deep)(*inputs)
    assert checked(deep, *inputs, expected=golden, backend="reference")
    verdict = checked(deep, *inputs, expected=golden, backend="planted+fault=function-off+op=tanh")
    assert verdict.exit_status == 1
    assert {op.name for op in verdict.rounding_detail.ops} == {"stablehlo.tanh"}
    assert Path(__file__).name in str(verdict)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 3000])
def test_a_fault_that_needs_its_feeder_is_status_1_with_its_op(scale):
    """Large operands let the rounding of the subtraction excuse the op, and then the outputs tell."""

    def weights(x):
        return jnp.exp(x - x.max(-1, keepdims=True))

    x = normal(8, 64) + np.float32(scale)
    found = api.audit(weights, x, backend="planted+fault=alternate-lanes+op=exponential")
    assert (found.exit_status, [each["name"] for each in found.faults]) == (1, ["stablehlo.exponential"])


def test_a_bf16_bug_within_a_blunt_envelope_is_unknown():
    def loop(x, trips=100):
        return lax.fori_loop(0, trips, lambda _, c: c + x * 0.01, x)

    x = normal(8, 64, dtype=BF16)
    verdict = checked(lambda x: loop(x), x, expected=loop(x, 99))
    assert (verdict.status, verdict.exit_status) == ("unknown", 3)


def test_the_report_leads_with_the_outputs_that_are_cleared_and_those_that_are_not():
    def both(x):
        return {"mean": x.mean(), "variance": (x * x).mean() - x.mean() ** 2}

    x = 300 + 0.05 * normal(256)
    truth = {"mean": np.float32(x.mean(dtype="f8")), "variance": np.float32(x.var(dtype="f8"))}
    verdict = api.check(both, x, expected=truth, allow="rounding")
    assert verdict.exit_status == 3
    assert str(verdict).splitlines()[1:3] == [
        "  not cleared: 1 output (variance)",
        "  cleared: 1 output (mean)",
    ]


@pytest.mark.slow
def test_inputs_so_large_that_they_wait_in_a_file_are_audited_too():
    table = np.full((1 << 20, 17), 0.3, BF16)
    table[:2] = normal(2, 17)

    def model(table):
        return jnp.tanh(table[:2] * 0.7) * 0.9 + table[:2]

    verdict = checked(
        model, table, expected=jax.jit(model)(table), backend="planted+fault=function-off+op=tanh"
    )
    assert [op.name for op in verdict.rounding_detail.ops] == ["stablehlo.tanh"]


ONE_OP = {
    "a product 1 ULP off": (jnp.multiply, [1.1], [3.7], np.nextafter(np.float32(1.1) * np.float32(3.7), 9)),
    "a tie rounded away from even": (jnp.add, [2**24], [1], 2**24 + 2),
    "a zero of the other sign": (jnp.multiply, [-1], [0], 0),
}


@pytest.mark.parametrize("name", ONE_OP)
def test_one_correctly_rounded_op_has_one_right_result(name):
    function, x, y, wrong = ONE_OP[name]
    assert checked(function, np.float32(x), np.float32(y), expected=np.float32([wrong])).exit_status == 1


def test_a_conversion_that_truncates_is_beyond_as_a_golden_and_on_a_backend():
    def scaled(x):
        return (jnp.tanh(x) * 3).astype(BF16)

    x = normal(512)
    wide = np.asarray(jnp.tanh(x) * 3)
    assert checked(scaled, x, expected=(wide.view("u4") >> 16).astype("u2").view(BF16)).rounding == "beyond"
    verdict = checked(scaled, x, expected=scaled(x), backend="planted+fault=truncating+op=convert")
    assert [op.name for op in verdict.rounding_detail.ops] == ["stablehlo.convert"]


def test_two_nans_agree_whatever_their_signs_and_the_report_says_so():
    x = np.float32([-1, 4])
    for nan in (np.nan, -np.nan):
        verdict = checked(lambda x: jnp.sqrt(x) * 2, x, expected=np.float32([nan, 4]))
        assert verdict.passed
        assert verdict.status == "exact" or "NaN" in str(verdict)
    assert not checked(lambda x: jnp.sqrt(x) * 2, x, expected=np.float32([0, 4]))


def test_a_nan_that_xla_loses_is_a_fault_only_if_an_output_shows_it():
    def masked(x):
        return jnp.inf * (x > 0).astype(x.dtype)

    x = np.float32([-1, 2, -3])
    assert api.audit(lambda x: jnp.where(x > 0, masked(x), x), x).passed
    assert [each["cause"] for each in api.audit(masked, x).faults] == ["nan-handling"]


def test_a_backend_that_declares_nothing_is_not_accused_of_tf32_but_of_anything_else():
    x, w = normal(16, 16), normal(16, 16, seed=1)

    def on(fault):
        return checked(
            jnp.dot, x, w, expected=jnp.dot(x, w), backend=f"undeclared+fault={fault}+op=dot_general"
        )

    verdict = on("narrow-factors")
    assert (verdict.exit_status, "arithmetic=flush,tf32" in str(verdict)) == (3, True)
    assert on("product-off").exit_status == 1


@pytest.mark.slow
def test_an_opaque_call_is_named_and_can_be_accepted():
    matrix = sparse.BCSR.fromdense(normal(8, 8))

    def model(x):
        return jnp.sin(matrix @ jnp.tanh(x))

    x = normal(8, 4, seed=1)
    golden = np.asarray(jax.jit(model)(x))
    verdict = checked(model, x, expected=golden, backend="reference")
    (op,) = verdict.rounding_detail.ops
    assert (verdict.status, f"--allow rounding,call:{op.call}" in str(verdict)) == ("unknown", True)

    def accepting(expected):
        return api.check(
            model, x, expected=expected, allow=["rounding", f"call:{op.call}"], backend="reference"
        )

    assert accepting(golden).status == "within-tolerance"
    assert not accepting(golden * 1.01)
