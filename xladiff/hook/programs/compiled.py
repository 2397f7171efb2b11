"""What is known of an executable that jax runs."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..calls import CapturedProgram
from ..checksums.device_module import type_of
from ..options import as_text, is_storable
from ..plan import CallChoice
from .callbacks import is_callback
from .compile_settings import setup_of
from .flags import split_flags
from .lowering import Lowering
from .mlir_ops import ops_of
from .origin import Origin, calling_line, origin_of, plain_name
from .platforms import variation_unit


class CompiledProgram:
    def __init__(
        self,
        call: Any,
        computation: Any,
        options: Mapping[str, Any] | None,
        choice: CallChoice,
        jitted_by_user: Container[str],
    ) -> None:
        """`call` is jax's `ExecuteReplicated`. An executable that was deserialized has no computation."""
        self.executable, self.tokens = call.xla_executable, len(call.ordered_effects)
        self.has_references = call.mut is not None
        self.lowering = lowering = None if computation is None else Lowering(computation, options)
        if lowering is None:
            self.origin = Origin(plain_name(call.name), calling_line(), False)
        else:
            self.origin = origin_of(computation, lowering.module, jitted_by_user)
        if not choice.has_name(self.origin.function):
            return
        if choice.one_op or choice.names:
            self.origin = self.origin._replace(is_helper=False)
        device = self.executable.local_devices()[0]
        texts = {name: as_text(value) for name, value in sorted(lowering.options.items())} if lowering else {}
        own_options = {name: text for name, text in texts.items() if is_storable(name, text)}
        setup = setup_of(device, _platform_of(device), own_options)
        flags = split_flags(setup.xla_flags, device)
        self.options = flags.options | own_options
        self.variation = variation_unit(lowering.module, setup.platform, self.options) if lowering else 0.0
        self.donated = {at for at, slot in enumerate(lowering.inputs if lowering else ()) if slot.is_donated}
        self.may_take_answers = call.has_host_callbacks and (
            lowering is None or any(map(is_callback, ops_of(lowering.module)))
        )
        self.identity = (self.origin.function, lowering and lowering.digest, setup.compiler)
        self._program = CapturedProgram(
            *self.origin,
            module=lowering.digest if lowering else "",
            setup=setup,
            input_types=" ".join(slot.type for slot in lowering.inputs) if lowering else "",
            output_types=" ".join(slot.type for slot in lowering.outputs) if lowering else "",
            outline=lowering.outline if lowering else "",
            constants=len(lowering.constants) if lowering else 0,
            has_callbacks=call.has_host_callbacks,
            other_flags=flags.rest,
            may_vary=bool(self.variation) or (lowering is None and device.platform == "gpu"),
            has_unseen_code=lowering is None or bool(lowering.obstacle),
        )

    def described(self, inputs: Sequence[Any]) -> CapturedProgram:
        """Without a module, only a call's arrays tell the types."""
        if inputs and not self._program.input_types:
            self._program = replace(self._program, input_types=" ".join(map(type_of, inputs)))
        return self._program

    def with_outputs(self, outputs: Sequence[Any]) -> CapturedProgram:
        if outputs and not self._program.output_types:
            self._program = replace(self._program, output_types=" ".join(map(type_of, outputs)))
        return self._program


def _platform_of(device: Any) -> str:
    """A GPU's client calls itself `gpu`, whoever made it."""
    version = device.client.platform_version
    return next(
        (name for name in ("cuda", "rocm") if device.platform == "gpu" and name in version), device.platform
    )
