"""A jax function as the reference of a kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xladiff.base import BadInput, TensorType, XladiffError, error_line
from xladiff.hook.programs.lowering import Lowering
from xladiff.kernels.arrays import named_leaves
from xladiff.kernels.libraries.jax_arrays import JaxArrays, is_float
from xladiff.kernels.libraries.library import Forward
from xladiff.kernels.references.reference import LoweredReference, Reference, ReferenceCall, self_contained
from xladiff.mlir import bindings, to_graph


class JaxReference(Reference):
    library = "jax"

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def lower(self, call: ReferenceCall) -> LoweredReference:
        names: list[str] = []

        def forward(arrays: Sequence[Any]) -> dict[str, Any]:
            leaves = named_leaves(self._function(*call.arguments(arrays)))
            names[:] = leaves
            return {name: jnp.asarray(leaf) for name, leaf in leaves.items()}

        def main(inputs: Sequence[Any], upstream: Sequence[Any]) -> list[Any]:
            if not call.differentiated:
                return list(forward(inputs).values())
            outputs, backward = JaxArrays.differentiate(forward, inputs, call.differentiated)
            return [*outputs.values(), *backward(upstream)]

        try:
            with jax.enable_x64(bool(jax.config.jax_enable_x64) or _needs_x64(forward, call.types)):
                inputs = [_abstract(type.shape, type.element.dtype) for type in call.types]
                upstream = _float_outputs(forward, inputs) if call.differentiated else []
                traced = jax.jit(main, keep_unused=True).trace(inputs, upstream)
                lowering = Lowering(traced.lower(lowering_platforms=("cpu",))._lowering)
        except XladiffError:
            raise
        except Exception as error:
            raise BadInput(f"the reference raised {error_line(error)}") from error
        with bindings.parsed(lowering.bytecode()) as module:
            graph = to_graph(module)
        # jax passes the large arrays that a function closes over before its arguments.
        passed = lowering.passed([None] * (len(inputs) + len(upstream)))
        closed_over = [np.asarray(array) for array in passed if array is not None]
        return LoweredReference(self_contained(graph, closed_over), tuple(names))


def _needs_x64(forward: Forward, types: Sequence[TensorType]) -> bool:
    """Wide integers count only in a function without floats, whose constants would otherwise become f64."""
    elements = [type.element for type in types]
    if any(element.is_inexact for element in elements):
        return any(element.part.name == "f64" for element in elements)
    if all(element.bits < 64 for element in elements):
        return False
    with jax.enable_x64(True):
        return not _float_outputs(forward, [_abstract(type.shape, type.element.dtype) for type in types])


def _float_outputs(forward: Forward, inputs: Sequence[Any]) -> list[Any]:
    outputs = jax.eval_shape(lambda arrays: list(filter(is_float, forward(arrays).values())), inputs)
    return [_abstract(output.shape, output.dtype) for output in outputs]


def _abstract(shape: tuple[int, ...], dtype: Any) -> Any:
    return jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype))
