"""From a call that was chosen to a case."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax

from ..calls import Call
from ..checksums.arrays import on_host
from ..plan import Plan
from ..programs.callbacks import Answers
from ..programs.compiled import CompiledProgram
from ..programs.mlir_ops import Obstacle
from ..programs.origin import has_one_op
from ..programs.platforms import gives_other_bits
from .case_store import Full, Store, StoredArray

# Eager code would otherwise store every intermediate value of a large model.
_MOST_BYTES_OF_ONE_OP = 1 << 20
# A call is repeated only if that takes little time and memory.
_MOST_SECONDS_TO_REPEAT, _MOST_BYTES_TO_REPEAT = 2.0, 1 << 29
_NO_MODULE = (
    "its executable was deserialized, or compiled before the capture began, so its module was not seen"
)


class Keeper:
    """Of the calls of one executable."""

    def __init__(self, plan: Plan, store: Store, compiled: CompiledProgram) -> None:
        self._plan, self._store, self._compiled = plan, store, compiled
        self._is_unrepeatable: bool | None = None

    def takes(self, inputs: Sequence[Any]) -> bool:
        return self._plan.with_hashes or not self._is_large_helper(inputs)

    def keep(
        self,
        call: Call,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        answers: Answers | None,
        seconds: float,
        is_first_nan: bool,
    ) -> Call:
        """Gives the call with its case, or with the reason why it has none."""
        is_wanted = is_first_nan or not self._is_large_helper([*inputs, *outputs])
        if is_first_nan:
            call = replace(call, program=replace(call.program, is_helper=False))
        if not (is_wanted or self._plan.with_hashes):
            return call
        try:
            inputs, outputs = list(map(on_host, inputs)), list(map(on_host, outputs))
            stored = list(map(StoredArray.of, inputs)), list(map(StoredArray.of, outputs))
            if self._plan.with_hashes:
                call = replace(call, hashes=" ".join(value.sha256 for part in stored for value in part))
            if not (is_wanted and outputs):
                return call
            if self._compiled.lowering is None:
                raise Obstacle(_NO_MODULE)
            module = self._compiled.lowering.stored(answers)
            call = replace(call, is_unrepeatable=self._differs_from_itself(call, inputs, outputs, seconds))
            return replace(call, case=self._write(call, module, *stored, is_first_nan))
        except Exception as error:
            return replace(call, reason=trouble(error))

    def _is_large_helper(self, arrays: Sequence[Any]) -> bool:
        compiled, size = self._compiled, _bytes(arrays)
        if not compiled.origin.is_helper or compiled.lowering is None:
            return False
        if size > _MOST_BYTES_OF_ONE_OP and has_one_op(compiled.lowering.module):
            return True
        return not self._store.has_room_for_helper(size)

    def _differs_from_itself(
        self, call: Call, inputs: Sequence[Any], outputs: Sequence[Any], seconds: float
    ) -> bool:
        executable = self._compiled.executable
        if self._is_unrepeatable is None and call.program.may_vary and not call.program.has_callbacks:
            is_cheap = (
                seconds < _MOST_SECONDS_TO_REPEAT and _bytes([*inputs, *outputs]) < _MOST_BYTES_TO_REPEAT
            )
            is_local = len(executable.local_devices()) == 1 and jax.process_count() == 1
            try:
                if is_cheap and is_local and not self._compiled.tokens:
                    self._is_unrepeatable = gives_other_bits(executable, inputs, outputs)
            except Exception:  # as when the device has no room for it
                self._is_unrepeatable = False
        return bool(self._is_unrepeatable)

    def _write(
        self,
        call: Call,
        module: tuple[bytes, dict[str, Any], dict[str, Any]],
        inputs: Sequence[StoredArray],
        outputs: Sequence[StoredArray],
        is_first_nan: bool,
    ) -> str:
        compiled, lowering, setup = self._compiled, self._compiled.lowering, call.setup
        assert lowering is not None
        code, given, asked = module
        variation = {"variation": compiled.variation} if compiled.variation else {}
        source = call.program.source
        table = {
            "input_names": [*(slot.name for slot in lowering.inputs), *given],
            "output_names": [*(slot.name for slot in lowering.outputs), *asked],
            "description": f"step {call.step} of {call.function}" + f", at {source}" * bool(source),
            "tags": ["captured", f"function:{call.function}", *["first-nan"] * is_first_nan],
            "compile_options": compiled.options,
            # No backend can be held to the bits of one run of it.
            "tolerance": {"allow": ["rounding"]} if call.is_unrepeatable else {},
            "provenance": {
                "xladiff": self._plan.version,
                "backends": [{"backend": setup.platform, "version": setup.jaxlib, "device": setup.device}],
                "trusted": setup.platform,
                "captured": {"jax": setup.jax, "xla_flags": setup.xla_flags, **variation},
                "function": "main",
            },
        }
        inputs = [*inputs, *map(StoredArray.of, given.values())]
        outputs = [*outputs, *map(StoredArray.of, asked.values())]
        return self._store.write_case(call, code, table, inputs, outputs)


def _bytes(arrays: Sequence[Any]) -> int:
    return sum(array.nbytes for array in arrays)


def trouble(error: Exception) -> str:
    words = " ".join(str(error).split())[:200]
    if isinstance(error, Full | Obstacle):
        return words
    return f"it could not be {'written' if isinstance(error, OSError) else 'read'}: {words}"
