"""From a call that was chosen to a case."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax

from ..calls import Call
from ..checksums.arrays import on_host
from ..plan import Plan
from ..programs.callbacks import Invocations
from ..programs.compiled import CompiledProgram
from ..programs.mlir_ops import CannotKeep
from ..programs.origin import has_one_op
from ..programs.repeatability import gives_other_bits
from .case_store import CaseStore, StoredArray

# Eager code would otherwise store every intermediate value of a large model.
_MOST_BYTES_OF_ONE_OP = 1 << 20
# A call is repeated only if that takes little time and memory.
_MOST_SECONDS_TO_REPEAT, _MOST_BYTES_TO_REPEAT = 2.0, 1 << 29
_NO_MODULE = (
    "its executable was deserialized, or compiled before the capture began, so its module was not seen"
)


class CaseWriter:
    """Writes the cases of one executable."""

    def __init__(self, plan: Plan, store: CaseStore, compiled: CompiledProgram) -> None:
        self._plan, self._store, self._compiled = plan, store, compiled
        self._is_unrepeatable: bool | None = None  # None until a call has been repeated

    def wants(self, inputs: Sequence[Any]) -> bool:
        """Whether it is worth holding on to the inputs of a chosen call."""
        return self._plan.with_hashes or not self._is_large_helper(inputs)

    def keep(
        self,
        call: Call,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        invocations: Invocations | None,
        seconds: float,
        is_first_nan: bool,
    ) -> Call:
        """Returns the call with its case, or with the reason why it has none."""
        gets_case = is_first_nan or not self._is_large_helper([*inputs, *outputs])
        if is_first_nan:
            call = replace(call, program=replace(call.program, is_helper=False))
        if not (gets_case or self._plan.with_hashes):
            return call
        try:
            inputs, outputs = list(map(on_host, inputs)), list(map(on_host, outputs))
            given, expected = list(map(StoredArray.of, inputs)), list(map(StoredArray.of, outputs))
            if self._plan.with_hashes:
                call = replace(call, hashes=" ".join(value.sha256 for value in given + expected))
            if not (gets_case and outputs):
                return call
            if (lowering := self._compiled.lowering) is None:
                raise CannotKeep(_NO_MODULE)
            code, more_inputs, more_outputs = lowering.stored(invocations)
            call = replace(call, is_unrepeatable=self._differs_from_itself(inputs, outputs, seconds))
            table = {
                "input_names": [*(slot.name for slot in lowering.inputs), *more_inputs],
                "output_names": [*(slot.name for slot in lowering.outputs), *more_outputs],
                **self._metadata(call, is_first_nan),
            }
            given += map(StoredArray.of, more_inputs.values())
            expected += map(StoredArray.of, more_outputs.values())
            return replace(call, case=self._store.write_case(call, code, table, given, expected))
        except Exception as error:
            return replace(call, reason=reason_of(error))

    def _is_large_helper(self, arrays: Sequence[Any]) -> bool:
        compiled, size = self._compiled, _bytes(arrays)
        if not compiled.record.is_helper or compiled.lowering is None:
            return False
        if size > _MOST_BYTES_OF_ONE_OP and has_one_op(compiled.lowering.module):
            return True
        return not self._store.has_room_for_helper(size)

    def _differs_from_itself(self, inputs: Sequence[Any], outputs: Sequence[Any], seconds: float) -> bool:
        """If the program may vary, this repeats its first cheap call, and remembers the answer."""
        compiled = self._compiled
        if self._is_unrepeatable is None and compiled.record.may_vary and not compiled.record.has_callbacks:
            is_cheap = (
                seconds < _MOST_SECONDS_TO_REPEAT and _bytes([*inputs, *outputs]) < _MOST_BYTES_TO_REPEAT
            )
            is_local = len(compiled.executable.local_devices()) == 1 and jax.process_count() == 1
            try:
                if is_cheap and is_local and not compiled.tokens:
                    self._is_unrepeatable = gives_other_bits(compiled.executable, inputs, outputs)
            except Exception:  # as when the device has no room for the copies
                self._is_unrepeatable = False
        return bool(self._is_unrepeatable)

    def _metadata(self, call: Call, is_first_nan: bool) -> dict[str, Any]:
        """Returns the keys of `case.toml` that describe the call."""
        setup, source = call.setup, call.program.source
        tags = ["captured", f"function:{call.function}"]
        if is_first_nan:
            tags.append("first-nan")
        captured: dict[str, Any] = {"jax": setup.jax, "xla_flags": setup.xla_flags}
        if self._compiled.variation:
            captured["variation"] = self._compiled.variation
        return {
            "description": f"step {call.step} of {call.function}" + (f", at {source}" if source else ""),
            "tags": tags,
            "compile_options": self._compiled.options,
            # No backend can be held to the bits of one run of a nondeterministic program.
            "tolerance": {"allow": ["rounding"]} if call.is_unrepeatable else {},
            "provenance": {
                "xladiff": self._plan.version,
                "backends": [{"backend": setup.platform, "version": setup.jaxlib, "device": setup.device}],
                "trusted": setup.platform,
                "captured": captured,
                "function": "main",
            },
        }


def _bytes(arrays: Sequence[Any]) -> int:
    return sum(array.nbytes for array in arrays)


def reason_of(error: Exception) -> str:
    """Returns why a call was not kept or not seen, for the log."""
    words = " ".join(str(error).split())[:200]
    if isinstance(error, CannotKeep):
        return words
    return f"it could not be {'written' if isinstance(error, OSError) else 'read'}: {words}"
