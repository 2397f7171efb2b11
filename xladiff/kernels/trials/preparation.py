"""The inputs of a trial, and the reference as a graph for their types."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.base import Array, BadInput, Element, TensorType, check_limits, element_named, element_of
from xladiff.ir import Op, Value, retyped
from xladiff.kernels.libraries.library import ArrayLibrary
from xladiff.kernels.references.reference import LoweredReference, ReferenceCall
from xladiff.kernels.spec.inputs import ExampleInput, MadeInput, SpelledInput
from xladiff.kernels.spec.specification import IN_PLACE, KernelSpec
from xladiff.kernels.trials.trial import EarlyOutcome, KernelTrial, OutcomeKind
from xladiff.kernels.trials.values import (
    GIVEN,
    INTEGERS,
    MASKED,
    NORMAL,
    ONES,
    UNUSED,
    WIDE,
    draw,
    with_masked,
)
from xladiff.ops import widen
from xladiff.oracle import CALIBRATION, cost_of, may_have_unused, outputs_of, unused_elements
from xladiff.runtime import available_bytes

# Finding masked and unused values evaluates the whole reference, which is done up to this cost.
_MOST_COST_TO_EVALUATE = 3e7
# The copies of its arrays that a trial holds at one time.
_COPIES = 4


@dataclass(frozen=True)
class PreparedTrial:
    """The arrays of one trial, and the reference that takes them."""

    inputs: list[Array]  # as the kernel takes them
    upstream: list[Array]  # a gradient for each float output, with `grad`
    differentiated: tuple[int, ...]  # the inputs whose gradients are checked
    lowered: LoweredReference
    output_names: list[str]  # with those of the gradients

    @cached_property
    def cost(self) -> float:
        return cost_of(self.lowered.graph)

    @property
    def reference_inputs(self) -> list[Array]:
        """The inputs and upstream gradients, in the types that the reference's graph takes."""
        pairs = zip((*self.inputs, *self.upstream), self.lowered.graph.main.arguments, strict=True)
        return [array.astype(value.type.element.dtype, copy=False) for array, value in pairs]


class Preparer:
    def __init__(self, spec: KernelSpec, library: ArrayLibrary) -> None:
        self._spec, self._library = spec, library
        self._lowered: dict[tuple[TensorType, ...], LoweredReference] = {}

    def prepare(self, trial: KernelTrial) -> PreparedTrial:
        """Raises `EarlyOutcome` if the trial is too large, or means nothing for this reference."""
        spec = self._spec
        self._check_memory([each.type(trial.sizes, trial.types) for each in spec.arguments.spellings])
        inputs = self._inputs(trial)
        differentiated = tuple(at for at, array in enumerate(inputs) if self._has_gradient(at, array))
        if spec.grad and not (differentiated or spec.parameters):
            raise BadInput("grad checks the gradients of float inputs, but the kernel has none")
        lowered = self._lower(trial, tuple(map(TensorType.of, inputs)), differentiated)
        main = lowered.graph.main
        self._check_memory([value.type for value in (*main.arguments, *main.returns)])
        self._check_narrowing(inputs, main.arguments)
        upstream = [
            draw(value.type, _upstream_family(trial), 0, _generator(trial, f"upstream {at}"))
            for at, value in enumerate(main.arguments[len(inputs) :])
        ]
        with_gradients = [*(spec.inputs[at].name for at in differentiated), *spec.parameters]
        names = [*lowered.outputs, *(f"the gradient of {name}" for name in with_gradients)]
        prepared = PreparedTrial(inputs, upstream, differentiated, lowered, names)
        if trial.values == MASKED:
            return replace(prepared, inputs=self._with_masked_values(trial, prepared))
        if trial.values == UNUSED:
            return replace(prepared, inputs=self._with_unused_nans(trial, prepared))
        if trial.values == WIDE and (prepared.cost > _MOST_COST_TO_EVALUATE or _wraps(prepared)):
            raise EarlyOutcome(OutcomeKind.POINTLESS)
        return prepared

    def _check_memory(self, types: Sequence[TensorType]) -> None:
        for type in types:
            check_limits(type.shape, type.element.dtype.itemsize)
        needed = _COPIES * sum(type.nbytes for type in types)
        if needed > 1 << 28 and any(
            0 < free < needed for free in (available_bytes(), self._library.free_bytes())
        ):
            raise EarlyOutcome(OutcomeKind.NOT_TRIED, f"the arrays need {needed / 2**30:.1f} GiB of memory")

    def _check_narrowing(self, inputs: Sequence[Array], arguments: Sequence[Value]) -> None:
        """A jax reference may narrow 64-bit integers to 32 bits, so the kernel's values must fit."""
        for name, array, argument in zip(self._spec.arguments.names, inputs, arguments, strict=False):
            element = argument.type.element
            if array.dtype != element.dtype and not np.array_equal(array.astype(element.dtype), array):
                reason = f"{name} has values that do not fit the reference's {element}; set jax_enable_x64"
                raise EarlyOutcome(OutcomeKind.NOT_TRIED, reason)

    def _has_gradient(self, at: int, values: Array) -> bool:
        given, element = self._spec.inputs[at], element_of(values.dtype)
        is_mask = isinstance(given, ExampleInput) and given.keeps_values
        return self._spec.grad and element.is_inexact and element.bits >= 16 and not is_mask

    def _inputs(self, trial: KernelTrial) -> list[Array]:
        inputs: list[Array] = []
        for each in self._spec.inputs:
            rng = _generator(trial, each.name)
            family = trial.values if trial.only in ("", each.name) else NORMAL
            place = sum(element_of(array.dtype).is_inexact for array in inputs)
            if isinstance(each, MadeInput):
                values = each.values(rng, trial.sizes, trial.types)
            elif isinstance(each, SpelledInput):
                values = draw(each.spelling.type(trial.sizes, trial.types), family, place, rng)
            elif each.values is not None and (each.keeps_values or trial.values == GIVEN):
                values = each.values
            else:
                values = draw(each.type, family, place, rng)
            inputs.append(self._library.canonical(values))
        return inputs

    def _lower(
        self, trial: KernelTrial, types: tuple[TensorType, ...], differentiated: tuple[int, ...]
    ) -> LoweredReference:
        if types not in self._lowered:
            spec, arguments = self._spec, self._spec.arguments
            may_write = IN_PLACE in spec.allow and self._library.controls_memory
            call = ReferenceCall(
                types, arguments.filled_with, differentiated, spec.grad, arguments.names, may_write
            )
            try:
                lowered = spec.reference.lower(call)
            except BadInput as error:
                hint = (
                    "if it does not take these sizes, list those that it does in sizes" if trial.sizes else ""
                )
                given = ", ".join(map(str, types))
                raise BadInput(f"on {given}, {error.message}", error.hint or hint) from error.__cause__
            if not lowered.outputs:
                raise BadInput("the reference returns nothing to compare with")
            self._lowered[types] = lowered
        return self._lowered[types]

    def _with_masked_values(self, trial: KernelTrial, prepared: PreparedTrial) -> list[Array]:
        """Inputs with -inf in them, if the reference takes that as a mask or passes it on."""
        at = self._spec.arguments.names.index(trial.only) if trial.only else 0
        values, element = prepared.inputs[at], element_of(prepared.inputs[at].dtype)
        is_maskable = element.kind == "float" and element.bits >= 16 and values.shape[-1:] > (1,)
        if not is_maskable or self._spec.inputs[at].keeps_values or prepared.cost > _MOST_COST_TO_EVALUATE:
            raise EarlyOutcome(OutcomeKind.POINTLESS)
        inputs = list(prepared.inputs)
        inputs[at] = with_masked(values, _generator(trial, MASKED))
        given = replace(prepared, inputs=inputs).reference_inputs
        outputs = outputs_of(prepared.lowered.graph, given)
        for output in outputs[: len(prepared.lowered.outputs)]:
            is_finite = np.isfinite(widen(output))
            passes_on = output.shape == values.shape and (is_finite == np.isfinite(widen(inputs[at]))).all()
            if is_finite.mean() < CALIBRATION.least_unmasked_share and not passes_on:
                raise EarlyOutcome(OutcomeKind.POINTLESS)
        return inputs

    def _with_unused_nans(self, trial: KernelTrial, prepared: PreparedTrial) -> list[Array]:
        """Inputs with NaN in each element that the reference never reads."""
        graph, inputs = prepared.lowered.graph, list(prepared.inputs)
        if not may_have_unused(graph) or prepared.cost > _MOST_COST_TO_EVALUATE:
            raise EarlyOutcome(OutcomeKind.POINTLESS)
        masks = unused_elements(graph, prepared.reference_inputs)
        for at, (each, mask) in enumerate(zip(self._spec.inputs, masks, strict=False)):
            if element_of(inputs[at].dtype).is_inexact and trial.only in ("", each.name) and mask.any():
                inputs[at] = np.where(mask, np.asarray(np.nan).astype(inputs[at].dtype), inputs[at])
        if all(new is old for new, old in zip(inputs, prepared.inputs, strict=True)):
            raise EarlyOutcome(OutcomeKind.POINTLESS)
        return inputs


def _wraps(prepared: PreparedTrial) -> bool:
    """Whether an integer overflows in the reference, where a kernel may well compute in a wider type."""
    graph, inputs = prepared.lowered.graph, prepared.reference_inputs
    if any(op.kind == "bitcast_convert" for op in graph.walk()):
        return True

    def wide_type(value: Value) -> TensorType:
        return replace(value.type, element=_wide(value.type.element))

    def widened(array: Array) -> Array:
        return array.astype(_wide(element_of(array.dtype)).dtype, copy=False)

    def with_wide_literal(op: Op) -> Op:
        return op if op.literal is None else replace(op, literal=widened(op.literal))

    exact = outputs_of(retyped(graph, wide_type, with_wide_literal), list(map(widened, inputs)))
    pairs = zip(outputs_of(graph, inputs), exact, strict=True)
    return any(widened(found).tobytes() != wanted.tobytes() for found, wanted in pairs)


def _wide(element: Element) -> Element:
    return element_named(element.name.replace("i32", "i64"))


def _upstream_family(trial: KernelTrial) -> str:
    if trial.upstream == ONES:
        return ONES
    return INTEGERS if trial.values in (ONES, INTEGERS) else NORMAL


def _generator(trial: KernelTrial, purpose: str) -> np.random.Generator:
    return np.random.default_rng([trial.seed, zlib.crc32(purpose.encode())])
