"""The thirty programs that the analysis was developed on, after textbooks and reports from jax's users."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from benchmarks.unstable.twins import BF16, F16, F32, F64, decades, normal, twins, uniform


@twins
def one_pass_variance():
    def unstable(x):
        mean = x.mean(-1)
        squares = (x * x).mean(-1)
        return squares - mean * mean  # here

    return unstable, lambda x: x.var(-1), (normal(F32, 8, 64, mean=1000, deviation=0.5),)


@twins
def layer_norm_with_one_offset_row():
    def unstable(x):
        mean = x.mean(-1, keepdims=True)
        variance = jnp.maximum((x * x).mean(-1, keepdims=True) - mean * mean, 0)  # here
        return (x - mean) * lax.rsqrt(variance + 1e-6)

    def sound(x):
        centred = x - x[:, :1]
        centred -= centred.mean(-1, keepdims=True)
        return centred * lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-6)

    x = normal(F32, 64, 128)
    x[17] += 3000
    return unstable, sound, (x,)


@twins
def quadratic_formula():
    def unstable(b, c):
        root = jnp.sqrt(b * b - 4 * c)
        return (root - b) / 2  # here

    return (
        unstable,
        lambda b, c: -2 * c / (b + jnp.sqrt(b * b - 4 * c)),
        (decades(F32, 1, 4), uniform(F32, 1, 2, 32)),
    )


@twins
def one_minus_cosine():
    def unstable(x):
        cosine = jnp.cos(x)
        gap = 1 - cosine  # here
        return gap / (x * x)

    return unstable, lambda x: 2 * (jnp.sin(x / 2) / x) ** 2, (decades(F64, -9, -1),)


@twins
def log_of_one_plus():
    def unstable(x):
        grown = 1 + x  # here
        return jnp.log(grown)

    return unstable, jnp.log1p, (decades(F32, -8, -1),)


@twins
def exp_minus_one_bf16():
    def unstable(step, rate):
        decay = jnp.exp(step * rate)
        return (decay - 1) / rate  # here

    inputs = decades(BF16, -4, -1), uniform(BF16, -2, -1, 32)
    return unstable, lambda step, rate: jnp.expm1(step * rate) / rate, inputs


@twins
def difference_of_roots():
    def unstable(x):
        above, below = jnp.sqrt(x + 1), jnp.sqrt(x)
        return above - below  # here

    return unstable, lambda x: 1 / (jnp.sqrt(x + 1) + jnp.sqrt(x)), (decades(F16, 1, 3.3),)


@twins
def finite_difference():
    def unstable(x):
        ahead = jnp.sin(x + 1e-6)
        rise = ahead - jnp.sin(x)  # here
        return rise / 1e-6

    return unstable, jax.vmap(jax.grad(jnp.sin)), (uniform(F32, 0.1, 1, 16),)


@twins
def distances_by_expansion():
    def unstable(a, b):
        lengths = (a * a).sum(1)[:, None] + (b * b).sum(1)
        products = a @ b.T
        return lengths - 2 * products  # here

    inputs = normal(F32, 16, 8, mean=500), normal(F32, 12, 8, mean=500, seed=1)
    return unstable, lambda a, b: ((a[:, None] - b) ** 2).sum(-1), inputs


@twins
def alternating_series():
    def series(x):
        def add_term(n, state):
            term, total = state
            term = term * x / n
            return term, total + term  # here

        return lax.fori_loop(1, 80, add_term, (jnp.ones_like(x), jnp.ones_like(x)))[1]

    return lambda x: series(-x), lambda x: 1 / series(x), (uniform(F32, 8, 14, 6),)


@twins
def expanded_polynomial():
    def unstable(x):
        total = jnp.ones_like(x)
        for coefficient in (-12, 60, -160, 240, -192, 64):
            total = total * x
            total = total + coefficient  # here
        return total

    return unstable, lambda x: (x - 2) ** 6, (uniform(F32, 1.8, 2.2, 40),)


@twins
def archimedes_pi():
    def unstable(side):
        def halve(side, _):
            height = jnp.sqrt(4 - side * side)
            return jnp.sqrt(2 - height), None  # here

        return lax.scan(halve, side, length=11)[0] * 3 * 2**11

    def sound(side):
        def halve(side, _):
            return side / jnp.sqrt(2 + jnp.sqrt(4 - side * side)), None

        return lax.scan(halve, side, length=11)[0] * 3 * 2**11

    return unstable, sound, (np.array(1, F32),)


@twins
def running_sum_bf16():
    def unstable(xs):
        def add(total, x):
            scaled = x * 0.75
            return total + scaled, None  # here

        return lax.scan(add, jnp.zeros((), xs.dtype), xs)[0] / len(xs)

    return unstable, lambda xs: (xs * 0.75).mean(), (uniform(BF16, 0.5, 1.5, 1000),)


@twins
def clock_in_f16():
    def unstable(start, step):
        def tick(_, time):
            return time + step  # here

        return lax.fori_loop(0, 600, tick, start) * 1e-3

    return (
        unstable,
        lambda start, step: (start + 600 * step) * 1e-3,
        (np.array(2000, F16), np.array(0.4, F16)),
    )


@twins
def segment_sum_bf16():
    def unstable(values, ids):
        squares = values * values
        totals = jax.ops.segment_sum(squares, ids, 2)  # here
        return jnp.sqrt(totals)

    def sound(values, ids):
        return jnp.sqrt(jax.ops.segment_sum((values * values).astype(F32), ids, 2)).astype(BF16)

    return unstable, sound, (uniform(BF16, 0.5, 1, 4000), np.arange(4000, dtype=np.int32) % 2)


@twins
def small_updates_bf16():
    def train(weights, target):
        def step(weights, _):
            gradient = jax.grad(lambda w: ((w - target) ** 2).sum())(weights)
            return weights - 5e-4 * gradient, None  # here

        return lax.scan(step, weights, length=400)[0]

    inputs = uniform(BF16, 1, 2, 16), uniform(BF16, 0.1, 0.2, 16, seed=1)
    return train, lambda w, target: train(w.astype(F32), target.astype(F32)).astype(BF16), inputs


@twins
def softmax_without_shift():
    def unstable(logits):
        weights = jnp.exp(logits)  # here
        return weights / weights.sum(-1, keepdims=True)

    return unstable, jax.nn.softmax, (normal(F32, 4, 10, mean=90, deviation=3),)


@twins
def rms_norm_f16():
    def unstable(x):
        squares = x * x  # here
        scale = lax.rsqrt(squares.mean(-1, keepdims=True) + 1e-5)
        return x * scale

    def sound(x):
        wide = x.astype(F32)
        return (wide * lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-5)).astype(F16)

    return unstable, sound, (normal(F16, 4, 64, deviation=200),)


@twins
def attention_scaled_too_late_f16():
    def unstable(q, k):
        scores = q @ k.T  # here
        return scores / 64

    inputs = normal(F16, 8, 64, mean=40, deviation=5), normal(F16, 8, 64, mean=40, deviation=5, seed=1)
    return unstable, lambda q, k: (q / 64) @ k.T, inputs


@twins
def bessel_by_its_scaled_form():
    def unstable(x):
        growth = jnp.exp(x)  # here
        return growth * jax.scipy.special.i1e(x)

    return (
        unstable,
        lambda x: jnp.exp(x / 2) * jax.scipy.special.i1e(x) * jnp.exp(x / 2),
        (np.array([712.5]),),
    )


@twins
def gradient_of_softplus():
    def loss(x):
        grown = jnp.exp(x)  # here
        return jnp.log1p(grown).sum()

    return (
        jax.grad(loss),
        jax.grad(lambda x: jax.nn.softplus(x).sum()),
        (np.linspace(-5, 120, 32, dtype=F32),),
    )


@twins
def likelihood_as_a_product():
    def unstable(chances):
        likelihood = jnp.prod(chances)  # here
        return jnp.log(likelihood)

    return unstable, lambda chances: jnp.log(chances).sum(), (uniform(F32, 0.05, 0.5, 200),)


@twins
def norm_of_small_gradients_f16():
    def unstable(g):
        squares = g * g  # here
        return jnp.sqrt(squares.sum())

    return unstable, lambda g: jnp.linalg.norm(g.astype(F32)).astype(F16), (normal(F16, 256, deviation=1e-4),)


@twins
def gradient_of_cross_entropy():
    def loss(logits):
        chance = jax.nn.sigmoid(logits)
        return -jnp.log(1 - chance).sum()  # here

    return jax.grad(loss), jax.grad(lambda z: -jax.nn.log_sigmoid(-z).sum()), (uniform(F32, 10, 25, 16),)


@twins
def positions_in_bf16():
    def angles(positions, rates):
        positions = positions.astype(rates.dtype)  # here
        turned = positions[:, None] * rates
        return jnp.cos(turned)

    inputs = np.arange(3000, 3064, dtype=np.int32), np.array([1, 0.5, 0.25], BF16)
    return angles, lambda positions, rates: angles(positions, rates.astype(F32)).astype(BF16), inputs


@twins
def timestamps_in_f32():
    def unstable(seconds):
        times = seconds.astype(F32)  # here
        return jnp.diff(times) / 60

    seconds = 1_700_000_000 + np.cumsum(np.random.default_rng(0).integers(1, 90, 32)).astype(np.int32)
    return unstable, lambda seconds: jnp.diff(seconds).astype(F32) / 60, (seconds,)


@twins
def normal_equations():
    def unstable(basis, values):
        gram = basis.T @ basis
        moments = basis.T @ values
        return jnp.linalg.solve(gram, moments)  # here

    def sound(basis, values):
        q, r = jnp.linalg.qr(basis)
        return jax.scipy.linalg.solve_triangular(r, q.T @ values)

    basis = np.vander(np.linspace(0, 1, 40), 9)
    return unstable, sound, (basis, basis @ np.arange(1.0, 10))


@twins
def gaussian_process():
    def weights(points, values, noise):
        kernel = jnp.exp(-((points[:, None] - points) ** 2)) + noise * jnp.eye(len(points))
        factor = jax.scipy.linalg.cho_factor(kernel)  # here
        return jax.scipy.linalg.cho_solve(factor, values)  # here

    inputs = np.linspace(0, 3, 20, dtype=F32), normal(F32, 20)
    return lambda x, y: weights(x, y, 1e-5), lambda x, y: weights(x, y, 0.1), inputs


@twins
def angle_by_arccos():
    def unstable(a, b):
        cosine = (a * b).sum(-1) / jnp.sqrt((a * a).sum(-1) * (b * b).sum(-1))
        return jnp.arccos(jnp.minimum(cosine, 1))  # here

    def sound(a, b):
        gap = b - a
        return jnp.arctan2(jnp.abs(a[:, 0] * gap[:, 1] - a[:, 1] * gap[:, 0]), (a * b).sum(-1))

    a = normal(F32, 24, 2)
    return unstable, sound, (a, a + normal(F32, 24, 2, deviation=1e-3, seed=1))


@twins
def logistic_map():
    def orbit(rate, x):
        def step(x, _):
            return rate * x * (1 - x), None  # here

        return lax.scan(step, x, length=200)[0]

    return lambda x: orbit(3.9, x), lambda x: orbit(2.8, x), (uniform(F32, 0.1, 0.9, 8),)
