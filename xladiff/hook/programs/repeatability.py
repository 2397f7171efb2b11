"""Whether a program may give other bits on each run, and whether it does.

A second run can show that sums are reordered. It cannot show that another kernel might have been chosen,
since a process remembers its choices. So the module's ops are looked at too.
"""

import re
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax._src.sharding_impls import make_single_device_sharding
from jaxlib import _jax

from ..checksums.arrays import on_host
from .mlir_ops import ops_of

_STATEFUL = "stablehlo.rng"
_ORDER_IS_FREE = re.compile(
    r"stablehlo\.(dot_general|dot|convolution|scatter|select_and_scatter|reduce|reduce_window|custom_call"
    r"|all_reduce|reduce_scatter|triangular_solve|cholesky|composite)"
)
_FLOAT = re.compile(r"[<x](bf16|f[0-9]+)")
_EPSILONS = {"f64": 2.0**-52, "f32": 2.0**-23, "f16": 2.0**-10}
_BF16_EPSILON, _TF32_EPSILON = 2.0**-7, 2.0**-10
_REPEATS = 2


def variation_unit(module: Any, may_reorder_sums: bool) -> float:
    """Returns the epsilon of the coarsest rounding that can vary between runs, or 0 if nothing can."""
    ops = ops_of(module)
    varying = [
        op for op in ops if op.name == _STATEFUL or (may_reorder_sums and _ORDER_IS_FREE.fullmatch(op.name))
    ]
    if not any(op.name in (_STATEFUL, "stablehlo.scatter") or _float_types([op]) for op in varying):
        return 0.0
    units = [_EPSILONS.get(name, _BF16_EPSILON) for name in _float_types(ops)]
    products = [op for op in varying if op.name in ("stablehlo.dot_general", "stablehlo.convolution")]
    if any("f32" in _float_types([op]) and not _has_highest_precision(op) for op in products):
        units.append(_TF32_EPSILON)
    return max(units, default=_EPSILONS["f64"])


def _float_types(ops: Sequence[Any]) -> set[str]:
    types = {result.type for op in ops for result in op.results}
    return {name for type in types for name in _FLOAT.findall(str(type))}


def _has_highest_precision(op: Any) -> bool:
    return "precision_config" in op.attributes and "HIGHEST" in str(op.attributes["precision_config"])


def gives_other_bits(executable: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> bool:
    """Repeats a call of one device on copies of its inputs. `inputs` and `outputs` are on the host."""
    (device,) = executable.local_devices()
    for _ in range(_REPEATS):
        with jax.transfer_guard("allow"):
            copies = [_copy_to_device(array, device) for array in inputs]
        again = executable.execute_sharded(copies).disassemble_into_single_device_arrays()
        if any(on_host(new).tobytes() != old.tobytes() for (new,), old in zip(again, outputs, strict=True)):
            return True
    return False


def _copy_to_device(array: Any, device: Any) -> Any:
    """`jax.device_put` would be traced where the command is tracing."""
    aval, sharding = jax.core.ShapedArray(array.shape, array.dtype), make_single_device_sharding(device)
    return _jax.batched_device_put(
        aval, sharding, [np.array(array)], [device], force_copy=True, enable_x64=True
    )
