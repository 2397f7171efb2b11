"""Thirty more, written after the rules were fitted, to show how they do on programs they have not seen."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from benchmarks.unstable.twins import BF16, F16, F32, F64, decades, normal, twins, uniform


@twins
def needle_triangle():
    def unstable(a, b, c):
        half = (a + b + c) / 2
        excess = (half - a) * (half - b) * (half - c)  # here
        return jnp.sqrt(half * excess)

    def sound(a, b, c):
        return jnp.sqrt((a + (b + c)) * (c - (a - b)) * (c + (a - b)) * (a + (b - c))) / 4

    long = uniform(F32, 900, 1000, 12)
    return unstable, sound, (long, long, uniform(F32, 5e-4, 2e-3, 12, seed=1))


@twins
def great_circle_by_cosines():
    def unstable(latitude, turn):
        cosine = jnp.sin(latitude) ** 2 + jnp.cos(latitude) ** 2 * jnp.cos(turn)
        angle = jnp.arccos(jnp.clip(cosine, -1, 1))  # here
        return 6371 * angle

    def sound(latitude, turn):
        return 2 * 6371 * jnp.arcsin(jnp.cos(latitude) * jnp.sin(turn / 2))

    return unstable, sound, (uniform(F32, 0.2, 1, 20), decades(F32, -5, -3, 20))


@twins
def kinetic_energy():
    def unstable(speed):
        factor = lax.rsqrt(1 - speed * speed)
        return 938.0 * (factor - 1)  # here

    def sound(speed):
        root = jnp.sqrt(1 - speed * speed)
        return 938.0 * speed * speed / (root * (1 + root))

    return unstable, sound, (decades(F32, -5, -2),)


@twins
def compound_interest():
    def unstable(rate):
        per_second = 1 + rate / 31_536_000  # here
        return per_second**31_536_000.0

    return unstable, lambda r: jnp.exp(31_536_000 * jnp.log1p(r / 31_536_000)), (uniform(F32, 0.02, 0.1, 8),)


@twins
def forward_recurrence():
    def unstable(first):
        def step(integral, n):
            following = 1 / n - 5 * integral  # here
            return following, following

        return lax.scan(step, jnp.log(first), jnp.arange(1.0, 16))[1]

    def sound(first):
        def step(integral, n):
            earlier = (1 / n - integral) / 5
            return earlier, earlier

        return lax.scan(step, first / 200, jnp.arange(2.0, 30), reverse=True)[1][:15]

    return unstable, sound, (np.array(1.2, F32),)


@twins
def classical_gram_schmidt():
    def unstable(a):
        q = jnp.zeros_like(a)
        for at in range(a.shape[1]):
            shares = q.T @ a[:, at]
            rest = a[:, at] - q @ shares  # here
            q = q.at[:, at].set(rest / jnp.linalg.norm(rest))
        return q

    def sound(a):
        return jnp.linalg.qr(a - jnp.pad(a[:, :-1], ((0, 0), (1, 0))))[0]

    return unstable, sound, (1 + normal(F32, 12, 5, deviation=1e-3),)


@twins
def elimination_without_pivoting():
    def unstable(a, b):
        factor = a[1, 0] / a[0, 0]
        second = (b[1] - factor * b[0]) / (a[1, 1] - factor * a[0, 1])
        first = (b[0] - a[0, 1] * second) / a[0, 0]  # here
        return jnp.stack([first, second])

    return unstable, jnp.linalg.solve, (np.array([[1e-7, 1.3], [0.9, 1.1]], F32), np.array([1.7, 2.3], F32))


@twins
def inverse_of_hilbert():
    def fit(matrix, values, ridge):
        shifted = matrix + ridge * jnp.eye(len(matrix))
        inverse = jnp.linalg.inv(shifted)  # here
        return inverse @ values

    hilbert = 1 / (np.arange(7)[:, None] + np.arange(7) + 1)
    return lambda a, b: fit(a, b, 0), lambda a, b: fit(a, b, 0.1), (hilbert.astype(F32), normal(F32, 7))


@twins
def smallest_singular_value_from_gram():
    def unstable(a):
        gram = a.T @ a
        values = jnp.linalg.eigvalsh(gram)  # here
        return jnp.sqrt(jnp.abs(values[0]))

    a = np.linalg.qr(normal(F64, 10, 4))[0] * [1, 0.5, 0.1, 1e-7] @ np.linalg.qr(normal(F64, 4, 4, seed=1))[0]
    return unstable, lambda a: jnp.linalg.svd(a, compute_uv=False)[-1], (a,)


@twins
def window_sums_from_a_cumulative_sum():
    def unstable(x):
        running = jnp.cumsum(x)
        return (running[8:] - running[:-8]) / 8  # here

    def sound(x):
        return jnp.convolve(x, jnp.full(8, 0.125, x.dtype), "valid")

    return unstable, sound, (uniform(BF16, 1, 2, 2048),)


@twins
def shoelace_far_from_the_origin():
    def area(x, y):
        crossed = x * jnp.roll(y, -1) - y * jnp.roll(x, -1)  # here
        return crossed.sum() / 2  # here

    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    inputs = (50_000 + 9 * np.cos(turns)).astype(F32), (70_000 + 9 * np.sin(turns)).astype(F32)
    return area, lambda x, y: area(x - x[0], y - y[0]), inputs


@twins
def covariance_f16():
    def unstable(x, y):
        joint = (x * y).mean(0)
        apart = x.mean(0) * y.mean(0)
        return joint - apart  # here

    x = normal(F16, 128, 6, mean=40)
    return (
        unstable,
        lambda x, y: ((x - x.mean(0)) * (y - y.mean(0))).mean(0),
        (x, x + normal(F16, 128, 6, seed=1)),
    )


@twins
def normal_tail():
    def unstable(z):
        below = 0.5 * (1 + lax.erf(z / 2**0.5))
        return 1 - below  # here

    return unstable, lambda z: 0.5 * lax.erfc(z / 2**0.5), (uniform(F32, 3, 7, 24),)


@twins
def inverse_sinh_of_negatives():
    def unstable(x):
        root = jnp.sqrt(x * x + 1)
        total = x + root  # here
        return jnp.log(total)

    return unstable, jnp.arcsinh, (-decades(F32, 1, 4),)


@twins
def tanh_log_determinant():
    def unstable(u):
        action = jnp.tanh(u)
        slope = 1 - action**2  # here
        return jnp.log(slope + 1e-12).sum(-1)

    def sound(u):
        return (2 * (jnp.log(2.0) - u - jax.nn.softplus(-2 * u))).sum(-1)

    return unstable, sound, (normal(BF16, 16, 4, deviation=3),)


@twins
def binomial_by_factorials():
    def unstable(n, k):
        top = jnp.exp(lax.lgamma(n + 1))  # here
        return top / jnp.exp(lax.lgamma(k + 1)) / jnp.exp(lax.lgamma(n - k + 1))

    def sound(n, k):
        return jnp.exp(lax.lgamma(n + 1) - lax.lgamma(k + 1) - lax.lgamma(n - k + 1))

    return unstable, sound, (np.arange(36, 44, dtype=F32), np.full(8, 20, F32))


@twins
def hypotenuse():
    def unstable(x, y):
        squares = x**2 + y**2  # here
        return jnp.sqrt(squares)

    return unstable, jnp.hypot, (decades(F32, 15, 25), decades(F32, 14, 24))


@twins
def summed_loss_f16():
    def unstable(errors):
        squares = errors * errors
        total = squares.sum()  # here
        return total / errors.size

    return unstable, lambda errors: (errors * errors).mean(), (normal(F16, 128, 128, deviation=3),)


@twins
def forward_algorithm():
    def run(moves, emissions, rescales):
        def step(state, emission):
            belief = (state[0] @ moves) * emission  # here
            scale = belief.sum() if rescales else 1.0
            return (belief / scale, state[1] + jnp.log(scale)), None

        belief, total = lax.scan(step, (jnp.ones(4) / 4, jnp.zeros(())), emissions)[0]
        return jnp.log(belief.sum()) + total

    inputs = np.full((4, 4), 0.25, F32), uniform(F32, 0.01, 0.2, 120, 4)
    return lambda a, b: run(a, b, False), lambda a, b: run(a, b, True), inputs


@twins
def log_of_softmax_gradient():
    def unstable(logits):
        chances = jax.nn.softmax(logits)  # here
        return -jnp.log(chances[:, 0]).mean()

    def sound(logits):
        return -jax.nn.log_softmax(logits)[:, 0].mean()

    return jax.grad(unstable), jax.grad(sound), (normal(F16, 8, 10, deviation=8),)


@twins
def log_determinant():
    def unstable(a):
        volume = jnp.linalg.det(a)  # here
        return jnp.log(jnp.abs(volume))

    return unstable, lambda a: jnp.linalg.slogdet(a)[1], (normal(F32, 48, 48, deviation=0.01),)


@twins
def second_moment_f16():
    def update(gradient, square):
        fresh = 1e-3 * gradient * gradient  # here
        return gradient / (jnp.sqrt(0.999 * square + fresh) + 1e-7)

    inputs = normal(F16, 64, deviation=2e-3), np.zeros(64, F16)
    return update, lambda g, s: update(g.astype(F32), s.astype(F32)).astype(F16), inputs


@twins
def moving_average_bf16():
    def average(start, values):
        def step(mean, value):
            change = 0.002 * (value - mean)
            return mean + change, None  # here

        return lax.scan(step, start, values)[0]

    inputs = np.ones(8, BF16), normal(BF16, 500, 8, mean=2, deviation=0.1)
    return average, lambda a, b: average(a.astype(F32), b.astype(F32)).astype(BF16), inputs


@twins
def counting_in_a_while_loop_f16():
    def count(weight, dtype):
        def step(state):
            return state[0] + 1, state[1] + weight.astype(dtype)  # here

        return lax.while_loop(lambda state: state[0] < 3000, step, (0, jnp.zeros((), dtype)))[1]

    return lambda w: count(w, F16), lambda w: count(w, F32), (np.array(1, F16),)


@twins
def gradient_of_sinc():
    def unstable(x):
        return jnp.sin(x) / x  # here

    def sound(x):
        return 1 - x * x / 6 + x**4 / 120

    return jax.vmap(jax.grad(unstable)), jax.vmap(jax.grad(sound)), (decades(F32, -5, -2),)


@twins
def gradient_through_a_rotation():
    def unstable(angle):
        square = angle * angle
        return ((angle - jnp.sin(angle)) / (square * angle)).sum()  # here

    def sound(angle):
        return (1 / 6 - angle**2 / 120 + angle**4 / 5040).sum()

    return jax.value_and_grad(unstable), jax.value_and_grad(sound), (decades(F32, -3, -1.5, 12),)


@twins
def second_differences():
    def unstable(x):
        left, middle, right = jnp.exp(x - 1e-7), jnp.exp(x), jnp.exp(x + 1e-7)
        bend = left - 2 * middle + right  # here
        return bend / 1e-14

    return unstable, jax.vmap(jax.grad(jax.grad(jnp.exp))), (uniform(F64, 0, 1, 10),)


@twins
def residual_cast_to_bf16():
    def unstable(predicted, target):
        predicted, target = predicted.astype(BF16), target.astype(BF16)  # here
        errors = predicted - target
        return (errors * errors).mean(-1)

    def sound(predicted, target):
        errors = (predicted - target).astype(BF16)
        return (errors * errors).mean(-1)

    target = normal(F32, 6, 32, mean=280, deviation=10)
    return unstable, sound, (target + normal(F32, 6, 32, deviation=0.1, seed=1), target)


@twins
def timestep_embedding_f16():
    def embed(steps, rates, dtype):
        angles = (steps[:, None] * rates).astype(dtype)  # here
        return jnp.sin(angles).astype(F16)

    inputs = uniform(F32, 500, 1000, 16), decades(F32, 0, -0.5, 8)
    return lambda s, r: embed(s, r, F16), lambda s, r: embed(s, r, F32), inputs


@twins
def lorenz():
    def flow(state, steps):
        def step(_, state):
            x, y, z = state
            slope = jnp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])  # here
            return state + 0.01 * slope  # here

        return lax.fori_loop(0, steps, step, state)

    return lambda s: flow(s, 1800), lambda s: flow(s, 100), (np.array([-8, 7, 27], F32),)
