"""Programs that may give other bits on each run.

A GPU adds with atomic operations, in the order in which its threads arrive, and it chooses among kernels by
timing them. A second run can show the first, but not the second, since a process remembers its choices.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax._src.sharding_impls import make_single_device_sharding
from jaxlib import _jax

from ..checksums.arrays import on_host
from .mlir_ops import ops_of

# With these a GPU neither times kernels to choose among them, nor adds in the order in which threads arrive.
_DETERMINISTIC = {"xla_gpu_deterministic_ops": "true"}

_STATEFUL = "stablehlo.rng"
_ORDER_IS_FREE = re.compile(
    r"stablehlo\.(dot_general|dot|convolution|scatter|select_and_scatter|reduce|reduce_window|custom_call"
    r"|all_reduce|reduce_scatter|triangular_solve|cholesky|composite)"
)
_FLOAT = re.compile(r"[<x](bf16|f[0-9]+)")
_EPSILONS = {"f64": 2.0**-52, "f32": 2.0**-23, "f16": 2.0**-10}
_BF16_EPSILON, _TF32_EPSILON = 2.0**-7, 2.0**-10
_REPEATS = 2


def variation_unit(module: Any, platform: str, options: Mapping[str, str]) -> float:
    """The coarsest rounding that may fall otherwise on the next run. It is 0 if every run must be alike."""
    ops = ops_of(module)
    is_free = platform in ("cuda", "rocm") and not _DETERMINISTIC.items() <= options.items()
    varying = [op for op in ops if op.name == _STATEFUL or (is_free and _ORDER_IS_FREE.fullmatch(op.name))]
    if not any(op.name in (_STATEFUL, "stablehlo.scatter") or _floats([op]) for op in varying):
        return 0.0
    units = [_EPSILONS.get(name, _BF16_EPSILON) for name in _floats(ops)]
    products = [op for op in varying if op.name in ("stablehlo.dot_general", "stablehlo.convolution")]
    if any("f32" in _floats([op]) and not _is_precise(op) for op in products):
        units.append(_TF32_EPSILON)
    return max(units, default=_EPSILONS["f64"])


def _floats(ops: Sequence[Any]) -> set[str]:
    types = {result.type for op in ops for result in op.results}
    return {name for type in types for name in _FLOAT.findall(str(type))}


def _is_precise(op: Any) -> bool:
    return "precision_config" in op.attributes and "HIGHEST" in str(op.attributes["precision_config"])


def gives_other_bits(executable: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> bool:
    """Runs a call of one device again, on copies of its inputs. The values are on the host."""
    (device,) = executable.local_devices()
    for _ in range(_REPEATS):
        with jax.transfer_guard("allow"):
            copies = [_put(array, device) for array in inputs]
        again = executable.execute_sharded(copies).disassemble_into_single_device_arrays()
        if any(on_host(new).tobytes() != old.tobytes() for (new,), old in zip(again, outputs, strict=True)):
            return True
    return False


def _put(array: Any, device: Any) -> Any:
    """`jax.device_put` would be traced where the command is tracing."""
    aval, sharding = jax.core.ShapedArray(array.shape, array.dtype), make_single_device_sharding(device)
    return _jax.batched_device_put(
        aval, sharding, [np.array(array)], [device], force_copy=True, enable_x64=True
    )
