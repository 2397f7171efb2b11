"""The reference's special functions, transforms, generators and library calls, against mpmath and XLA."""

import jax
import jax.scipy.linalg
import mpmath as mp
import numpy as np
import pytest
from jax import lax

from xladiff.backends import parse_arithmetic
from xladiff.base import ELEMENTS, Rounding, TensorType
from xladiff.ir import Block, Graph, Op, Value, single_op_graph, to_text
from xladiff.model import CPU, Source
from xladiff.ops import routine_of, widen
from xladiff.oracle import evaluate, judge_op, op_bounds
from xladiff.runtime import Session

MODEL = parse_arithmetic("cpu")


@pytest.fixture
def backend():
    return CPU


def normal(dtype, *shape, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def op_of(name, inputs, *types, **attributes):
    operands = tuple(Value(TensorType.of(each)) for each in inputs)
    results = tuple(Value(TensorType.parse(type)) for type in types) or (Value(operands[0].type),)
    return Op(name, operands, results, attributes)


def graph_of(op):
    return Graph(Block(op.operands, (op,), op.results))


def on_xla(backend, graph, inputs):
    with Session() as session:
        return session.run(session.load(Source.of_text(to_text(graph))), backend, inputs).outputs


def misjudgements(backend, op, inputs, results, spoiled, error):
    """XLA's results must be within rounding, and no longer so once one of them is off by `error`."""
    model, name = parse_arithmetic(backend.name), f"{routine_of(op) or op.name} of {inputs[0].shape}"
    judgement = judge_op(op, inputs, results, model)
    if judgement.rounding is not Rounding.WITHIN:
        yield f"{name}: result {judgement.result} is at {judgement.ratio:.3g} times its limit"
    for at in spoiled:
        wrong = [(x * (1 + error)).astype(x.dtype) if index == at else x for index, x in enumerate(results)]
        if judge_op(op, inputs, wrong, model).rounding is not Rounding.BEYOND:
            yield f"{name}: a wrong result {at} passes"


SPREAD = [1e-30, 1e-9, 0.3, 0.9, 1.2499, 1.25, 2.5, 7.7, 9.1]
NEAR_ROOTS = [
    1 - 2**-24,
    1 + 2**-23,
    2 - 2**-23,
    1.4616321449683623,
    -2.4570247382208006,
    -0.5040830082644554,
]
REAL_FUNCTIONS = {
    "erf": (mp.erf, [[*SPREAD, -0.7, -3]]),
    "erfc": (mp.erfc, [[*SPREAD, -0.7, -3]]),
    "erf_inv": (mp.erfinv, [[1e-30, 0.1, -0.5, 0.9, 1 - 2**-24]]),
    "lgamma": (lambda x: mp.loggamma(x).real, [SPREAD + NEAR_ROOTS + [1e30]]),
    "digamma": (mp.digamma, [SPREAD + NEAR_ROOTS + [1e30]]),
    "bessel_i1e": (lambda x: mp.besseli(1, x) / mp.exp(abs(x)), [[*SPREAD, -3, 1e6]]),
    "zeta": (mp.zeta, [[2, 1.001, 3, 12, 2.5], [1, 0.5, -2.5, 40, 1e9]]),
    "polygamma": (mp.polygamma, [[0, 1, 2, 5], [0.3, 1e4, -1.4, 2.5]]),
    "asinh": (mp.asinh, [SPREAD]),
    "acosh": (mp.acosh, [[1 + 2**-23, 3, 1e30]]),
    "atanh": (mp.atanh, [[1e-30, 1 - 2**-24]]),
}


def exact(number):
    top, bottom = number.as_integer_ratio()
    return mp.mpf(top) / bottom


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", REAL_FUNCTIONS)
def test_a_special_function_has_digits_to_spare(name, dtype):
    function, columns = REAL_FUNCTIONS[name]
    inputs = [np.array(column, dtype) for column in columns]
    (bound,) = op_bounds(op_of(f"chlo.{name}", inputs), inputs, MODEL)
    with mp.workprec(300):
        for found, *row in zip(bound.value, *inputs, strict=True):
            true = function(*map(exact, row))
            assert abs(exact(found) - true) <= abs(true) * float(np.finfo(dtype).eps) / 16, row


@pytest.mark.parametrize(
    ("name", "operands", "true"),
    [
        ("zeta", (2, 0.5 - 2**50), np.pi**2),  # a term for each whole number on the way to zero
        ("zeta", (3, 0.5 - 2**50), 2.0**-101),  # which cancel in pairs
        ("zeta", (2, -1e-30), 1e60),
        ("polygamma", (2001, 736), float(mp.polygamma(2001, 736))),
        ("polygamma", (2000, 2), -np.inf),
    ],
)
def test_zeta_far_from_the_usual_operands(name, operands, true):
    inputs = [np.array([each], np.float64) for each in operands]
    (bound,) = op_bounds(op_of(f"chlo.{name}", inputs), inputs, MODEL)
    assert bound.value.astype(np.float64) == pytest.approx([true], rel=1e-10, abs=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["erfc", "erf_inv"])
def test_the_tail_of_an_error_function_is_within_its_limit_but_not_a_scaled_one(name, dtype):
    digits = np.finfo(dtype).nmant
    steps = np.linspace(0, 1, 50_000)
    x = (steps * (9 if digits < 24 else 26) if name == "erfc" else 1 - 2 ** (-digits * steps)).astype(dtype)
    with jax.enable_x64():
        y = np.asarray(jax.jit(getattr(lax, name))(x))
    op = op_of(f"chlo.{name}", [x])
    assert judge_op(op, [x], [y], MODEL).rounding is Rounding.WITHIN
    assert judge_op(op, [x], [y * (1 + 2.0 ** (8 - digits))], MODEL).rounding is Rounding.BEYOND


def test_each_narrow_float_is_widened():
    for element in (each for each in ELEMENTS if each.kind == "float"):
        assert widen(np.ones(1, element.dtype)).dtype == np.float64, element.name


COMPLEX_FUNCTIONS = {
    "stablehlo.exponential_minus_one": mp.expm1,
    "stablehlo.log_plus_one": mp.log1p,
    "stablehlo.log": mp.log,
    "stablehlo.logistic": lambda z: 1 / (1 + mp.exp(-z)),
    "stablehlo.tanh": mp.tanh,
    "stablehlo.tan": mp.tan,
    "stablehlo.rsqrt": lambda z: 1 / mp.sqrt(z),
    "stablehlo.cbrt": mp.cbrt,
    "chlo.asin": mp.asin,
    "chlo.acosh": mp.acosh,
    "chlo.atanh": mp.atanh,
    "chlo.sinh": mp.sinh,
}


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS)
def test_a_complex_function_has_digits_to_spare(name, dtype):
    z = np.array([1e-20 + 1e-25j, -1e-9 + 3e-5j, 0.6 + 0.8j, -1 + 1e-7j, -30 - 2j, 1e-8 + 3.1415927j], dtype)
    (bound,) = op_bounds(op_of(name, [z]), [z], MODEL)
    with mp.workprec(300):
        for found, given in zip(bound.value, z, strict=True):
            found, given = (mp.mpc(exact(each.real), exact(each.imag)) for each in (found, given))
            true = COMPLEX_FUNCTIONS[name](given)
            assert abs(found - true) <= abs(true) * float(np.finfo(dtype).eps) / 16, given


def test_a_call_that_names_a_function_means_it():
    x = np.array([1, 2, 3], np.float32)
    for target in ("mhlo.lgamma", "cpu_lgamma_ffi", "cu_lgamma_ffi"):
        op = op_of("stablehlo.custom_call", [x], call_target_name=f'"{target}"')
        assert evaluate(graph_of(op), [x]).outputs[0].tolist() == [0, 0, np.float32(np.log(2))]


def test_fma_rounds_once():
    for dtype, small in ((np.float32, 2.0**-12), (np.float64, 2.0**-27)):
        a = np.array([1 + small, 1 + small, 3], dtype)
        b = np.array([1 + small, 1 + small / (1 + (dtype == np.float64) * -0.5), 4], dtype)
        c = np.array([-1, 2.0**-100, -12], dtype)
        tie = a[1] * b[1]  # rounded down to even, where the addend tips it up
        expected = [2 * small + small**2, np.nextafter(tie, dtype(2)), 0]
        assert (
            evaluate(graph_of(op_of("stablehlo.fma", [a, b, c])), [a, b, c]).outputs[0].tolist() == expected
        )


def side_by_side(backend, calls):
    """XLA's results for each pair of an op and its inputs, from one compile."""
    ops = tuple(op for op, _ in calls)
    block = Block(sum((op.operands for op in ops), ()), ops, sum((op.results for op in ops), ()))
    outputs = iter(on_xla(backend, Graph(block), [x for _, inputs in calls for x in inputs]))
    return [[next(outputs) for _ in op.results] for op in ops]


@pytest.mark.slow
def test_exact_ops_give_the_bits_of_xla(backend):
    def call(name, inputs, *types, **attributes):
        return op_of(name, inputs, *types, **attributes), inputs

    state, whole = np.array([2**63 + 5, 2**64 - 3, 7], np.uint64), np.arange(24, dtype=np.int32)
    edges, column = np.array([0, -0.0, 1, np.inf, -3], np.float32), np.ones((2, 5), np.float32)
    calls = [
        call(
            "stablehlo.rng_bit_generator",
            [state[:words]],
            f"{words}xui64",
            type,
            rng_algorithm=f"#stablehlo<rng_algorithm {algorithm}>",
        )
        for algorithm, words in (("THREE_FRY", 2), ("PHILOX", 2), ("PHILOX", 3))
        for type in ("ui32", "3x5x3xui32", "3x4xui64", "5x6xui8", "7xui16")
    ]
    calls += [
        call("chlo.next_after", [edges, -edges[::-1]]),
        call("chlo.is_neg_inf", [-edges], "5xi1"),
        call("chlo.constant_like", [edges], value="2.500000e+00 : f32"),
        call("chlo.broadcast_subtract", [edges, column], "2x5xf32"),
        call(
            "chlo.broadcast_add",
            [whole[:12], whole.reshape(2, 12)],
            "2x12xi32",
            broadcast_dimensions="array<i64: 1>",
        ),
        call(
            "stablehlo.einsum",
            [whole.reshape(2, 3, 4), whole.reshape(4, 2, 3)],
            "3x2x3xi32",
            einsum_config='"bik,kbj->jbi"',
        ),
    ]
    for (op, inputs), results in zip(calls, side_by_side(backend, calls), strict=True):
        for ours, theirs in zip(evaluate(graph_of(op), inputs).outputs, results, strict=True):
            assert ours.tobytes() == theirs.tobytes(), (op.name, op.attributes, ours.shape, inputs[0].shape)


def test_the_threefry_kernel_of_a_gpu():
    """The third known answer of Random123."""
    words = [np.array([word], np.uint32) for word in (0x13198A2E, 0x03707344, 0x243F6A88, 0x85A308D3)]
    op = op_of("stablehlo.custom_call", words, "1xui32", "1xui32", call_target_name='"cu_threefry2x32_ffi"')
    assert np.concatenate(evaluate(graph_of(op), words).outputs).tolist() == [0xC4923A9C, 0x483DF7A0]


def test_a_ragged_dot_multiplies_each_group_by_its_own_matrix():
    lhs, rhs, sizes = np.arange(10).reshape(5, 2), np.arange(18).reshape(3, 2, 3), np.array([1, 0, 3])
    numbers = (
        "lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0]"
    )
    numbers = f"#chlo.ragged_dot<{numbers}, rhs_group_dimensions = [0]>"
    op = op_of("chlo.ragged_dot", [lhs, rhs, sizes], "5x3xi64", ragged_dot_dimension_numbers=numbers)
    expected = np.vstack([lhs[:1] @ rhs[0], lhs[1:4] @ rhs[2], [[0, 0, 0]]])
    assert evaluate(graph_of(op), [lhs, rhs, sizes]).outputs[0].tolist() == expected.tolist()
    assert evaluate(graph_of(op), [lhs, rhs, 0 * sizes]).outputs[0].tolist() == [[0, 0, 0]] * 5


@pytest.mark.slow
@pytest.mark.parametrize(("real", "complex", "error"), [("f4", "c8", 1e-3), ("f8", "c16", 1e-11)])
def test_transforms_are_judged_sharply(backend, real, complex, error):
    calls = []

    def call(name, inputs, *results, **attributes):
        types = (str(TensorType.of(np.empty(*each))) for each in results)
        calls.append((op_of(f"stablehlo.{name}", inputs, *types, **attributes), inputs))

    def fft(kind, x, lengths, *result):
        call(
            "fft", [x], *result, fft_type=f"#stablehlo<fft_type {kind}>", fft_length=f"array<i64: {lengths}>"
        )

    fft("FFT", normal(complex, 2, 1009), "1009")
    fft("IFFT", np.exp(0.3j * np.arange(1024)).astype(complex).reshape(32, 32), "32, 32")
    fft("RFFT", normal(real, 3, 30) + 5, "30", ((3, 16), complex))
    fft("IRFFT", normal(complex, 4, 6), "4, 11", ((4, 11), real))
    x, scale, norm = (
        normal(real, 40, 3, 5) + 1,
        normal(real, 3),
        {"epsilon": "1.0e-03 : f32", "feature_index": "1 : i64"},
    )
    shapes = [(x.shape, real), ((3,), real), ((3,), real)]
    call("batch_norm_inference", [x, scale, scale, scale, scale**2], **norm)
    call("batch_norm_training", [x, scale, scale], *shapes, **norm)
    call("batch_norm_grad", [x, scale, scale, scale**2, x * x], *shapes, **norm)
    a = normal(complex, 2, 12, 12) + 6 * np.eye(12, dtype=complex)
    for lower, left, transpose in (("true", "true", "ADJOINT"), ("false", "false", "NO_TRANSPOSE")):
        call("cholesky", [a @ a.conj().swapaxes(1, 2)], lower=lower)
        settings = {"lower": lower, "left_side": left, "unit_diagonal": "false"}
        call("triangular_solve", [a, a], **settings, transpose_a=f"#stablehlo<transpose {transpose}>")
    faults = []
    for (op, inputs), results in zip(calls, side_by_side(backend, calls), strict=True):
        faults += misjudgements(backend, op, inputs, results, range(len(results)), error)
    assert not faults, "\n".join(faults)


def decompositions(square, tall, on_cpu):
    linalg, positive = (
        lax.linalg,
        square @ square.conj().swapaxes(1, 2) + jax.numpy.eye(9, dtype=square.dtype),
    )
    return [
        linalg.cholesky(positive),
        linalg.triangular_solve(positive[0], tall[:, :9], lower=True, transpose_a=True, conjugate_a=True),
        linalg.lu(tall),
        linalg.lu(tall.T),
        linalg.qr(tall),
        linalg.qr(tall.T, pivoting=True),
        linalg.eigh(square),
        linalg.svd(tall, full_matrices=False),
        linalg.svd(tall.T, compute_uv=False),
        linalg.eig(square),
        (linalg.schur(square), linalg.hessenberg(square)) if on_cpu else (),
        linalg.svd(tall.T, algorithm=None if on_cpu else linalg.SvdAlgorithm.QR),
        linalg.tridiagonal(square, lower=True),
        linalg.tridiagonal(square, lower=False),
        linalg.tridiagonal_solve(*tall.T[:3], tall),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "error"), [("f4", 3e-4), ("c16", 1e-12)])
def test_lapack_is_judged_by_residuals_and_evaluated_where_it_has_no_choice(backend, dtype, error):
    inputs = [normal(dtype, 2, 9, 9), normal(dtype, 14, 9, seed=1)]
    with jax.enable_x64(True), Session() as session:
        traced = jax.jit(decompositions, static_argnums=2).trace(*inputs, backend == CPU)
        text = traced.lower(lowering_platforms=(backend.name,)).as_text()
        graph = session.reader().as_graph(session.load(Source.of_text(text)))
    judged, faults = set(), []

    def intercept(op, operands, compute):
        if not (routine := routine_of(op)):
            return compute(operands)
        results = on_xla(backend, single_op_graph(op, graph, {})[0], operands)
        is_spectrum = routine in ("syevd", "gesvd", "gesvdj")
        spoiled = (
            1 if is_spectrum or routine == "sytrd" else 3 if len(results) == 5 and routine == "gtsv" else 0
        )
        is_float = results[spoiled].dtype.kind != "i"
        faults.extend(misjudgements(backend, op, operands, results, [spoiled] * is_float, error))
        judged.add(routine)
        if is_spectrum or routine in ("potrf", "trsm", "getrf", "geqrf"):
            bounds = op_bounds(op, operands, MODEL)
            assert not bounds[is_spectrum].open.all()
            if any((each.ratios(x)[~each.open] > 1).any() for each, x in zip(bounds, results, strict=True)):
                faults.append(f"{routine}: the reference has another value")
        return results

    evaluate(graph, inputs, intercept=intercept)
    assert len(judged) >= 11 and not faults, "\n".join(faults)
