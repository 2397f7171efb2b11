"""A jax function as the reference of a kernel."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xladiff.base.errors import BadInput, XladiffError
from xladiff.hook.programs.lowering import Lowering
from xladiff.ir.graph import Block, Graph, constant
from xladiff.kernels.arrays import error_line, named_leaves
from xladiff.kernels.references.reference import LoweredReference, ReferenceCall
from xladiff.mlir import bindings
from xladiff.mlir.graphs import to_graph
from xladiff.ops.float_model import FloatModel


class JaxReference:
    library = "jax"

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.parameters: Mapping[str, Any] = {}

    def calling_kernel(self) -> AbstractContextManager[None]:
        return nullcontext()

    def float_model(self, device: FloatModel) -> FloatModel:
        return device

    def lower(self, call: ReferenceCall) -> LoweredReference:
        # Wide integers alone do not turn on 64-bit types, which would make f64 of the reference's constants.
        is_wide = any(type.element.part.name == "f64" for type in call.types)
        names: list[str] = []

        def forward(*arrays: Any) -> list[Any]:
            leaves = named_leaves(self._function(*call.arguments(arrays)))
            names[:] = leaves
            return list(map(jnp.asarray, leaves.values()))

        try:
            with jax.enable_x64(is_wide or bool(jax.config.jax_enable_x64)):
                shapes = [
                    jax.ShapeDtypeStruct(type.shape, jax.dtypes.canonicalize_dtype(type.element.dtype))
                    for type in call.types
                ]
                function: Callable[..., list[Any]] = forward
                if call.differentiated:
                    function = _with_gradients(forward, len(shapes), call.differentiated)
                    outputs = jax.eval_shape(forward, *shapes)
                    shapes += [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in outputs if _is_float(x)]
                traced = jax.jit(function, keep_unused=True).trace(*shapes)
                lowering = Lowering(traced.lower(lowering_platforms=("cpu",))._lowering)
        except XladiffError:
            raise
        except Exception as error:
            raise BadInput(f"the reference raised {error_line(error)}") from error
        with bindings.parsed(lowering.bytecode()) as module:
            graph = to_graph(module)
        return LoweredReference(
            _with_constants(
                graph, [each for each in lowering.passed([None] * len(shapes)) if each is not None]
            ),
            tuple(names),
        )


def _with_constants(graph: Graph, closed_over: list[Any]) -> Graph:
    """jax passes the large arrays that a function closes over before its arguments."""
    main, count = graph.main, len(closed_over)
    constants = [
        replace(constant(np.asarray(array)), results=(value,))
        for array, value in zip(closed_over, main.arguments[:count], strict=True)
    ]
    return Graph(Block(main.arguments[count:], (*constants, *main.ops), main.returns), graph.functions)


def _is_float(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def _with_gradients(
    forward: Callable[..., list[Any]], count: int, differentiated: tuple[int, ...]
) -> Callable[..., list[Any]]:
    def both(*arrays: Any) -> list[Any]:
        def of_floats(*floats: Any) -> tuple[list[Any], list[Any]]:
            given = dict(zip(differentiated, floats, strict=True))
            outputs = forward(*(given.get(at, array) for at, array in enumerate(arrays[:count])))
            return list(filter(_is_float, outputs)), outputs

        _, pull_back, outputs = jax.vjp(of_floats, *(arrays[at] for at in differentiated), has_aux=True)
        return [*outputs, *pull_back(list(arrays[count:]))]

    return both
