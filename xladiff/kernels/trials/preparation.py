"""The inputs of a trial, and the reference's envelope for them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.base.errors import BadInput
from xladiff.base.values.types import Array, TensorType, check_limits, element_of
from xladiff.ir.editing import inlined
from xladiff.kernels.libraries.library import ArrayLibrary
from xladiff.kernels.references.reference import LoweredReference, ReferenceCall
from xladiff.kernels.spec.inputs import ExampleInput, KernelInput, MadeInput, SpelledInput
from xladiff.kernels.spec.specification import KernelSpec
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind
from xladiff.kernels.trials.values import GIVEN, INTEGERS, MASKED, NORMAL, ONES, UNUSED, draw, with_masked
from xladiff.ops.precision import widen
from xladiff.oracle.evaluation.evaluator import evaluate
from xladiff.oracle.kernels.sampled_graph import cost_of
from xladiff.oracle.kernels.unused_inputs import may_have_unused, unused_elements
from xladiff.runtime.workers.memory import available_bytes

# Finding masked and unused values evaluates the whole reference, which is done up to this cost.
_MOST_COST_TO_SEARCH = 3e7
# The copies of its arrays that a trial holds at one time.
_COPIES = 4


class NoTrial(Exception):
    """The kernel is not run, through no fault of its own."""

    def __init__(self, kind: OutcomeKind, reason: str = "") -> None:
        super().__init__(reason)
        self.kind = kind


@dataclass(frozen=True)
class PreparedTrial:
    inputs: list[Array]  # as the kernel takes them
    upstream: list[Array]
    differentiated: tuple[int, ...]
    lowered: LoweredReference  # without calls
    output_names: list[str]  # with those of the gradients

    @cached_property
    def cost(self) -> float:
        return cost_of(self.lowered.graph)

    @property
    def reference_inputs(self) -> list[Array]:
        pairs = zip((*self.inputs, *self.upstream), self.lowered.graph.main.arguments, strict=True)
        return [array.astype(value.type.element.dtype, copy=False) for array, value in pairs]


class Preparer:
    def __init__(self, spec: KernelSpec, library: ArrayLibrary) -> None:
        self._spec, self._library = spec, library
        self._lowered: dict[tuple[TensorType, ...], LoweredReference] = {}

    def prepare(self, trial: KernelTrial) -> PreparedTrial:
        spelled = [each.spelling for each in self._spec.inputs if isinstance(each, SpelledInput)]
        self._check_room([each.type(trial.sizes, trial.types) for each in spelled])
        inputs = self._inputs(trial)
        differentiated = tuple(
            at for at, x in enumerate(inputs) if self._spec.grad and self._has_gradient(at, x)
        )
        if self._spec.grad and not (differentiated or self._spec.parameters):
            raise BadInput("grad checks the gradients of float inputs, but the kernel has none")
        lowered = self._lower(trial, tuple(map(TensorType.of, inputs)), differentiated)
        main = lowered.graph.main
        self._check_room([value.type for value in (*main.arguments, *main.returns)])
        family = ONES if trial.upstream == ONES else INTEGERS if trial.values in (ONES, INTEGERS) else NORMAL
        upstream = [
            draw(value.type, family, 0, _generator(trial, f"upstream {at}"))
            for at, value in enumerate(main.arguments[len(inputs) :])
        ]
        names = [
            *lowered.outputs,
            *(f"the gradient of {self._spec.inputs[at].name}" for at in differentiated),
            *(f"the gradient of {name}" for name in self._spec.parameters),
        ]
        prepared = PreparedTrial(inputs, upstream, differentiated, lowered, names)
        if trial.values not in (MASKED, UNUSED):
            return prepared
        changed = self._masked(trial, prepared) if trial.values == MASKED else self._with_nan(trial, prepared)
        return replace(prepared, inputs=changed)

    def _check_room(self, types: Sequence[TensorType]) -> None:
        for type in types:
            check_limits(type.shape, type.element.dtype.itemsize)
        needed = _COPIES * sum(type.nbytes for type in types)
        if needed > 1 << 28 and any(
            0 < free < needed for free in (available_bytes(), self._library.free_bytes())
        ):
            raise NoTrial(OutcomeKind.NOT_TRIED, f"the arrays need {needed / 2**30:.1f} GiB of memory")

    def _has_gradient(self, at: int, values: Array) -> bool:
        given, element = self._spec.inputs[at], element_of(values.dtype)
        is_mask = isinstance(given, ExampleInput) and given.keeps_values
        return element.is_inexact and element.bits >= 16 and not is_mask

    def _inputs(self, trial: KernelTrial) -> list[Array]:
        inputs: list[Array] = []
        for each in self._spec.inputs:
            rng, family = (
                _generator(trial, each.name),
                trial.values if trial.only in ("", each.name) else NORMAL,
            )
            place = sum(element_of(array.dtype).is_inexact for array in inputs)
            if isinstance(each, MadeInput):
                values = each.values(rng, trial.sizes, trial.types)
            elif isinstance(each, SpelledInput):
                values = draw(each.spelling.type(trial.sizes, trial.types), family, place, rng)
            elif each.values is not None and (each.keeps_values or trial.values == GIVEN):
                values = each.values
            else:
                values = draw(each.type, family, place, rng)
            inputs.append(self._library.as_taken(values))
        return inputs

    def _lower(
        self, trial: KernelTrial, types: tuple[TensorType, ...], differentiated: tuple[int, ...]
    ) -> LoweredReference:
        if types not in self._lowered:
            call = ReferenceCall(
                types, self._spec.arguments.filled_with, differentiated, trial.sizes, self._spec.grad
            )
            try:
                lowered = self._spec.reference.lower(call)
            except BadInput as error:
                hint = "if it does not take these sizes, list those that it does in sizes" * bool(trial.sizes)
                given = ", ".join(map(str, types))
                raise BadInput(f"on {given}, {error.message}", error.hint or hint) from error.__cause__
            if not lowered.outputs:
                raise BadInput("the reference returns nothing to compare with")
            self._lowered[types] = replace(lowered, graph=inlined(lowered.graph))
        return self._lowered[types]

    def _masked(self, trial: KernelTrial, prepared: PreparedTrial) -> list[Array]:
        """Only where the reference takes -inf as a mask: its outputs stay finite, or pass it on."""
        at = next((at for at, each in enumerate(self._spec.inputs) if each.name == trial.only), 0)
        values, element = prepared.inputs[at], element_of(prepared.inputs[at].dtype)
        is_maskable = element.kind == "float" and element.bits >= 16 and values.shape[-1:] > (1,)
        if not is_maskable or not _is_drawn(self._spec.inputs[at]) or prepared.cost > _MOST_COST_TO_SEARCH:
            raise NoTrial(OutcomeKind.POINTLESS)
        inputs = list(prepared.inputs)
        inputs[at] = with_masked(values, _generator(trial, MASKED))
        given = replace(prepared, inputs=inputs).reference_inputs
        outputs = evaluate(prepared.lowered.graph, given, keep_values=False, track_freedoms=False).outputs
        for output in outputs[: len(prepared.lowered.outputs)]:
            is_finite = np.isfinite(widen(output))
            passes_on = output.shape == values.shape and (is_finite == np.isfinite(widen(inputs[at]))).all()
            if is_finite.mean() < 0.6 and not passes_on:
                raise NoTrial(OutcomeKind.POINTLESS)
        return inputs

    def _with_nan(self, trial: KernelTrial, prepared: PreparedTrial) -> list[Array]:
        graph, inputs = prepared.lowered.graph, list(prepared.inputs)
        if not may_have_unused(graph) or prepared.cost > _MOST_COST_TO_SEARCH:
            raise NoTrial(OutcomeKind.POINTLESS)
        masks = unused_elements(graph, prepared.reference_inputs)
        for at, (each, mask) in enumerate(zip(self._spec.inputs, masks, strict=False)):
            if element_of(inputs[at].dtype).is_inexact and trial.only in ("", each.name) and mask.any():
                inputs[at] = np.where(mask, np.asarray(np.nan).astype(inputs[at].dtype), inputs[at])
        if all(new is old for new, old in zip(inputs, prepared.inputs, strict=True)):
            raise NoTrial(OutcomeKind.POINTLESS)
        return inputs


def _is_drawn(given: KernelInput) -> bool:
    return isinstance(given, SpelledInput) or (isinstance(given, ExampleInput) and not given.keeps_values)


def _generator(trial: KernelTrial, purpose: str) -> np.random.Generator:
    return np.random.default_rng([trial.seed, zlib.crc32(purpose.encode())])
