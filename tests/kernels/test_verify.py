"""`xladiff.verify` on kernels of the zoo, and on small ones that each show one rule."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xladiff
from benchmarks.kernel_zoo import numpy_kernels, problems
from xladiff import BadInput, verify

ZOO = {each.function.__name__: each for each in numpy_kernels.KERNELS}


def of_zoo(name, bug="", type="bf16", **options):
    kernel = ZOO[name]
    options = {"sizes": kernel.problem.sizes, "library": "numpy", **options}
    problem = kernel.problem
    return verify(kernel.with_bug(bug), problem.reference, *problem.inputs, types={"T": type}, **options)


def doubled(x):
    return x * 2


def of_doubling(kernel, **options):
    return verify(kernel, doubled, "Nxf32", library="numpy", **options)


def tried(result):
    return [str(trial) for trial, _ in result.runs[0].configs[0].outcomes]


@pytest.mark.slow
def test_a_finite_mask_is_found():
    def causal_softmax(q, k, xp, mask):
        scores = xp.where(xp.tri(len(q), dtype=bool), q @ k.T, np.float32(mask))
        weights = xp.exp(scores - scores.max(1, keepdims=True))
        return weights / weights.sum(1, keepdims=True)

    def verified(mask):
        return verify(
            lambda q, k: causal_softmax(q, k, np, mask),
            lambda q, k: causal_softmax(q, k, jnp, -np.inf),
            *["SxDxf32"] * 2,
            library="numpy",
        )

    assert (verified(-1e5).exit_status, verified(-np.inf).exit_status) == (1, 0)


def test_a_pass_says_what_was_tried_and_needed():
    result = of_zoo("decode", sizes={"B": 3, "S": [1, 70], "D": 32})
    assert result.passed and result.exit_status == 0 and result.trials > 20 and not result.failures
    assert all(words in str(result) for words in ("(narrow-factors)", "unused", "would have shown"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, bug, smallest, words",
    [
        ("matmul", "last_tile_overlaps", {"M": 1, "K": 33, "N": 1}, "only when K is no multiple of 32"),
        ("matmul", "accumulator_not_zeroed", {"M": 1, "K": 1, "N": 1}, "memory that it allocates"),
        ("matmul", "ignores_strides", {"M": 2, "K": 2}, "only with transposed inputs (a)"),
        ("online_softmax", "masked_first_tile", {"M": 1}, "masked with -inf"),
        ("rms_norm", "other_epsilon", {"M": 1, "N": 1}, "only with tiny values (about 0.001) in x"),
        ("rms_norm", "scratches_input", {"M": 1, "N": 1}, "writes to its input: x"),
        ("gelu", "unmasked_store", {"N": 1}, "writes past the end"),
        ("decode", "loads_unused_values", {"S": 2}, "only with NaN in unused slots of values"),
        ("row_sum", "masks_by_multiplying", {"M": 1, "N": 1}, "reads out of bounds"),
        ("scaled_matmul", "scale_for_two_blocks", {"K": 64}, "only when K is at least 64"),
    ],
)
def test_a_bug_is_found_shrunk_and_repeated(name, bug, smallest, words):
    result = of_zoo(name, bug)
    (failure,) = result.failures
    assert not result and result.exit_status == 1 and failure.freedom is None
    assert failure.trial.sizes.items() >= smallest.items() and words in " ".join(str(result).split())
    assert of_zoo(name, bug, trial=str(failure.trial)).exit_status == 1
    assert of_zoo(name, trial=str(failure.trial))


@pytest.mark.parametrize(
    "bug, type, freedom",
    [
        ("narrow_accumulator", "bf16", "narrow-accumulator"),
        ("truncates", "f16", "truncation"),
        ("tf32", "f32", "tf32"),
    ],
)
def test_a_loss_of_precision_fails_under_its_name_unless_it_is_allowed(bug, type, freedom):
    sizes = {"M": 20, "K": 100, "N": 20}
    assert of_zoo("matmul", bug, type, sizes=sizes).failures[0].freedom == freedom
    allowed = of_zoo("matmul", bug, type, sizes=sizes, allow=freedom.upper().replace("-", "_"))
    assert allowed and f"({freedom})" in "".join(str(allowed).split())
    assert not of_zoo("matmul", "last_tile_overlaps", type, sizes=sizes, allow=freedom)


def test_a_missing_term_of_a_long_sum_is_no_narrow_accumulator():
    def kernel(a, b):
        return numpy_kernels.matmul(a[:, :-1], b[:-1])

    result = verify(kernel, problems.MATMUL.reference, "32x2048xbf16", "2048x32xbf16", library="numpy")
    assert result.failures[0].freedom is None


def test_the_wrong_rows_are_named_also_in_a_sample():
    def kernel(x):
        return np.concatenate([x[:-3] * 2, x[-3:]])

    assert "the last 3 rows" in str(verify(kernel, doubled, np.ones((40, 9), np.float32)))
    large = verify(kernel, doubled, "3000x1000xf32", library="numpy", trial="values=normal")
    assert "the last" in str(large) and "sampled elements" in str(large)


@pytest.mark.parametrize("first", [1.0, -np.inf], ids=["alone", "after a mask"])
def test_an_unwritten_element_cannot_hide_between_sampled_rows(first):
    def kernel(x):
        output = x * 2
        output[1234, 567] = np.nan
        return output

    x = np.random.default_rng(0).standard_normal((3000, 1000), np.float32)
    x[0, 0] = first
    result = verify(kernel, doubled, x, trial="values=given")
    assert result.exit_status == 1 and "[1234, 567]" in str(result)


def test_a_race_is_told_from_bits_that_vary_within_rounding():
    calls = iter(range(10**6))
    racing = of_doubling(lambda x: x * 2 + (next(calls) % 11 == 10), sizes={"N": 9})
    assert racing.status == "nondeterministic" and racing.exit_status == 1
    varying = of_zoo("row_sum", type="f32", sizes={"M": 9, "N": 300})
    assert varying and "its bits change" in str(varying)


def test_a_kernel_may_refuse_strides_but_no_size_that_it_claims():
    def strict(x):
        assert x.flags.c_contiguous
        return x * 2

    def even(x):
        return (x.reshape(-1, 2) * 2).reshape(-1)

    assert "refused" in str(result := of_doubling(strict, sizes={"N": 9})) and result
    assert (result := of_doubling(even)).exit_status == 1 and "no multiple of 2" in str(result)
    assert of_doubling(even, sizes={"N": range(2, 99, 2)})


def test_the_largest_stated_size_is_tried():
    result = of_doubling(lambda x: x[np.arange(len(x)) % 2**16] * 2, sizes={"N": [5, 2**16 + 9]})
    assert result.failures[0].trial.sizes == {"N": 2**16 + 9}


def test_a_listed_size_that_cannot_be_tried_is_no_pass(monkeypatch):
    monkeypatch.setattr("xladiff.kernels.trials.preparation.available_bytes", lambda: 1 << 30)
    result = of_doubling(doubled, sizes={"N": [99, 2**31]})
    assert result.exit_status == 3 and "N=2147483648 was not tried: the arrays need" in str(result)


def test_a_run_in_which_no_trial_counts_does_not_pass():
    def overflowing(x):
        return (x * x + 1) * 6e4 * 6e4

    with np.errstate(over="ignore"):
        result = verify(overflowing, overflowing, "99xf16", library="numpy")
    assert not result and result.exit_status == 3 and result.trials == 0 and not result.failures


def test_the_seed_fixes_the_trials():
    first, again, other = (tried(of_doubling(doubled, sizes={"N": [1, 9]}, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_examples_of_ids_and_masks_keep_their_values():
    ids, mask, seen = np.array([2, 0, 2]), np.array([0, -np.inf, 0], np.float32), []

    def look_up(table, ids, mask, scale):
        seen.append((str(ids), str(mask), str(table))) if isinstance(table, np.ndarray) else None
        return table[ids] * scale + mask

    assert verify(look_up, look_up, np.ones(3, np.float32), ids, mask, 0.5)
    assert {each[:2] for each in seen} == {(str(ids), str(mask))} and len({each[2] for each in seen}) > 9


def test_a_reference_may_close_over_arrays():
    table = np.arange(999, dtype=np.float32)
    assert verify(lambda x: x + table, lambda x: x + jnp.asarray(table), "999xf32", library="numpy")


def test_wide_integers_are_not_narrowed_for_the_reference():
    def fourth_power(x):
        return x * x * x * x

    assert verify(fourth_power, fourth_power, "9xi64", library="numpy").status == "exact"
    narrowing = verify(lambda x: x.astype(np.int32).astype(np.int64), lambda x: x, np.array([2**40, 5]))
    assert "at [0] it gives 0, and the reference 1099511627776" in str(narrowing)
    assert narrowing.failures[0].trial.values == "given"


def test_integers_that_the_reference_would_cut_accuse_nothing():
    def scaled(x, counts):
        return x * counts.astype(np.float32)

    result = verify(scaled, scaled, "2xf32", np.array([2**40, 5]))
    assert result.exit_status == 3 and "counts has values that do not fit" in str(result)
    assert verify(scaled, scaled, "2xf32", np.array([2**20, 5]))


def test_gradients_get_random_upstream_gradients():
    @jax.custom_vjp
    def square(x):
        return x * x

    square.defvjp(lambda x: (x * x, x), lambda x, upstream: (2 * x * upstream[0],))
    assert verify(square, jnp.square, "9xf32")
    report = str(verify(square, jnp.square, "9xf32", grad=True))
    assert "the gradient of x is wrong" in report and "upstream gradient is not all ones" in report


@pytest.mark.parametrize(
    "kernel, words",
    [
        (lambda x: x[:, None] * 2, "wrong shape: it is 9x1xf32, but the reference gives 9xf32"),
        (lambda x: x * np.float64(2), "wrong type: it is 9xf64"),
        (lambda x: (x * 2, x), "it returns output[0], output[1], but the reference returns output"),
        (lambda x: None, "it returns nothing"),
    ],
)
def test_outputs_of_another_form_fail_once(kernel, words):
    (failure,) = of_doubling(kernel, sizes={"N": 9}).failures
    assert words in failure.message


@pytest.mark.parametrize(
    "inputs, options, words",
    [
        (["NxT"], {}, "T, which is no element type"),
        (["Nx?xf32"], {}, "is no size"),
        (["Nxf32"], {"types": {"T": ["f32"]}}, "no input has that type"),
        (["NxT"], {"types": {"T": ["f33"]}}, "unknown element type"),
        (["Nxf32"], {"sizes": {"K": [1]}}, "no input has that size"),
        (["Nxf32"], {"sizes": {"N": []}}, "must be some"),
        (["(N/32)xf32"], {"sizes": {"N": [48]}}, "multiple of 32"),
        (["(N-9)xf32"], {"sizes": {"N": [4]}}, "no sizes were found"),
        (["Nxf32"], {"allow": ["tf23"]}, "no freedom"),
        (["Nxf32"], {"configs": [{"BLOCK": 1}]}, "cannot be called"),
        (["Nxf32"], {"trial": "values=normal"}, "does not give N"),
        (["Nxf32"], {"grad": True}, "NumPy has no gradients"),
        ([lambda rng: 1 / 0], {}, "raised ZeroDivisionError"),
    ],
)
def test_bad_input(inputs, options, words):
    with pytest.raises(BadInput, match=words):
        verify(doubled, doubled, *inputs, library="numpy", **options)


def test_a_reference_that_raises_is_no_fault_of_the_kernel():
    with pytest.raises(BadInput, match=r"on 3x4xf32, 5x6xf32, the reference raised TypeError"):
        verify(np.matmul, jnp.matmul, "3x4xf32", "5x6xf32", library="numpy")


def test_a_registered_kernel_needs_no_further_arguments():
    kernel = xladiff.kernel(reference=doubled, inputs=["9xf32"], library="numpy")(lambda x: x + x)
    assert kernel(3) == 6 and verify(kernel).status == "exact"
    with pytest.raises(BadInput, match="inputs go with a reference"):
        verify(kernel, None, "11xf32")


@pytest.mark.slow
def test_a_large_listed_size_is_tried_after_quick_small_ones():
    def kernel(x):
        return x[np.arange(len(x)).astype(np.int16)]

    result = verify(kernel, jnp.copy, "Mx512xi8", sizes={"M": [3, 2**15 + 8]}, library="numpy")
    assert result.failures[0].sizes == {"M": 2**15 + 8} and "the last" in str(result)


@pytest.mark.slow
@pytest.mark.parametrize("values, status", [("normal", 1), ("offset", 3)])
def test_a_stray_element_accuses_only_where_rounding_is_tame(values, status):
    @jax.custom_vjp
    def bumped(v):
        return v

    def kernel(q, k, v):
        return problems.ATTENTION.reference(q, k, bumped(v))

    bumped.defvjp(lambda v: (v, None), lambda _, upstream: (upstream.at[0, 27, 19].add(30),))
    inputs, trial = ["1x40x64xbf16"] * 3, f"values={values}"
    assert verify(kernel, problems.ATTENTION.reference, *inputs, grad=True, trial=trial).exit_status == status


@pytest.mark.parametrize("type, narrow", [("i32", np.float32), ("i64", np.int32)])
def test_integers_are_also_tried_at_their_width(type, narrow):
    result = verify(lambda x: -x.astype(narrow).astype(x.dtype), jnp.negative, f"9x{type}", library="numpy")
    assert result.exit_status == 1 and "more than 24 bits" in str(result)


def test_a_trial_does_not_count_if_an_integer_of_the_reference_overflows():
    assert verify(lambda x: np.square(x.astype(np.int64)), jnp.square, "9xi32", library="numpy")


def test_a_sum_of_scaled_terms_rounds_at_each_step():
    def mean(x):
        return np.cumsum(x / np.float32(x.size), dtype=np.float32)[-1]

    assert verify(mean, jnp.mean, "261xf32", library="numpy", trial="values=ones")
