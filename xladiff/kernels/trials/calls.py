"""One call of the kernel: its inputs are placed, its outputs fetched, and its use of memory checked."""

import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xladiff.base.errors import BadInput, clip
from xladiff.base.values.types import Array, TensorType, bytes_of, find_element
from xladiff.kernels.arrays import error_line, named_leaves
from xladiff.kernels.libraries import is_array, to_host
from xladiff.kernels.libraries.layouts import CONTIGUOUS, POISON
from xladiff.kernels.libraries.library import ArrayLibrary, PlacedArray
from xladiff.kernels.spec.specification import IN_PLACE, KernelSpec
from xladiff.kernels.trials.preparation import PreparedTrial
from xladiff.kernels.trials.trial import UPSTREAM, KernelTrial, OutcomeKind


class FailedCall(Exception):
    def __init__(self, kind: OutcomeKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class KernelOutputs:
    arrays: list[Array]
    seconds: float
    misuse: FailedCall | None  # of memory, which leaves the outputs to be judged all the same

    @cached_property
    def digest(self) -> int:
        digest = 0
        for array in self.arrays:
            digest = zlib.crc32(bytes_of(array).data, digest)
        return digest


def call_kernel(
    spec: KernelSpec, library: ArrayLibrary, trial: KernelTrial, prepared: PreparedTrial
) -> KernelOutputs:
    around, allocated = (POISON * (content == "nan") for content in (trial.around, trial.allocated))

    def place(name: str, values: Array) -> PlacedArray:
        return library.place(values, trial.layout if trial.layout_of in ("", name) else CONTIGUOUS, around)

    inputs = [place(each.name, values) for each, values in zip(spec.inputs, prepared.inputs, strict=True)]
    upstream = [place(UPSTREAM, values) for values in prepared.upstream]
    started = time.perf_counter()
    try:
        with spec.reference.calling_kernel(), library.filled_allocations(allocated) as is_overrun:
            outputs = run_kernel(spec, library, trial.config, prepared, inputs, upstream)
            library.wait(outputs)
            seconds = time.perf_counter() - started
            arrays = [to_host(each) for each in outputs]
    except (FailedCall, BadInput):
        raise
    except (Exception, SystemExit) as error:
        raise _failure_of(error, library, trial) from error
    names = [each.name for each in spec.inputs] + ["an upstream gradient"] * len(upstream)
    placed = list(zip(names, (*inputs, *upstream), strict=True))
    misuse = None
    if overrun := next((f"its input {name}" for name, each in placed if each.is_overrun()), None):
        misuse = FailedCall(OutcomeKind.OUT_OF_BOUNDS, f"it writes outside {overrun}")
    elif is_overrun():
        misuse = FailedCall(OutcomeKind.OUT_OF_BOUNDS, "it writes past the end of an array that it allocated")
    elif IN_PLACE not in spec.allow and (changed := [name for name, each in placed if each.is_changed()]):
        misuse = FailedCall(OutcomeKind.WRITES_INPUT, f"it writes to its input: {changed[0]} has changed")
    return KernelOutputs(arrays, seconds, misuse)


def run_kernel(
    spec: KernelSpec,
    library: ArrayLibrary,
    config: int,
    prepared: PreparedTrial,
    inputs: Sequence[PlacedArray],
    upstream: Sequence[PlacedArray],
) -> list[Any]:
    """The outputs, and then the gradients, on the device."""

    def call(arrays: Sequence[Any]) -> dict[str, Any]:
        outputs = named_leaves(
            spec.function(*spec.arguments.filled_with(arrays[: len(inputs)]), **spec.configs[config])
        )
        _check_form(outputs, prepared.lowered.outputs, types)
        return outputs

    arrays, types = [each.array for each in inputs], [v.type for v in prepared.lowered.graph.main.returns]
    if not spec.grad:
        return list(call(arrays).values())
    everything = [*arrays, *spec.parameters.values()]
    chosen = (*prepared.differentiated, *range(len(arrays), len(everything)))
    outputs, backward = library.differentiate(call, everything, chosen)
    return [*outputs.values(), *backward([each.array for each in upstream])]


def _check_form(outputs: Mapping[str, Any], names: Sequence[str], types: Sequence[TensorType]) -> None:
    if list(outputs) != list(names):
        found, wanted = (clip(", ".join(each), 120) or "nothing" for each in (outputs, names))
        raise FailedCall(OutcomeKind.WRONG_FORM, f"it returns {found}, but the reference returns {wanted}")
    for (name, output), type in zip(outputs.items(), types, strict=False):
        if not is_array(output) and not hasattr(output, "aval"):
            message = f"{name} is a {output.__class__.__name__}, but the reference gives an array of {type}"
            raise FailedCall(OutcomeKind.WRONG_FORM, message)
        element = find_element(str(output.dtype).removeprefix("torch."))
        # Indices are i64 in NumPy and PyTorch, where jax has i32.
        are_indices = element and {element.name, type.element.name} == {"i32", "i64"}
        if tuple(output.shape) != type.shape or not (element is type.element or are_indices):
            what = "shape" if tuple(output.shape) != type.shape else "type"
            found = "".join(f"{size}x" for size in output.shape) + str(element or output.dtype)
            message = f"{name} has the wrong {what}: it is {found}, but the reference gives {type}"
            raise FailedCall(OutcomeKind.WRONG_FORM, message)


def _failure_of(error: BaseException, library: ArrayLibrary, trial: KernelTrial) -> FailedCall:
    """After a device fault, such as an illegal address, every later call on that device fails too."""
    try:
        library.wait([library.place(np.zeros(1, np.float32), CONTIGUOUS, 0).array])
    except Exception:
        return FailedCall(OutcomeKind.CRASH, f"it causes a device fault: {error_line(error)}")
    if trial.layout != CONTIGUOUS:
        return FailedCall(OutcomeKind.REFUSED, error_line(error))
    return FailedCall(OutcomeKind.RAISES, f"it raises {error_line(error)}")
