"""What the kernels of the zoo compute. Each formula works in the type of its arguments."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

EPSILON = 1e-5
SCALE_BLOCK = 32


@dataclass(frozen=True)
class Problem:
    formula: Callable[..., Any]
    inputs: Sequence[Any]
    round_sizes: Mapping[str, int]  # at which a usual test would run it
    sizes: Mapping[str, Any] = field(default_factory=dict)
    typed_input: int = 0  # whose type the outputs have

    def reference(self, *arguments: Any, wide: Any = jnp.float32) -> Any:
        """The formula in f32, rounded once."""
        widened = [x.astype(wide) if jnp.issubdtype(x.dtype, jnp.floating) else x for x in arguments]
        output, narrow = self.formula(*widened), arguments[self.typed_input].dtype
        return output.astype(narrow) if jnp.issubdtype(output.dtype, jnp.floating) else output


@dataclass(frozen=True)
class ZooKernel:
    name: str
    problem: Problem
    function: Callable[..., Any]  # takes the keyword `bug`, if it has any
    library: str
    # Each with the types in which it can change a bit, or with none for all.
    bugs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    types: Sequence[str] = ("bf16", "f16", "f32")
    options: Mapping[str, Any] = field(default_factory=dict)  # further keywords of `verify`

    def with_bug(self, bug: str) -> Callable[..., Any]:
        return functools.partial(self.function, bug=bug) if bug else self.function


NARROW = ("bf16", "f16")


def _layer_norm(x: Any, weight: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred * centred).mean(-1, keepdims=True) + EPSILON) * weight


def _attention(q: Any, k: Any, v: Any, causal: bool = True) -> Any:
    scores = jnp.einsum("hqd,hkd->hqk", q, k) * q.shape[-1] ** -0.5
    visible = jnp.tril(jnp.ones(scores.shape[1:], bool))
    return jax.nn.softmax(jnp.where(visible, scores, -jnp.inf) if causal else scores) @ v


def _decode(q: Any, keys: Any, values: Any, lengths: Any) -> Any:
    filled = jnp.arange(keys.shape[1]) < lengths[:, None]
    scores = jnp.where(filled, jnp.einsum("bd,bsd->bs", q, keys) * q.shape[-1] ** -0.5, -jnp.inf)
    return jnp.einsum("bs,bsd->bd", jax.nn.softmax(scores), jnp.where(filled[..., None], values, 0))


def _cross_entropy(logits: Any, labels: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1)[:, 0]


def _scaled_product(a: Any, scales: Any, b: Any) -> Any:
    return (a.astype(b.dtype) * jnp.repeat(scales.astype(b.dtype), SCALE_BLOCK, 1)) @ b


def _convolution(x: Any, w: Any) -> Any:
    return jax.lax.conv_general_dilated(x, w, (1, 1), "SAME")


def lengths(rng: np.random.Generator, B: int, S: int) -> Any:
    return rng.integers(1, S, B, np.int32, endpoint=True)


def labels(rng: np.random.Generator, M: int, V: int) -> Any:
    return rng.integers(0, V, M, np.int32)


_ROWS = {"M": 64, "N": 256}
MATMUL = Problem(jnp.matmul, ["MxKxT", "KxNxT"], {"M": 128, "K": 256, "N": 128})
SOFTMAX = Problem(jax.nn.softmax, ["MxNxT"], _ROWS)
CUMSUM = Problem(lambda x: jnp.cumsum(x, -1), ["MxNxT"], _ROWS)
ROW_SUM = Problem(lambda x: x.sum(-1), ["MxNxT"], _ROWS)
ARGMAX = Problem(lambda x: x.argmax(-1), ["MxNxT"], _ROWS)
LAYER_NORM = Problem(_layer_norm, ["MxNxT", "NxT"], _ROWS)
RMS_NORM = Problem(
    lambda x, w: x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + EPSILON) * w, ["MxNxT", "NxT"], _ROWS
)
GELU = Problem(jax.nn.gelu, ["NxT"], {"N": 4096})
EXACT_GELU = Problem(lambda x: jax.nn.gelu(x, approximate=False), ["NxT"], {"N": 4096})
SWIGLU = Problem(lambda gate, up: jax.nn.silu(gate) * up, ["MxNxT", "MxNxT"], _ROWS)
CROSS_ENTROPY = Problem(_cross_entropy, ["MxVxT", labels], {"M": 64, "V": 256})
ATTENTION = Problem(_attention, ["HxSxDxT"] * 3, {"H": 2, "S": 256, "D": 64}, {"D": range(1, 129)})
FULL_ATTENTION = replace(ATTENTION, formula=functools.partial(_attention, causal=False))
DECODE = Problem(
    _decode, ["BxDxT", "BxSxDxT", "BxSxDxT", lengths], {"B": 4, "S": 256, "D": 64}, {"D": [32, 64]}
)
SCALED_MATMUL = Problem(
    _scaled_product,
    ["MxKxf8E4M3FN", f"Mx(K/{SCALE_BLOCK})xf8E8M0FNU", "KxNxT"],
    MATMUL.round_sizes,
    typed_input=2,
)
CONVOLUTION = Problem(
    _convolution, ["BxCxYxXxT", "FxCx3x3xT"], {"B": 2, "C": 16, "Y": 16, "X": 16, "F": 16}, {"B": [1, 2]}
)
