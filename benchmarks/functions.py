"""Calls of jax's public functions, to find what jax emits. A parameter's name says which argument it gets."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import jax.scipy.cluster.vq
import jax.scipy.optimize
import jax.scipy.spatial.transform
import numpy as np
from jax import lax, nn, random
from jax.experimental import ode, sparse


@dataclass(frozen=True)
class Call:
    name: str
    function: Callable[..., Any]
    parameters: tuple[str, ...]

    def arguments(self, dtype: Any) -> list[Any]:
        known = _arguments(dtype)
        return [known[name] for name in self.parameters]

    def gradient(self) -> "Call":
        """Of a weighted sum of its float results, by its float arguments."""

        def total(*arguments: Any) -> Any:
            parts = [x.real.ravel() for x in jax.tree.leaves(self.function(*arguments)) if _is_float(x)]
            return sum((x * (1 + jnp.arange(x.size) % 3).astype(x.dtype)).sum() for x in parts)

        def gradient(*arguments: Any) -> Any:
            return jax.grad(total, [at for at, x in enumerate(arguments) if _is_float(x)])(*arguments)

        return Call(f"grad {self.name}", gradient, self.parameters)


def _is_float(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def _arguments(dtype: Any) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    normal, square = rng.standard_normal, rng.standard_normal((6, 6))
    floats = {
        "x": normal((4, 6)),
        "y": normal((4, 6)),
        "p": rng.uniform(1.1, 4, (4, 6)),
        "q": rng.uniform(1.1, 4, (4, 6)),
        "u": rng.uniform(0.05, 0.95, (4, 6)),
        "v": normal(6),
        "w": normal(6),
        "rising": np.sort(normal(6)),
        "signal": normal(64),
        "a": square + 3 * np.eye(6),
        "tall": normal((6, 4)),
        "definite": square @ square.T / 6 + np.eye(6),
        "image": normal((2, 8, 8, 4)),
        "kernel": normal((3, 3, 4, 4)),
    }
    return {name: array.astype(dtype) for name, array in floats.items()} | {
        "z": (normal((4, 6)) + 1j * normal((4, 6))).astype(jnp.promote_types(dtype, np.complex64)),
        "i": rng.integers(0, 4, 6, np.int32),
        "m": rng.integers(-99, 99, (4, 6), np.int32),
        "n": rng.integers(1, 6, (4, 6), np.int32),
        "key": np.array([1, 2], np.uint32),
    }


# By module and by parameters, the functions that take just those.
_PLAIN = {
    jnp: {
        "x": """abs angle arcsinh arctan argmax argmin argsort around cbrt ceil corrcoef cos cosh cov cumprod
            cumsum deg2rad diff exp exp2 expm1 flip floor frexp gradient i0 isfinite isinf isnan max mean
            median min modf nan_to_num nanargmax nancumsum nanmean nanmedian nanstd nansum prod ptp reciprocal
            rint rot90 sign signbit sin sinc sinh sort spacing square std sum tan tanh trace trapezoid tril
            trunc unwrap var""",
        "p": "arccosh log log10 log1p log2 sqrt",
        "u": "arccos arcsin arctanh",
        "v": "diag ediff1d histogram poly polyder polyint vander",
        "z": "abs angle arccos arctanh conj exp expm1 log log1p sign sin sort_complex sqrt square tan tanh",
        "m": "bitwise_count count_nonzero cumsum invert packbits sign",
        "x y": """allclose arctan2 copysign divide divmod floor_divide fmax fmod heaviside hypot inner isclose
            kron logaddexp logaddexp2 maximum nextafter remainder tensordot vdot vecdot""",
        "p x": "float_power power",
        "v w": "convolve correlate histogram2d outer polydiv polymul polyval",
        "m n": "floor_divide gcd isin lcm left_shift power remainder right_shift",
        "x n": "ldexp",
        "x a": "dot matmul",
        "rising x": "searchsorted",
        "x rising": "digitize",
    },
    jnp.fft: {"x": "fft fft2 fftshift hfft ihfft rfft rfft2", "z": "ifft ifftn irfft irfft2"},
    jnp.linalg: {
        "a": "cond det eig eigvals inv matrix_norm matrix_rank norm pinv qr slogdet svd svdvals",
        "tall": "pinv qr",
        "z": "qr svdvals",
        "definite": "cholesky eigh eigvalsh",
        "a v": "solve",
        "tall v": "lstsq",
    },
    lax: {
        "x": """bessel_i0e bessel_i1e cumlogsumexp cummax cummin erf erfc logistic round""",
        "p": "digamma lgamma rsqrt",
        "u": "erf_inv",
        "m": "clz population_count",
        "p q": "igamma igammac random_gamma_grad zeta",
    },
    lax.linalg: {"a": "hessenberg lu schur", "definite": "tridiagonal", "tall": "lu qdwh"},
    nn: {
        "x": """celu elu gelu glu hard_sigmoid hard_silu hard_tanh leaky_relu log_sigmoid log_softmax
            logsumexp mish relu relu6 selu sigmoid silu soft_sign softmax softplus sparse_plus
            squareplus standardize""",
    },
    jsp.special: {
        "x": "expi expit fresnel i0 i1 log_ndtr ndtr sici",
        "p": "entr exp1 factorial gamma gammaln gammasgn spence",
        "u": "logit ndtri",
        "p q": "beta betaln gammainc kl_div poch rel_entr xlog1py xlogy",
        "p q u": "betainc hyp1f1",
        "n p": "expn polygamma",
    },
    jsp.linalg: {
        "a": "expm lu lu_factor polar schur",
        "definite": "cho_factor sqrtm",
        "v": "toeplitz",
        "a v": "solve solve_triangular",
        "a definite": "expm_frechet",
    },
    jsp.fft: {"x": "dct dctn idct"},
    jsp.signal: {"x": "detrend", "a x": "convolve2d correlate2d fftconvolve"},
    jsp.stats: {"x": "rankdata sem", "n": "mode"},
    jsp.stats.norm: {"x": "cdf logpdf logsf", "u": "ppf"},
    jsp.stats.beta: {"u p q": "cdf logpdf"},
    jsp.stats.gamma: {"p q": "logpdf sf"},
    jsp.stats.t: {"x p": "logpdf"},
    jsp.stats.poisson: {"n p": "cdf logpmf"},
    jsp.stats.multivariate_normal: {"v w definite": "logpdf"},
    random: {
        "key": "split",
        "key u": "bernoulli geometric",
        "key x": "categorical permutation",
        "key p": "chisquare dirichlet gamma loggamma pareto poisson rayleigh wald",
        "key p q": "beta f",
        "key v definite": "multivariate_normal",
    },
}
_DRAWS = "bits cauchy exponential gumbel laplace logistic maxwell normal rademacher uniform"
_NHWC = ("NHWC", "HWIO", "NHWC")


def _pool(image: Any, initial: float, op: Any) -> Any:
    return lax.reduce_window(image, initial, op, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")


def _draw(name: str) -> Callable[[Any], Any]:
    return lambda key: getattr(random, name)(key, shape=(4, 6))


def _key(key: Any, impl: str) -> Any:
    return random.wrap_key_data(jnp.tile(key, 2), impl=impl)


_OTHERS: dict[str, Callable[..., Any]] = {
    **{f"random.{name}": _draw(name) for name in _DRAWS.split()},
    "random.randint": lambda key: random.randint(key, (9,), 0, 100),
    "random.choice": lambda key, u: random.choice(key, 6, (3,), replace=False, p=u[0]),
    "random.binomial": lambda key, u: random.binomial(key, 40, u),
    "random.truncated_normal": lambda key: random.truncated_normal(key, -2, 2, (9,)),
    "random.orthogonal": lambda key: random.orthogonal(key, 5),
    "random.ball": lambda key: random.ball(key, 3),
    "random rbg": lambda key: random.normal(_key(key, "rbg"), (9,)),
    "random unsafe_rbg": lambda key: random.uniform(random.split(_key(key, "unsafe_rbg"))[1], (9,)),
    "lax.rng_uniform": lambda v: lax.rng_uniform(v.min(), v.max(), (3,)),
    "einsum": lambda image, kernel: jnp.einsum("bhwc,xycd,bhwd->xy", image, kernel, image),
    "cross": lambda x, y: jnp.cross(x[:, :3], y[:, :3]),
    "interp": lambda x, rising, v: jnp.interp(x, rising, v),
    "quantile": lambda x: jnp.quantile(x, 0.3, axis=1),
    "partition": lambda x: jnp.partition(x, 2),
    "lexsort": lambda n: jnp.lexsort(n),
    "unique": lambda n: jnp.unique(n, return_counts=True, return_inverse=True, size=6),
    "nonzero": lambda x: jnp.nonzero(x > 0, size=9),
    "bincount": lambda i, v: jnp.bincount(i, v, length=4),
    "repeat": lambda v, i: jnp.repeat(v, i, total_repeat_length=9),
    "pad": lambda x: [jnp.pad(x, 2, mode) for mode in ("reflect", "wrap", "mean", "linear_ramp")],
    "roll": lambda x, i: jnp.roll(x, i[0], 1),
    "take_along_axis": lambda x, n: jnp.take_along_axis(x, n, 1),
    "take past the end": lambda v, m: jnp.take(v, m, mode="fill", fill_value=0),
    "linspace": lambda v: jnp.linspace(v[0], v[1], 9),
    "windows": lambda: [jnp.hanning(9), jnp.blackman(9), jnp.kaiser(9, 3.0)],
    "polyfit": lambda rising, v: jnp.polyfit(rising, v, 2),
    "roots": lambda v: jnp.roots(v, strip_zeros=False),
    "matrix_power": lambda a: jnp.linalg.matrix_power(a, -3),
    "view": lambda x: x.view(np.uint8),
    "narrow types": lambda x: [(3 * x).astype(t) for t in (jnp.float8_e4m3fn, jnp.float8_e5m2, np.int8)],
    "at.set": lambda x, y: x.at[np.array([3, 0])].set(y[:2]),
    "at.add": lambda v, i, w: v.at[i].add(w),
    "at.multiply": lambda v, i, w: v.at[i].multiply(w),
    "at.max": lambda v, i, w: v.at[i].max(w),
    "at.apply": lambda v, i: v.at[i].apply(jnp.sin),
    "segment_sum": lambda tall, i: jax.ops.segment_sum(tall, i, 4),
    "dynamic slices": lambda x, i: lax.dynamic_update_slice(x, lax.dynamic_slice(x, i[:2], (2, 2)), i[2:4]),
    "top_k": lambda x: lax.top_k(x, 3),
    "approx_max_k": lambda x: lax.approx_max_k(x, 3),
    "approx_min_k": lambda signal: lax.approx_min_k(signal, 3),
    "sort_key_val": lambda x, y: lax.sort_key_val(x, y),
    "reduce_precision": lambda x: lax.reduce_precision(x, 5, 4),
    "reduce by logaddexp": lambda x: lax.reduce(x, np.array(-np.inf, x.dtype), jnp.logaddexp, (1,)),
    "associative_scan": lambda signal: lax.associative_scan(jnp.add, signal),
    "max pool": lambda image: _pool(image, -np.inf, lax.max),
    "sum pool": lambda image: _pool(image, 0.0, lax.add),
    "convolution": lambda image, kernel: lax.conv_general_dilated(
        image, kernel[:, :, :2], (2, 1), "SAME", None, (1, 2), _NHWC, 2
    ),
    "conv_transpose": lambda image, kernel: lax.conv_transpose(image, kernel, (2, 2), "SAME"),
    "patches": lambda image: lax.conv_general_dilated_patches(image, (2, 2), (1, 1), "VALID"),
    "ragged_dot": lambda tall, kernel: lax.ragged_dot(tall, kernel[0], np.array([1, 2, 3], np.int32)),
    "dot of int8": lambda m: lax.dot(m.astype(np.int8), m.T.astype(np.int8), preferred_element_type=np.int32),
    "dot by algorithm": lambda x, a: jnp.dot(x, a, precision="BF16_BF16_F32"),
    "attention": lambda image: nn.dot_product_attention(image, image, image, is_causal=True),
    "one_hot": lambda i: nn.one_hot(i, 4),
    "resize": lambda x: [jax.image.resize(x, (7, 5), way) for way in ("nearest", "cubic", "lanczos3")],
    "map_coordinates": lambda a, p, q: jsp.ndimage.map_coordinates(a, [p, q], 1),
    "cond": lambda x: lax.cond(x.sum() > 0, jnp.sin, jnp.cos, x),
    "switch under vmap": lambda i, v: jax.vmap(lambda k, x: lax.switch(k, [jnp.sin, jnp.exp], x))(i, v),
    "while_loop": lambda p: lax.while_loop(lambda x: x.max() > 1.01, jnp.sqrt, p),
    "scan": lambda x, a: lax.scan(lambda h, row: (jnp.tanh(h @ a / 4 + row), h), x[0], x),
    "checkpoint": lambda x: jax.checkpoint(lambda x: jnp.sin(x * x))(x),
    "hessian": lambda v: jax.hessian(nn.logsumexp)(v),
    "composite": lambda x: lax.composite(lambda x: x * jnp.tanh(x), "my.op")(x),
    "platform_dependent": lambda x: lax.platform_dependent(x, cpu=jnp.sin, default=jnp.cos),
    "empty": lambda x: lax.empty(x.shape, x.dtype).at[:].set(x),
    "fori_loop": lambda v: lax.fori_loop(0, 3, lambda k, x: x.at[k].add(x[k + 1]), v),
    "qr with pivoting": lambda tall: jsp.linalg.qr(tall, pivoting=True),
    "qr_multiply": lambda a, v: jsp.linalg.qr_multiply(a, v),
    "hessenberg with q": lambda a: jsp.linalg.hessenberg(a, calc_q=True),
    "tridiagonal_solve": lambda x, tall: lax.linalg.tridiagonal_solve(x[0], x[1] + 5, x[2], tall),
    "cholesky_update": lambda definite, v: lax.linalg.cholesky_update(jnp.linalg.cholesky(definite).T, v),
    "symmetric_product": lambda tall, definite: lax.linalg.symmetric_product(
        tall, definite, beta=1.0, symmetrize_output=True
    ),
    "eigh_tridiagonal": lambda v, w: jsp.linalg.eigh_tridiagonal(v, w[1:], eigvals_only=True),
    "solve_sylvester": lambda a, definite: jsp.linalg.solve_sylvester(a, definite, a),
    "root by eigh": lambda definite: (lambda w, v: v * jnp.sqrt(w) @ v.T)(*jnp.linalg.eigh(definite)),
    "cg": lambda definite, v: jsp.sparse.linalg.cg(definite, v)[0],
    "gmres": lambda a, v: jsp.sparse.linalg.gmres(a, v)[0],
    "bicgstab": lambda a, v: jsp.sparse.linalg.bicgstab(a, v)[0],
    "minimize": lambda v: jsp.optimize.minimize(lambda x: jnp.cosh(x - 1).sum(), v, method="BFGS").x,
    "odeint": lambda v: ode.odeint(lambda x, t: -x, v, np.array([0, 1], v.dtype), rtol=1e-4, atol=1e-4),
    "stft": lambda signal: jsp.signal.stft(signal, nperseg=16)[2],
    "welch": lambda signal: jsp.signal.welch(signal, nperseg=16)[1],
    "gaussian_kde": lambda signal, v: jsp.stats.gaussian_kde(signal)(v),
    "vq": lambda x, a: jsp.cluster.vq.vq(x, a),
    "rotation": lambda x: jsp.spatial.transform.Rotation.from_quat(x[:, :4]).as_euler("xyz"),
    "sparse product": lambda x, a: sparse.BCOO.fromdense(nn.relu(x), nse=20) @ a,
}


def calls() -> Iterator[Call]:
    for module, groups in _PLAIN.items():
        for parameters, names in groups.items():
            for name in names.split():
                label = f"{module.__name__.removeprefix('jax.')}.{name}({parameters})"
                yield Call(label, getattr(module, name), tuple(parameters.split()))
    for name, function in _OTHERS.items():
        yield Call(name, function, tuple(inspect.signature(function).parameters))
