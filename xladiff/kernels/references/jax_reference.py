"""A jax function as the reference of a kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xladiff.base.errors import BadInput, XladiffError, error_line
from xladiff.hook.programs.lowering import Lowering
from xladiff.kernels.arrays import named_leaves
from xladiff.kernels.libraries.jax_arrays import JaxArrays, is_float
from xladiff.kernels.references.reference import LoweredReference, Reference, ReferenceCall, self_contained
from xladiff.mlir import bindings
from xladiff.mlir.graphs import to_graph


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

        # Wide integers alone do not turn on 64-bit types, which would make f64 of the reference's constants.
        has_f64 = any(type.element.part.name == "f64" for type in call.types)
        try:
            with jax.enable_x64(has_f64 or bool(jax.config.jax_enable_x64)):
                inputs = [_abstract(type.shape, type.element.dtype) for type in call.types]
                outputs = jax.eval_shape(forward, inputs) if call.differentiated else {}
                floats = [outputs[name] for name in names if is_float(outputs[name].dtype)]
                upstream = [_abstract(output.shape, output.dtype) for output in floats]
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


def _abstract(shape: tuple[int, ...], dtype: Any) -> Any:
    return jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype))
