"""What jax lowered, as a module that can run outside the process."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import jax
from jax._src.interpreters import mlir
from jaxlib.mlir import ir, passmanager

from .signature import TOKEN, Slot, inputs_of, outputs_of

# Any jaxlib reads text, but it doubles the size of constants.
_MOST_BYTES_AS_TEXT = 1 << 20
_JAX_FOLDER = os.path.dirname(jax.__file__) + os.sep
_CALLBACK = re.compile("python.*callback")
_HOST_OPS = ("stablehlo.infeed", "stablehlo.outfeed", "stablehlo.send", "stablehlo.recv")
# What jax puts around the one op of `x + 1`.
_GLUE = re.compile(r"(builtin|func|sdy)\..*|stablehlo\.(constant|convert|broadcast_in_dim|reshape|return)")
_FEWEST_OPTIMIZATIONS = {"xla_backend_optimization_level": 0, "xla_llvm_disable_expensive_passes": True}


class Lowering:
    def __init__(self, computation: Any, options: Mapping[str, Any] | None = None) -> None:
        """`computation` is jax's `MeshComputation`, and `options` are those given to its `compile`."""
        arguments = computation.compile_args
        defined = arguments["all_args_info"] and arguments["all_args_info"].debug_info.func_src_info
        place = (defined or "").partition(" at ")[2]
        self.function = re.sub(r"^p?jit\((.*)\)$", r"\1", computation._name)
        self.source = os.path.basename(place)
        self.is_of_jax = place.startswith(_JAX_FOLDER)
        self.platform: str = computation._platforms[0]
        self.options = _configured() | dict(computation._compiler_options_kvs) | dict(options or {})
        self._constants = list(computation.const_args)
        self._kept = sorted(arguments["kept_var_idx"])
        self._lowered = computation._hlo
        self.has_callbacks = bool(arguments["host_callbacks"])
        self._is_polymorphic = getattr(arguments.get("shape_poly_state"), "uses_dim_vars", False)

    @cached_property
    def _module(self) -> Any:
        module = mlir.refine_polymorphic_shapes(self._lowered) if self._is_polymorphic else self._lowered
        return _without_prints(module) if self.has_callbacks else module

    @cached_property
    def _main(self) -> Any:
        return ir.SymbolTable(self._module.operation)["main"]

    @cached_property
    def inputs(self) -> list[Slot]:
        return inputs_of(self._main)

    @cached_property
    def outputs(self) -> list[Slot]:
        return outputs_of(self._main)

    def passed(self, leaves: Sequence[Any]) -> list[Any]:
        """What the module gets: jax puts constants before the arguments, and drops those that are unused."""
        offered = [*self._constants, *leaves]
        return [offered[index] for index in self._kept]

    def bytecode(self) -> bytes:
        return bytes(mlir.module_to_bytecode(self._module))

    def code(self) -> bytes:
        """As it is stored."""
        return _printed(self._module)

    @cached_property
    def digest(self) -> str:
        """The same wherever the script lies."""
        module = self._module.operation.clone(ip=False)
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)", module.context).run(module.operation)
        return hashlib.sha256(_printed(module)).hexdigest()

    @cached_property
    def has_one_op(self) -> bool:
        outer = (op for op in _ops(self._module) if op.parent is not None and op.parent.name == "func.func")
        return sum(not _GLUE.fullmatch(op.name) for op in outer) <= 1

    @cached_property
    def obstacle(self) -> str:
        """Why it cannot be replayed, if it cannot."""
        found = next(filter(None, map(_obstacle, _ops(self._module))), "")
        return found or ("" if self.outputs else "it returns no array")


def static_arguments(jitted: Any, count: int) -> set[int | str]:
    """Their positions among `count` arguments, and their names."""
    info = getattr(jitted, "_jit_info", None)
    positions, names = (info.static_argnums, info.static_argnames) if info else ((), ())
    return {position + count * (position < 0) for position in positions} | set(names)


def _configured() -> dict[str, Any]:
    """jax's own settings that reach XLA as options."""
    settings = jax.config.values
    options = dict(_FEWEST_OPTIMIZATIONS) if settings.get("jax_disable_most_optimizations") else {}
    if (level := settings.get("jax_optimization_level", "UNKNOWN")) != "UNKNOWN":
        options["optimization_level"] = level
    return options


def _printed(module: Any) -> bytes:
    code = bytes(mlir.module_to_bytecode(module))
    if len(code) > _MOST_BYTES_AS_TEXT:
        return code
    return bytes(module.operation.get_asm(binary=True, enable_debug_info=True))


def _ops(module: Any) -> list[Any]:
    found = []

    def visit(op: Any) -> Any:
        found.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return found


def _target(op: Any) -> str:
    return str(op.attributes["call_target_name"].value) if op.name == "stablehlo.custom_call" else ""


def _without_prints(lowered: Any) -> Any:
    """A copy with no callback that gives nothing back, as that of `jax.debug.print`."""
    module = ir.Module.parse(mlir.module_to_bytecode(lowered), lowered.context)
    for op in [op for op in _ops(module) if _CALLBACK.search(_target(op))]:
        used = [result for result in op.results if list(result.uses)]
        if all(str(result.type) == TOKEN for result in used):
            for token in used:
                token.replace_all_uses_with(op.operands[0])
            op.erase()
    return module


def _obstacle(op: Any) -> str:
    target = _target(op)
    if op.name in _HOST_OPS or _CALLBACK.search(target):
        return "it takes a value from a Python callback, which lives only in the command's process"
    if target == "CustomSPMDPartitioning":
        return "it has a custom partitioning rule, which lives only in the command's process"
    if target and re.search(r'ffi_call:?"', str(op.location)):
        return f"it calls {target}, which is registered only in the command's process"
    return ""
