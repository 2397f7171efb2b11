"""The private names of jax and jaxlib with which modules are read. They move between releases.

Importing jax takes longer than all else that the gate does, so only the functions that need it import it.
"""

import importlib
import os
from typing import Any

from jaxlib import _jax
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir._mlir_libs import _chlo, _jax_mlir_ext, _mlir, _mlirHlo, _sdy
from jaxlib.mlir._mlir_libs import _stablehlo as stablehlo

__all__ = ["ir", "passmanager", "stablehlo"]

stablehlo.register_stablehlo_passes()
_UPSTREAM_DIALECTS = ir.DialectRegistry()
_jax_mlir_ext.register_dialects(_UPSTREAM_DIALECTS)


class _Context(ir.Context):  # type: ignore[misc]
    def __init__(self) -> None:
        # `ir.Context` itself would load every dialect that is linked in.
        super(ir.Context, self).__init__()


def new_context() -> Any:
    """An MLIR context with the dialects that jax emits."""
    context = _Context()
    context.enable_multithreading(False)  # or each context would start threads of its own
    context.append_dialect_registry(_UPSTREAM_DIALECTS)
    context.load_all_available_dialects()
    _mlirHlo.register_mhlo_dialect(context)
    for dialect in (_sdy, _chlo, stablehlo):
        dialect.register_dialect(context)
    return context


def use_generic_ops() -> None:
    """Stop MLIR from importing a Python class for each op of a dialect. xladiff uses none of them."""
    _mlir.globals.dialect_search_modules = []


def _hlo() -> Any:
    """Import jaxlib's HLO module only on demand: before 0.10.2 it is missing, and programs still run."""
    return importlib.import_module("jaxlib._hlo")


def hlo_signature(text: str) -> tuple[list[Any], Any]:
    """The shapes of the entry's parameters and of its result, which may be tuples."""
    computation = _hlo().XlaComputation(_hlo().hlo_module_from_text(text).as_serialized_hlo_module_proto())
    shape = computation.program_shape()
    return list(shape.parameter_shapes()), shape.result_shape()


def hlo_to_bytecode(text: str) -> bytes:
    return hlo_proto_to_bytecode(_hlo().hlo_module_from_text(text).as_serialized_hlo_module_proto())


def hlo_proto_to_bytecode(proto: bytes) -> bytes:
    return bytes(_jax.mlir.hlo_to_stablehlo(proto))


def hlo_proto_to_text(proto: bytes) -> str:
    """The module as text, without its large constants."""
    return str(_hlo().HloModule.from_serialized_hlo_module_proto(proto).to_string())


def mhlo_to_stablehlo(code: bytes) -> bytes:
    return bytes(_jax.mlir.mhlo_to_stablehlo(code))


def refine_shapes(code: bytes, with_shardy: bool) -> bytes:
    """Propagate the static shapes of main's arguments, and check the module's shape assertions."""
    return bytes(_jax.mlir.refine_polymorphic_shapes(code, True, True, with_shardy))


def has_pjrt_plugins() -> bool:
    """Whether jax might find a plugin for a platform other than the CPU."""
    from importlib.metadata import entry_points
    from importlib.util import find_spec

    named = os.environ.keys() & {"PJRT_NAMES_AND_LIBRARY_PATHS", "TPU_LIBRARY_PATH"}
    return bool(named or find_spec("jax_plugins") or find_spec("libtpu") or entry_points(group="jax_plugins"))


def pjrt_platforms() -> list[str]:
    """The platforms that jax has a plugin for. This starts none of them."""
    if not has_pjrt_plugins():
        return []
    from jax._src import xla_bridge

    xla_bridge._discover_and_register_pjrt_plugins()
    return sorted(xla_bridge._backend_factories)


def deserialize_export(data: bytes) -> Any:
    """A `jax.export` file, with its arguments as a flat list.

    The public reader also rebuilds their pytree, which fails for types that the exporting program registered.
    """
    from jax import tree_util
    from jax._src.export import serialization

    rebuild = serialization._deserialize_pytreedef
    serialization._deserialize_pytreedef = lambda _, leaves: tree_util.tree_structure([0] * len(leaves))
    try:
        return serialization.deserialize(data)
    finally:
        serialization._deserialize_pytreedef = rebuild


def as_stored(abstract_value: Any) -> Any:
    """A PRNG key as the integers that hold it, and anything else as it is."""
    from jax._src import core

    return core.physical_aval(abstract_value)
