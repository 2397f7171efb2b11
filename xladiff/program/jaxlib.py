"""Every private name of jax and jaxlib that xladiff uses. They move between releases."""

from collections.abc import Mapping
from typing import Any

from jax._src import compiler, core, xla_bridge
from jax._src.interpreters import mlir
from jaxlib import _hlo, _jax
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

__all__ = ["ir", "passmanager", "stablehlo"]

stablehlo.register_stablehlo_passes()


def new_context() -> Any:
    # Newer releases hand out one context many times, which would keep a large module's constants alive.
    return getattr(mlir, "_create_ir_context", mlir.make_ir_context)()


def hlo_to_bytecode(text: str) -> bytes:
    return bytes(_jax.mlir.hlo_to_stablehlo(_hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()))


def mhlo_to_stablehlo(code: bytes) -> bytes:
    return bytes(_jax.mlir.mhlo_to_stablehlo(code))


def refine_shapes(code: bytes) -> bytes:
    """Propagate the static shapes of main's arguments, and check the module's shape assertions."""
    return bytes(_jax.mlir.refine_polymorphic_shapes(code, True, True))


def initialize_lapack() -> None:
    from jaxlib.cpu import _lapack

    _lapack.initialize()


def jit_options(device: Any, overrides: Mapping[str, str | bool]) -> Any:
    """The compile options of `jax.jit`. With none at all, XLA's CPU would drop NaNs from min and max."""
    return compiler.get_compile_options(
        num_replicas=1,
        num_partitions=1,
        device_assignment=[[device.id]],
        env_options_overrides=dict(overrides) or None,
        detailed_logging=False,
    )


def pjrt_platforms() -> list[str]:
    """The platforms that jax has a client or a plugin for. None is started."""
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
    return core.physical_aval(abstract_value)


def unpack_lowered(lowered: Any) -> tuple[bytes, list[Any], list[int]]:
    """The module, the constants that jax passes before the arguments, and the arguments that it kept."""
    lowering = lowered._lowering
    constants = list(getattr(lowering, "const_args", ()))
    kept = sorted(lowering.compile_args["kept_var_idx"])
    code = bytes(mlir.module_to_bytecode(lowered.compiler_ir("stablehlo")))
    used = [constants[index] for index in kept if index < len(constants)]
    return code, used, [index - len(constants) for index in kept if index >= len(constants)]
