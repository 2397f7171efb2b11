"""What is known of an executable that jax runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..calls import CapturedProgram
from ..checksums.device_module import type_of
from ..options import as_text, is_storable
from .compile_settings import setup_of, split_flags
from .lowering import Lowering
from .origin import Origin
from .platforms import may_reorder_sums
from .repeatability import variation_unit


class CompiledProgram:
    def __init__(self, call: Any, lowering: Lowering | None, origin: Origin) -> None:
        """`call` is jax's `ExecuteReplicated`. There is no lowering if the compile was not seen."""
        self.executable, self.lowering = call.xla_executable, lowering
        self.tokens = len(call.ordered_effects)  # how many of its first inputs are tokens
        self.has_references = call.mut is not None  # whether it updates a `jax.Ref` in place
        device = self.executable.local_devices()[0]
        texts = {name: as_text(value) for name, value in sorted(lowering.options.items())} if lowering else {}
        own_options = {name: text for name, text in texts.items() if is_storable(name, text)}
        setup = setup_of(device, own_options)
        flag_options, other_flags = split_flags(setup.xla_flags, device)
        self.options = flag_options | own_options  # for its cases
        self.variation = 0.0  # see `variation_unit`
        self.donated: set[int] = set()  # positions among its inputs
        self.may_get_callback_results = call.has_host_callbacks
        self.record = CapturedProgram(
            *origin,
            module="",
            setup=setup,
            input_types="",
            output_types="",
            has_callbacks=call.has_host_callbacks,
            other_flags=other_flags,
            may_vary=may_reorder_sums(device, {}),
            has_unseen_code=True,
        )
        if lowering is not None:
            self._read_module(lowering, device)

    def _read_module(self, lowering: Lowering, device: Any) -> None:
        self.variation = variation_unit(lowering.module, may_reorder_sums(device, self.options))
        self.donated = {index for index, slot in enumerate(lowering.inputs) if slot.is_donated}
        self.may_get_callback_results &= lowering.uses_callback_results
        self.record = replace(
            self.record,
            module=lowering.digest,
            outline=lowering.outline,
            input_types=" ".join(slot.type for slot in lowering.inputs),
            output_types=" ".join(slot.type for slot in lowering.outputs),
            constants=len(lowering.constants),
            may_vary=bool(self.variation),
            has_unseen_code=bool(lowering.obstacle),
        )

    def learn_types(self, inputs: Sequence[Any] = (), outputs: Sequence[Any] = ()) -> CapturedProgram:
        """Returns its record. Where no module was seen, the arrays of the first call tell the types."""
        if inputs and not self.record.input_types:
            self.record = replace(self.record, input_types=" ".join(map(type_of, inputs)))
        if outputs and not self.record.output_types:
            self.record = replace(self.record, output_types=" ".join(map(type_of, outputs)))
        return self.record
