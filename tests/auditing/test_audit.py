"""audit, on healthy programs, on real faults, and on faults that tests/plugins/planted.py plants in XLA."""

import inspect
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import xladiff as api
from tests.support import CASES, binary, needs_old_jax, write, xladiff

pytestmark = pytest.mark.usefixtures("_faulty_backend")

VERDICTS = CASES / "verdicts"
BF16 = jnp.bfloat16
SEGMENT_BYTES = "xladiff.auditing.tracer.LEAST_SEGMENT_BYTES"  # lowered, so that small programs are split


def draws(*shapes, dtype=np.float32):
    chance = np.random.default_rng(0)
    return [(chance.standard_normal(shape) * shape[0] ** -0.25).astype(dtype) for shape in shapes]


def planted(fault, op):
    return f"planted+fault={fault}+op={op}"


def faults_of(found):
    return [(each["name"].removeprefix("stablehlo."), each["cause"]) for each in found.faults]


def layer(x, w):
    with jax.named_scope("layer3"), jax.named_scope("attention"):
        scores = x @ w
    return {"params": {"w2": jax.nn.softmax(scores.astype(np.float32) * 3).astype(x.dtype)}, "other": -x}


def recurrence(x, w):
    return lax.fori_loop(0, 6, lambda _, h: jnp.tanh(h @ w), x)


def branches(x, w):
    return lax.cond(x.sum() < 1e9, jax.jit(lambda: x @ w), lambda: x)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, BF16])
@pytest.mark.parametrize("function", [layer, recurrence])
def test_a_healthy_run_is_cleared(function, dtype):
    found = api.audit(function, *draws((8, 32), (32, 32), dtype=dtype))
    assert (found.passed, found.faults, found.unchecked, found.first_nonfinite) == (True, [], [], None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "op", "dtype", "cause"),
    [
        ("dropped-term", "dot_general", BF16, "miscompile"),
        ("function-off", "exponential", np.float32, "miscompile"),
        # These two are no larger than what a skipped rounding to bf16 further up would do.
        ("function-off", "exponential", BF16, "miscompile"),
        ("dropped-summand", "reduce", BF16, "miscompile"),
        ("narrow-factors", "dot_general", np.float32, "reduced-precision"),
        ("narrow-accumulator", "dot_general", BF16, "reduced-precision"),
    ],
)
def test_the_planted_op_is_named_and_no_other(fault, op, dtype, cause):
    found = api.audit(layer, *draws((8, 32), (32, 32), dtype=dtype), backend=planted(fault, op))
    assert set(faults_of(found)) == {(op, cause)}


@pytest.mark.slow
def test_it_speaks_of_the_python_line_the_scope_and_the_pytree():
    found = api.audit(layer, *draws((8, 32), (32, 32)), backend=planted("dropped-term", "dot_general"))
    (fault,) = found.faults
    assert f"test_audit.py:{inspect.getsourcelines(layer)[1] + 2}" in fault["location"]
    assert fault["scope"] == "layer3/attention"
    assert [each["name"] for each in fault["outputs"]] == ["params.w2"]
    assert all(word in str(found) for word in ("layer3/attention", "params.w2", "test_audit.py"))


@pytest.mark.slow
@pytest.mark.parametrize("budget", [1 << 27, 8 << 10])
def test_one_trip_of_a_loop_is_named_also_where_not_all_trips_fit(budget, monkeypatch):
    monkeypatch.setattr(SEGMENT_BYTES, budget)
    found = api.audit(recurrence, *draws((8, 32), (32, 32)), backend=planted("one-trip", "tanh"))
    assert [(each["name"], each["trips"]) for each in found.faults] == [("stablehlo.tanh", (3,))]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_each_kind_of_sum_is_proved_to_be_reassociated(dtype):
    def sums(x, w):
        image = lax.conv(x[None, None], w[None, None, :3, :3], (1, 1), "SAME")
        pooled = lax.reduce_window(x, dtype(0), lax.add, (3, 3), (1, 1), "SAME")
        return x @ w, x[:, :3] @ w[:3], x.sum(1), image, pooled, jax.ops.segment_sum(w, np.arange(300) % 7, 7)

    x, w, imaginary = draws((16, 300), (300, 24), (16, 300), dtype=dtype)
    found = api.audit(sums, x + 1j * imaginary if dtype == np.complex64 else x, w)
    # jax makes three convolutions of a complex one.
    assert found.passed and re.search(r"allowed: +reassociation in [68] ops\n", str(found))


def test_a_loop_that_skips_a_trip_is_named():
    found = api.audit(recurrence, *draws((8, 32), (32, 32)), backend=planted("missing-trip", "while"))
    assert faults_of(found) == [("while", "miscompile")]


def test_a_wrong_branch_is_blamed_on_the_branch_and_not_on_its_ops():
    def choice(x):
        return lax.switch(x[0], [lambda: x + 1, lambda: x * x])

    found = api.audit(choice, np.int32([1, 5]), backend="mutant+fault=first-branch")
    assert faults_of(found) == [("case", "miscompile")]


@pytest.mark.slow
def test_a_log_density_is_not_blamed_for_lgamma_near_its_roots():
    def students_t(x, degrees):
        half = degrees / 2
        normalizer = lax.lgamma(half) + jnp.log(np.pi * degrees) / 2 - lax.lgamma(half + 0.5)
        return normalizer + (half + 0.5) * jnp.log1p(x * x / degrees)

    degrees = np.linspace(0.9, 4.1, 129, dtype=np.float32)
    found = api.audit(students_t, degrees[::-1], degrees)
    assert found, str(found)


def test_a_rounding_may_be_skipped_on_the_way_out_of_a_known_branch():
    def known(x):
        return lax.cond(jnp.int32(3) > 2, lambda: x * x, lambda: x).astype(np.float32) + 1

    assert api.audit(known, *draws((64,), dtype=BF16))


def test_a_loop_that_ends_against_its_float_condition_is_a_fault():
    def growing(x):
        return lax.while_loop(lambda y: (y * y).sum() < 99, lambda y: y * 1.5, x)

    found = api.audit(growing, np.float32([0.1, 0.3]), backend="mutant+fault=no-trip")
    assert faults_of(found) == [("while", "miscompile")]


def test_an_inner_loop_that_is_longest_in_a_late_trip_is_judged():
    def nest(x, n):
        return lax.fori_loop(0, n, lambda i, y: lax.fori_loop(0, 30 * (i == 20), lambda j, z: z + j, y), x)

    assert api.audit(nest, np.int32(1), np.int32(25), backend="mutant")


def test_a_long_loop_in_a_branch_is_judged_in_several_runs(monkeypatch):
    def guarded(x):
        return lax.cond(x[0] > 0, lambda: lax.fori_loop(0, 6, lambda _, h: jnp.tanh(h), x), lambda: x)

    monkeypatch.setattr(SEGMENT_BYTES, 1 << 14)
    found = api.audit(guarded, np.float32([1, 2]), backend=planted("one-trip", "tanh"))
    assert ([op["trips"] for op in found.faults], found.unchecked) == ([(3,)], [])


def test_it_looks_into_a_call_in_a_branch():
    found = api.audit(branches, *draws((8, 32), (32, 32)), backend=planted("dropped-term", "dot_general"))
    assert faults_of(found) == [("dot_general", "miscompile")]


@pytest.mark.parametrize("dtype", [np.float32, BF16])
def test_a_fault_that_needs_two_ops_fused_names_both(dtype):
    inputs = draws((8, 32), (32, 32), dtype=dtype)
    found = api.audit(lambda x, w: jnp.tanh(x @ w + x), *inputs, backend=planted("fused-pair", "add"))
    (fault,) = found.faults
    assert [each["name"] for each in fault["together"]] == ["stablehlo.dot_general", "stablehlo.add"]


def test_a_cut_between_segments_loses_no_op_and_no_neighbour(monkeypatch):
    monkeypatch.setattr(SEGMENT_BYTES, 8 << 10)
    (x,) = draws((8, 32))

    def chain(x):
        for _ in range(3):
            x = jnp.tanh(x * x + x)
        return x

    found = api.audit(chain, x, backend=planted("beside-its-feeder", "add"))
    assert faults_of(found) == [("add", "miscompile")] * 3
    found = api.audit(chain, x, backend=planted("function-off", "tanh"))
    assert faults_of(found) == [("tanh", "miscompile")] * 3


def audited(case, *words):
    outcome = xladiff("audit", case, "--json", *words)
    return outcome.status, outcome.result


def test_what_a_compiler_may_do_across_ops_is_allowed_and_named():
    status, result = audited(CASES / "bugs" / "fused-multiply-add")
    if result["status"] == "exact":
        pytest.skip("this CPU has no FMA")
    assert (status, result["allowed"], result["same_bits"]) == (0, {"fma": 1}, False)


def test_every_result_of_an_op_counts_for_its_cause():
    status, result = audited(CASES / "bugs" / "two-operand-scatter-set")
    assert (status, result["faults"][0]["cause"]) == (1, "miscompile")


@needs_old_jax
def test_it_leads_from_an_fma_to_the_nans():
    status, result = audited(VERDICTS / "softmax-scaled-large")
    born = result["first_nonfinite"]
    assert (status, born["name"], born["made_by"]) == (1, "stablehlo.exponential", "compiler")
    assert (born["after"]["name"], born["after"]["cause"]) == ("stablehlo.subtract", "fma")


def test_an_overflow_that_the_program_calls_for_is_named_and_no_fault():
    status, result = audited(VERDICTS / "asinh-gradient-large")
    born = result["first_nonfinite"]
    assert (status, born["name"], born["kind"], born["made_by"]) == (0, "chlo.square", "inf", "program")


def test_a_mask_is_not_the_first_infinity():
    def attention(x):
        return jnp.log(jax.nn.softmax(jnp.where(jnp.tri(8, dtype=bool), x, -jnp.inf)) - 0.5)

    born = api.audit(attention, *draws((8, 8))).first_nonfinite
    assert (born["name"], born["kind"], born["made_by"]) == ("stablehlo.log", "nan", "program")
    assert born["operands"][0].startswith("-0.")


def test_a_nan_that_was_given_is_traced_to_its_input():
    found = api.audit(lambda x, w: x * w, np.float32([1, 2]), np.float32([1, np.nan]))
    assert found.first_nonfinite is None and "given NaN:  input 1 (w)" in str(found)


@pytest.mark.slow
def test_a_nan_of_the_compiler_is_a_fault_and_reduce_keeps_it(tmp_path):
    inputs, backend = draws((8, 32), (32, 32)), planted("stray-nan", "divide")
    born = api.audit(layer, *inputs, backend=backend).first_nonfinite
    assert (born["name"], born["made_by"]) == ("stablehlo.divide", "compiler")
    assert api.reduce(layer, *inputs, backend=backend, output=tmp_path / "small").ops == 1
    (output,) = xladiff("sweep", tmp_path / "small", "-b", backend, "--json").result["outputs"]
    assert output["first"][0]["actual"] == "nan"


@pytest.mark.slow
def test_explain_and_reduce_find_a_fault_that_bf16_hides_in_the_outputs(tmp_path):
    inputs, backend = draws((8, 256), (256, 256), dtype=BF16), planted("dropped-term", "dot_general")
    found = api.explain(layer, *inputs, expected=layer(*map(jnp.asarray, inputs)), backend=backend)
    assert (found.cause, found.op["name"], found.rounding) == (
        "miscompile",
        "stablehlo.dot_general",
        "beyond",
    )
    reduced = api.reduce(layer, *inputs, backend=backend, output=tmp_path / "small")
    assert (reduced.cause, reduced.ops) == ("miscompile", 1)


def test_explain_says_where_the_nan_of_an_exact_run_is_born():
    found = api.explain(jnp.sqrt, np.float32([4, -1]), allow="nan-payload")
    assert found.passed and found.first_nonfinite["operands"] == ("-1.0",)


def test_what_cannot_be_judged_does_not_pass(tmp_path):
    module = write(tmp_path / "model.mlir", binary("add"))
    status, result = audited(module, "--seconds", "0.001")
    assert (status, result["rounding"], result["unchecked"][0]["evidence"]) == (
        3,
        "unknown",
        "the time ran out",
    )


@pytest.mark.slow
def test_a_fault_deep_in_a_long_chain_is_named():
    def chain(x):
        for step in range(16):
            x = x * (0.5 + step / 64) + 0.25
        return jnp.tanh(x * 0.75)

    (x,) = draws((64,))
    assert api.audit(chain, x).passed
    assert faults_of(api.audit(chain, x, backend=planted("function-off", "tanh"))) == [("tanh", "miscompile")]
