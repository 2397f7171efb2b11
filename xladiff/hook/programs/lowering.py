"""What jax lowered, as a module that can run outside the process."""

import contextlib
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from jax._src.interpreters import mlir
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

from ..options import named_level
from .callback_removal import NamedArrays, without_callbacks, without_prints
from .callbacks import Invocations, callback_ops, is_callback
from .compile_settings import configured_options
from .mlir_ops import CannotKeep, copy_of, line_of, ops_of, target_of
from .signature import SignatureSlot, inputs_of, outputs_of

# Any jaxlib can read text, but constants take twice the space in it.
_MOST_BYTES_AS_TEXT = 1 << 20
_BYTECODE_MAGIC = b"ML\xefR"
_HOST_OPS = ("stablehlo.infeed", "stablehlo.outfeed", "stablehlo.send", "stablehlo.recv")


class Lowering:
    def __init__(self, computation: Any, options: Mapping[str, Any] | None = None) -> None:
        """`computation` is jax's `MeshComputation`, and `options` are those given to its `compile`."""
        arguments = computation.compile_args
        given = dict(computation._compiler_options_kvs) | dict(options or {})
        self.options = configured_options() | {
            name: named_level(name, value) for name, value in given.items()
        }
        self._constants = list(computation.const_args)
        self._kept = sorted(arguments["kept_var_idx"])
        self._lowered = computation._hlo
        self.has_callbacks = bool(arguments["host_callbacks"])
        self._is_polymorphic = getattr(arguments.get("shape_poly_state"), "uses_dim_vars", False)

    @cached_property
    def module(self) -> Any:
        """The module with static shapes, and without callbacks that only print."""
        module = mlir.refine_polymorphic_shapes(self._lowered) if self._is_polymorphic else self._lowered
        return without_prints(module) if self.has_callbacks else module

    @cached_property
    def _main(self) -> Any:
        return ir.SymbolTable(self.module.operation)["main"]

    @cached_property
    def inputs(self) -> list[SignatureSlot]:
        return inputs_of(self._main)

    @cached_property
    def outputs(self) -> list[SignatureSlot]:
        return outputs_of(self._main)

    def passed(self, leaves: Sequence[Any]) -> list[Any]:
        """Returns the module's inputs: jax puts constants before the arguments, and drops the unused."""
        offered = [*self._constants, *leaves]
        return [offered[index] for index in self._kept]

    def bytecode(self) -> bytes:
        return bytes(mlir.module_to_bytecode(self.module))

    @cached_property
    def uses_callback_results(self) -> bool:
        return self.has_callbacks and bool(callback_ops(self.module))

    def stored(self, invocations: Invocations | None) -> tuple[bytes, NamedArrays, NamedArrays]:
        """Returns the code of a case, and the inputs and the outputs that stand for its callbacks.

        `invocations` is None where they were not recorded. Raises `CannotKeep` if there can be no case.
        """
        if self.obstacle:
            raise CannotKeep(self.obstacle)
        if not self.uses_callback_results:
            return self._code, {}, {}
        module, inputs, outputs = without_callbacks(self.module, invocations)
        return _storable(module), inputs, outputs

    @cached_property
    def _code(self) -> bytes:
        return _storable(self.module)

    @property
    def constants(self) -> list[Any]:
        """The arrays that the function closes over, where this jax passes them as its first inputs."""
        return [self._constants[index] for index in self._kept if index < len(self._constants)]

    @property
    def digest(self) -> str:
        """A hash of the module that leaves out locations, so that it is the same wherever the script lies."""
        return self._hashes[0]

    @property
    def outline(self) -> str:
        """Like `digest`, but it also leaves out the elements of array constants."""
        return self._hashes[1]

    @cached_property
    def _hashes(self) -> tuple[str, str]:
        module = self.module.operation.clone(ip=False)
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)", module.context).run(module.operation)
        outline = module.operation.get_asm(binary=True, large_elements_limit=1)
        return hashlib.sha256(_text_or_bytecode(module)).hexdigest(), hashlib.sha256(outline).hexdigest()[:16]

    @cached_property
    def obstacle(self) -> str:
        """Why the module cannot run outside this process, callbacks apart. It is empty if the module can."""
        return next((why + line_of(op) for op in ops_of(self.module) if (why := _obstacle(op))), "")


def static_arguments(jitted: Any, count: int) -> set[int | str]:
    """Returns the positions, among `count` arguments, and the names of a jitted function's static ones."""
    info = getattr(jitted, "_jit_info", None)
    positions, names = (info.static_argnums, info.static_argnames) if info else ((), ())
    return {position + count if position < 0 else position for position in positions} | set(names)


def _text_or_bytecode(module: Any) -> bytes:
    code = bytes(mlir.module_to_bytecode(module))
    if len(code) > _MOST_BYTES_AS_TEXT:
        return code
    return bytes(module.operation.get_asm(binary=True, enable_debug_info=True))


def _storable(module: Any) -> bytes:
    """Returns text or a portable artifact, since a later jaxlib may misread plain bytecode."""
    code = _text_or_bytecode(module)
    if code.startswith(_BYTECODE_MAGIC):
        with contextlib.suppress(ValueError, ir.MLIRError):
            return bytes(
                stablehlo.serialize_portable_artifact(copy_of(module), stablehlo.get_current_version(), True)
            )
    return code


def _obstacle(op: Any) -> str:
    target = target_of(op)
    if op.name in _HOST_OPS:
        return "it exchanges values with the host while it runs"
    if target == "CustomSPMDPartitioning":
        return "it has a custom partitioning rule, which lives only in the command's process"
    if target and not is_callback(op) and re.search(r'ffi_call:?"', str(op.location)):
        return f"it calls {target}, which is registered only in the command's process"
    return ""
