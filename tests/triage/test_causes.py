"""explain on programs that tempt it to the wrong cause."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.support import needs_old_jax, write, xladiff

WHOLE = np.arange(1, 65, dtype=np.float32)
RANDOM = np.random.default_rng(0).uniform(0.5, 2, (3, 100)).astype(np.float32)
LOW, HIGH = np.float32([5, 1, 3, 2]), np.float32([2, 4, 0, 6])


def explain(folder, function, *inputs, golden=()):
    module = write(folder / "model.mlir", jax.jit(function).lower(*inputs).as_text())
    np.savez(folder / "in.npz", *inputs)
    np.savez(folder / "want.npz", *golden)
    tail = ("--", folder / "want.npz") if golden else ()
    return xladiff("explain", "--json", module, "main", folder / "in.npz", *tail).result


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "inputs", "cause"),
    [
        (lambda x: x / 41, [41 * WHOLE], "reciprocal"),
        (lambda x: jnp.floor(x / 41), [41 * WHOLE], "reciprocal"),
        (lambda x, y: jnp.floor(x / 41) + jnp.tanh(y), [41 * WHOLE, RANDOM[0, :64]], "reciprocal"),
        (lambda x: x.mean(1), [np.ones((2, 41), np.float32)], "reciprocal"),
        (lambda a, b: a / jnp.sqrt(b), [41 * WHOLE, np.full(64, 41**2, np.float32)], "reciprocal"),
        pytest.param(
            lambda x: x + 2.0**30 + 1, [np.float32([-(2**30)])], "reassociation", marks=needs_old_jax
        ),
        pytest.param(
            lambda x: x * 2.0**100 * 2.0**100, [np.float32([2**-100])], "reassociation", marks=needs_old_jax
        ),
        (jnp.cumsum, [RANDOM[0]], "reassociation"),
        (lambda x: x.prod(1), [RANDOM], "reassociation"),
        (jnp.tanh, [RANDOM[0]], "approximation"),
    ],
)
def test_a_harmless_difference_is_no_miscompile_even_where_the_program_is_exact(
    function, inputs, cause, tmp_path
):
    assert explain(tmp_path, function, *inputs)["cause"] == cause


def dropped_maximum(low, x, high):
    return lax.max(low, lax.clamp(low, x, high))


@pytest.mark.slow
@needs_old_jax
@pytest.mark.parametrize(
    "function",
    [
        lambda low, x, high: (x * 41 / 41, dropped_maximum(low, x, high)),
        lambda low, x, high: (dropped_maximum(low, x, high) - 2.5) * 0,
        lambda low, x, high: lax.fori_loop(
            0, 60, lambda _, v: 3.9 * v * (1 - v), dropped_maximum(low, x, high) / 8
        ),
        lambda low, x, high: (
            *(jnp.log(jnp.exp(x * k)) for k in (100, 200, 300, 400)),
            dropped_maximum(low, x, high),
        ),
    ],
)
def test_a_miscompile_is_found_beside_or_under_a_harmless_difference(function, tmp_path):
    result = explain(tmp_path, function, LOW, WHOLE[:4], HIGH)
    assert (result["cause"], result["op"]["name"]) == ("miscompile", "stablehlo.maximum")


@pytest.mark.slow
def test_a_wrong_golden_is_not_excused_by_rounding(tmp_path):
    x = RANDOM[0]
    result = explain(tmp_path, lambda x: x / 10, x, golden=[x / 9])
    assert (result["cause"], result["golden_suspect"]) == ("unknown", True)
    result = explain(tmp_path, lambda x: x / 10, x, golden=[x / 10])
    assert (result["cause"], result["golden_suspect"]) == ("reciprocal", False)


def test_a_backend_is_not_its_own_reference(add):
    assert xladiff("explain", add, "main", "-b", "cpu", "--reference", "cpu").status == 2
    assert xladiff("bench", add, "main", "-b", "cpu", "--reference", "cpu").status == 2
