"""Where a program loses its own digits, and which NaN matters."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import xladiff as api
from benchmarks.models import FAMILIES
from benchmarks.unstable import fresh, tuned
from benchmarks.unstable.twins import BF16, F16, F32, normal, uniform
from xladiff.model import BackendSpec, Case, Source
from xladiff.runtime import Session
from xladiff.triage import audit_case

REFERENCE = BackendSpec.parse("reference")


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """The stability that an audit finds on the reference backend, which compiles nothing."""
    folder = tmp_path_factory.mktemp("modules")

    def analyse(function, *inputs):
        leaves, path = jax.tree.leaves(inputs), folder / f"{len(list(folder.iterdir()))}.mlir"
        with jax.enable_x64(any(each.dtype == np.float64 for each in leaves)):
            path.write_text(jax.jit(function, keep_unused=True).lower(*inputs).as_text(debug_info=True))
        case = Case("case", Source.of_file(path), tuple(map(np.asarray, leaves)))
        return audit_case(session, case, backend=REFERENCE).stability

    with Session(backends=[REFERENCE]) as session:
        yield analyse


def line_of(location):
    return int(location.split(":")[-2])


def line_with(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(at for at, line in enumerate(lines) if text in line)


def normalize(x):
    mean = x.mean(-1, keepdims=True)
    variance = (x * x).mean(-1, keepdims=True) - mean * mean
    return {"normal": (x - mean) * lax.rsqrt(variance + 1e-5), "mean": mean}


OFFSET = normal(F32, 2, 64, mean=300, deviation=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("twins", "kind", "wider"),
    [
        (tuned.layer_norm_with_one_offset_row, "cancellation", "f64"),
        (tuned.one_minus_cosine, "cancellation", None),
        (tuned.alternating_series, "cancellation", "f64"),
        (fresh.shoelace_far_from_the_origin, "cancellation", "f64"),
        (fresh.window_sums_from_a_cumulative_sum, "cancellation", "f32"),
        (tuned.gradient_of_cross_entropy, "cancellation", "f64"),
        (tuned.log_of_one_plus, "absorption", "f64"),
        (tuned.running_sum_bf16, "absorption", "f32"),
        (tuned.segment_sum_bf16, "absorption", "f32"),
        (tuned.attention_scaled_too_late_f16, "overflow", "f32"),
        (fresh.summed_loss_f16, "overflow", "f32"),
        (tuned.likelihood_as_a_product, "underflow", "f64"),
        (tuned.positions_in_bf16, "cast", "f32"),
        (tuned.gaussian_process, "ill-conditioned", "f64"),
        (tuned.logistic_map, "amplification", None),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_it_names_the_line_the_kind_and_the_type_that_helps_and_clears_the_twin(analysed, twins, kind, wider):
    worst = analysed(twins.unstable, *twins.inputs).unstable[0]
    assert line_of(worst.op.place.location) in twins.marked
    assert (worst.kind, worst.remedy.type) == (kind, wider)
    assert analysed(twins.sound, *twins.inputs).unstable == ()


def test_audit_reports_it_and_blames_no_compiler():
    found = api.audit(normalize, OFFSET)
    (op,) = found.unstable
    assert (found.exit_status, found.faults, op["name"]) == (0, [], "stablehlo.subtract")
    assert line_of(op["location"]) == line_with(normalize, "variance =")
    assert op["digits_before"] > 6 and op["digits_after"] == 0
    assert [(each["name"], each["digits"]) for each in op["outputs"]] == [("normal", 0)]
    assert op["remedy"]["type"] == "f64" and op["remedy"]["digits"] > 4
    assert "| variance = (x * x).mean(-1, keepdims=True) - mean * mean" in str(found)
    assert found.first_nonfinite is None or found.first_nonfinite["made_by"] == "program"


@pytest.mark.slow
def test_a_nan_that_hangs_on_the_last_bit_is_no_fault_of_the_compiler():
    def angle_to_itself(x):
        unit = x / jnp.linalg.norm(x)
        return jnp.arccos(unit @ unit)

    rows = (normal(F32, 64, seed=seed) for seed in range(64))
    broken = [x for x in rows if np.isnan(jax.jit(angle_to_itself)(x))][:3]
    assert broken
    for found in (api.audit(angle_to_itself, x) for x in broken):
        assert (found.faults, found.first_nonfinite["made_by"]) == ([], "program")


def test_the_remedy_widens_only_the_layer_that_needs_it_and_holds_on_the_compiler(analysed):
    def model(x, w, wide=()):
        for index in range(3):
            with jax.named_scope(f"layer{index}"):
                x = jnp.tanh(x @ w) * (400 if index == 1 else 1)
                y = x.astype(F32) if index in wide else x
                x = (y * lax.rsqrt((y * y).mean(-1, keepdims=True))).astype(F16)
        return x

    inputs = normal(F16, 4, 32), normal(F16, 32, 32, deviation=0.2, seed=1)
    (found,) = analysed(model, *inputs).unstable
    assert found.remedy.is_complete and {place.scope for place in found.remedy.ops} == {"layer1"}
    true = jax.jit(lambda x, w: model(x, w, range(3)))(*inputs)
    assert np.allclose(jax.jit(lambda x, w: model(x, w, [1]))(*inputs), true, atol=0.02)


def flat_or_not(x):
    variance = (x * x).mean() - x.mean() ** 2
    return lax.cond(jnp.abs(variance - 1e-4) < 5e-5, lambda: x, lambda: -x)


@pytest.mark.parametrize(
    ("function", "inputs", "name"),
    [
        (flat_or_not, (OFFSET,), "stablehlo.subtract"),
        (
            lambda x: ((x * x).mean(-1) - x.mean(-1) ** 2).argmax(-1),
            (normal(F32, 8, 4, 16, mean=300, deviation=0.01),),
            "stablehlo.subtract",
        ),
        (
            lambda ids, x: x[ids.astype(BF16).astype(int)],
            (np.arange(300, 332, dtype=np.int32), normal(F32, 400)),
            "stablehlo.convert",
        ),
    ],
)
def test_digits_that_only_a_branch_or_an_index_needs_count(analysed, function, inputs, name):
    assert analysed(function, *inputs).unstable[0].op.place.name == name


def bias_before_a_norm(bias, x):
    return jnp.tanh(jax.nn.standardize(x + bias, axis=0) + x).sum()


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (lambda a, b: a @ b, (normal(BF16, 32, 64), normal(BF16, 64, 32, seed=1))),
        (lambda x: x + 1e-3 * ((1 + x * 1e-6) - 1), (uniform(F32, 1, 2, 16),)),  # lost, but not needed
        (
            lambda x: jnp.where(x < 1e-2, x - x * x / 2, jnp.log(1 + x)) * 1.0,
            (np.logspace(-9, -3, 8, dtype=F32),),
        ),
        (lambda b, x: 1e-9 + jax.grad(bias_before_a_norm)(b, x), (normal(F32, 8), normal(F32, 64, 8))),
        (jnp.fft.rfft, (np.sin(np.arange(256) * np.pi / 16).astype(F32),)),
        (lambda x: jnp.floor(x * 0.1 * 10), (np.arange(64, dtype=F32),)),  # ties
        (lambda a: jax.scipy.linalg.lu(a), (np.sign(normal(F32, 8, 8)) + np.eye(8, dtype=F32),)),
    ],
)
def test_what_harms_no_output_is_no_finding(analysed, function, inputs):
    found = analysed(function, *inputs)
    assert (found.unstable, found.unknown) == ((), "")


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [F32, BF16])
def test_a_training_step_of_a_transformer_is_sound(analysed, dtype):
    model = FAMILIES["training-step"](dtype)
    found = analysed(model.__call__, model.inputs)
    assert found.unstable == () and len(found.op_digits) > 300


@pytest.mark.slow
def test_a_run_that_outgrows_its_record_is_followed_all_the_same():
    def long_after_the_loss(x):
        small = (x + 1e6) - 1e6
        for _ in range(12):  # each of these values takes 6 MiB, and the first record holds 64
            small = small * x
        return small

    (op,) = api.audit(long_after_the_loss, uniform(F32, 0.1, 0.2, 1 << 19)).unstable
    assert line_of(op["location"]) == line_with(long_after_the_loss, "1e6") and op["kind"] == "cancellation"


@pytest.mark.slow
def test_a_loop_that_is_too_long_is_said_to_be():
    found = api.audit(lambda x: lax.fori_loop(0, 150_000, lambda _, y: y + x, x), np.float32(1))
    assert "more than 400,000" in found.stability_unknown and found.unstable == []


@pytest.mark.slow
def test_explain_does_not_doubt_a_golden_that_is_the_true_value():
    def scaled(x):
        return jnp.exp(x) / x**2

    x, true = np.float32([90]), np.float32([np.exp(90.0) / 8100])
    found = api.explain(scaled, x, expected=true)
    assert (found.cause, found.op["name"]) == ("instability", "stablehlo.exponential")
    assert "may be what is wrong" not in str(found) and "the golden is the true value" in str(found)
    assert api.explain(scaled, x, expected=true / 2).cause != "instability"


def test_an_infinity_that_is_discarded_is_harmless_and_hides_nothing():
    def inverse(x):
        return jnp.where(x == 0, 1, 1 / x)

    born = api.audit(inverse, np.float32([0, -2])).first_nonfinite
    assert (born["name"], born["harmless"], born["outputs"]) == ("stablehlo.divide", True, [])
    born = api.audit(lambda x: jnp.log(inverse(x)), np.float32([0, -2])).first_nonfinite
    assert (born["name"], born["harmless"], born["operands"]) == ("stablehlo.log", False, ("-0.5",))


def test_it_goes_by_elements_through_a_loop(analysed):
    def last_row(x):
        rows = lax.scan(lambda _, row: (None, jnp.sqrt(row)), None, x)[1]
        return rows[2:].T @ jnp.ones(2)

    born = analysed(last_row, np.float32([[-1, 1], [1, -2], [1, 1], [1, -4]])).birth
    assert (born.op.place.name, born.op.trips, born.op.operands) == ("stablehlo.sqrt", (3,), ("-4.0",))


def test_a_nan_that_an_argmax_swallows_is_not_harmless():
    born = api.audit(lambda x: jnp.log(x).argmax(), np.float32([1, -1, 3])).first_nonfinite
    assert (born["name"], born["harmless"]) == ("stablehlo.log", False) and "integer" in born["evidence"]


def test_a_failed_factorization_is_a_birthplace(analysed):
    born = analysed(lambda a: jnp.linalg.cholesky(a).sum(0), np.float32([[1, 2], [2, 1]])).birth
    assert "not positive definite" in born.op.evidence and "down to -1" in born.op.evidence


@pytest.mark.parametrize("function", [jnp.linalg.inv, jnp.median, jax.scipy.special.ndtr])
def test_a_function_that_answers_a_nan_with_a_nan_is_not_its_birthplace(analysed, function):
    born = analysed(lambda a: function(jnp.log(a)), np.float32([[3, 2], [-2, 5]])).birth
    assert (born.op.place.name, born.op.operands) == ("stablehlo.log", ("-2.0",))


def test_padding_that_the_forward_pass_masks_leaks_in_the_backward_pass(analysed):
    def loss(w, x, present):
        predicted = x @ w
        return jnp.where(present, predicted, 0).sum()

    x = np.float32([[1, 2], [np.nan, np.nan]])
    born = analysed(jax.value_and_grad(loss), np.ones(2, F32), x, np.array([True, False])).birth
    assert (born.op.place.name, born.is_derivative, born.op.outputs) == ("stablehlo.dot_general", True, (1,))
    assert line_of(born.op.place.location) == line_with(loss, "x @ w") and "input" in born.op.evidence


def test_a_gradients_op_is_told_from_the_forward_op_on_its_line(analysed):
    def root(x):
        return jnp.where(x > 0, jnp.sqrt(x), 0).sum()

    at_zero, below = (analysed(jax.grad(root), np.float32([x, 1])).birth for x in (0, -1))
    assert (at_zero.op.place.name, at_zero.is_derivative) == ("stablehlo.divide", True)
    assert (below.op.place.name, below.is_derivative) == ("stablehlo.sqrt", False)
    assert at_zero.leak.place.name == "stablehlo.multiply"


@pytest.mark.parametrize(
    ("function", "dtype", "said"),
    [
        (lambda x: x / (jnp.sqrt(x * x) + 1e-8), F16, "is 0 in f16"),
        (lambda x: jnp.log(jnp.clip(x, 1e-8, 5)), F16, "is 0 in f16"),
        (lambda x: 1 / (1 - 0.999 ** (x + 1)), BF16, "keeps of 1 - 0.001"),
        (lambda x: jax.nn.softmax(jnp.where(x > 5, x, -jnp.inf)), F32, "all masked"),
        (lambda x: jnp.take(x, jnp.array([0, 7])), F32, "out of bounds"),
        (lambda x: jnp.exp(x * 100), F32, "f32 ends at 3.4e+38"),
    ],
)
def test_it_says_what_the_operands_do_not_show(analysed, function, dtype, said):
    assert said in analysed(function, np.array([0, 1], dtype)).birth.op.evidence


@pytest.mark.parametrize(
    ("name", "quoted"), [("model.py", ["| y = ' [2J'"]), ("notes.txt", []), ("link.py", []), ("gone.py", [])]
)
def test_only_python_sources_are_quoted_and_only_as_text(tmp_path, name, quoted):
    for file in ("notes.txt", "model.py"):
        (tmp_path / file).write_bytes(b"\xef\xbb\xbfx = 1\r\n  y = '\x1b[2J'\r\n")
    (tmp_path / "link.py").symlink_to(tmp_path / "notes.txt")
    module = f"""func.func @main(%x: tensor<f32>) -> tensor<f32> {{
      %y = stablehlo.log %x : tensor<f32> loc("{tmp_path / name}":2:0)
      return %y : tensor<f32>
    }}"""
    lines = [line.strip() for line in str(api.audit(module, np.float32(-1))).splitlines()]
    assert any(line.startswith("first NaN") and name in line for line in lines)
    assert [line for line in lines if line.startswith("|")] == quoted
