"""One call of the kernel: its inputs are placed, its outputs fetched, and its use of memory checked."""

import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xladiff.base import Array, BadInput, bytes_of, clip, error_line, find_element
from xladiff.kernels.arrays import is_array, named_leaves, to_host
from xladiff.kernels.libraries.layouts import CONTIGUOUS, POISON
from xladiff.kernels.libraries.library import ArrayLibrary, PlacedArray
from xladiff.kernels.references.reference import LoweredReference
from xladiff.kernels.spec.specification import IN_PLACE, KernelSpec
from xladiff.kernels.trials.preparation import PreparedTrial
from xladiff.kernels.trials.trial import UPSTREAM, EarlyOutcome, KernelTrial, OutcomeKind

_FILLS = {"nan": POISON, "zeros": 0}


@dataclass(frozen=True)
class KernelOutputs:
    arrays: list[Array]
    seconds: float
    misuse: EarlyOutcome | None  # a write where the kernel must not write; the outputs are still judged

    @cached_property
    def digest(self) -> int:
        """A checksum of the bits of all arrays."""
        digest = 0
        for array in self.arrays:
            digest = zlib.crc32(bytes_of(array).data, digest)
        return digest


def call_kernel(
    spec: KernelSpec, library: ArrayLibrary, trial: KernelTrial, prepared: PreparedTrial
) -> KernelOutputs:
    """Raises `EarlyOutcome` if the kernel raises, or returns outputs of the wrong form."""
    around, allocated = _FILLS[trial.around], _FILLS[trial.allocated]

    def place(name: str, values: Array) -> PlacedArray:
        return library.place(values, trial.layout if trial.layout_of in ("", name) else CONTIGUOUS, around)

    inputs = list(map(place, spec.arguments.names, prepared.inputs))
    upstream = [place(UPSTREAM, values) for values in prepared.upstream]
    started = time.perf_counter()
    with (
        reporting_errors(library, trial),
        spec.reference.calling_kernel(),
        library.filled_allocations(allocated) as is_overrun,
    ):
        outputs = run_kernel(spec, library, trial.config, prepared, inputs, upstream)
        library.wait(outputs)
        seconds = time.perf_counter() - started
        arrays = [to_host(each) for each in outputs]
    names = spec.arguments.names + ["an upstream gradient"] * len(upstream)
    placed = list(zip(names, (*inputs, *upstream), strict=True))
    misuse = None
    if overrun := next((f"its input {name}" for name, each in placed if each.is_overrun()), None):
        misuse = EarlyOutcome(OutcomeKind.OUT_OF_BOUNDS, f"it writes outside {overrun}")
    elif is_overrun():
        misuse = EarlyOutcome(
            OutcomeKind.OUT_OF_BOUNDS, "it writes past the end of an array that it allocated"
        )
    elif IN_PLACE not in spec.allow and (changed := [name for name, each in placed if each.is_changed()]):
        misuse = EarlyOutcome(OutcomeKind.WRITES_INPUT, f"it writes to its input: {changed[0]} has changed")
    return KernelOutputs(arrays, seconds, misuse)


def run_kernel(
    spec: KernelSpec,
    library: ArrayLibrary,
    config: int,
    prepared: PreparedTrial,
    inputs: Sequence[PlacedArray],
    upstream: Sequence[PlacedArray],
) -> list[Any]:
    """Call the kernel, and return its outputs and then its gradients, still on the device."""

    def forward(arrays: Sequence[Any]) -> dict[str, Any]:
        arguments = spec.arguments.filled_with(arrays[: len(inputs)])
        outputs = named_leaves(spec.function(*arguments, **spec.configs[config]))
        written, names = prepared.lowered.written, prepared.lowered.outputs
        for at, name in zip(written, names[len(names) - len(written) :], strict=True):
            # The backward pass may write to it again.
            outputs[name] = arrays[at].detach().clone() if spec.grad else arrays[at]
        for (name, output), value in zip(outputs.items(), prepared.lowered.graph.main.returns, strict=False):
            dtype = value.type.element.dtype
            # A Python number has no width, so it takes that of the reference.
            if type(output) in (bool, int, float) and np.can_cast(type(output), dtype, "same_kind"):
                outputs[name] = library.place(np.asarray(output).astype(dtype), CONTIGUOUS, 0).array
        _check_form(outputs, prepared.lowered)
        return outputs

    arrays = [each.array for each in inputs]
    if not spec.grad:
        return list(forward(arrays).values())
    everything = [*arrays, *spec.parameters.values()]
    chosen = (*prepared.differentiated, *range(len(arrays), len(everything)))
    outputs, backward = library.differentiate(forward, everything, chosen)
    return [*outputs.values(), *backward([each.array for each in upstream])]


def _check_form(outputs: Mapping[str, Any], reference: LoweredReference) -> None:
    names, types = reference.outputs, [value.type for value in reference.graph.main.returns]
    if list(outputs) != list(names):
        found, wanted = (clip(", ".join(each), 120) or "nothing" for each in (outputs, names))
        raise EarlyOutcome(OutcomeKind.WRONG_FORM, f"it returns {found}, but the reference returns {wanted}")
    for (name, output), type in zip(outputs.items(), types, strict=False):
        if not is_array(output) and not hasattr(output, "aval"):  # under `grad`, jax gives tracers
            message = f"{name} is a {output.__class__.__name__}, but the reference gives an array of {type}"
            raise EarlyOutcome(OutcomeKind.WRONG_FORM, message)
        element = find_element(str(output.dtype).removeprefix("torch."))
        # Indices are i64 in NumPy and PyTorch, where jax has i32.
        are_indices = element and {element.name, type.element.name} == {"i32", "i64"}
        if tuple(output.shape) != type.shape or not (element is type.element or are_indices):
            what = "shape" if tuple(output.shape) != type.shape else "type"
            found = "".join(f"{size}x" for size in output.shape) + str(element or output.dtype)
            message = f"{name} has the wrong {what}: it is {found}, but the reference gives {type}"
            raise EarlyOutcome(OutcomeKind.WRONG_FORM, message)


@contextmanager
def reporting_errors(library: ArrayLibrary, trial: KernelTrial) -> Iterator[None]:
    """Turn whatever the kernel raises into an `EarlyOutcome`."""
    try:
        yield
    except (EarlyOutcome, BadInput):
        raise
    except (Exception, SystemExit) as error:
        if not _is_device_usable(library):
            raise EarlyOutcome(OutcomeKind.CRASH, f"it causes a device fault: {error_line(error)}") from error
        if trial.layout != CONTIGUOUS:
            raise EarlyOutcome(OutcomeKind.REFUSED, error_line(error)) from error
        raise EarlyOutcome(OutcomeKind.RAISES, f"it raises {error_line(error)}") from error


def _is_device_usable(library: ArrayLibrary) -> bool:
    """After a device fault, such as an illegal address, every later call on that device fails too."""
    try:
        library.wait([library.place(np.zeros(1, np.float32), CONTIGUOUS, 0).array])
    except Exception:
        return False
    return True
