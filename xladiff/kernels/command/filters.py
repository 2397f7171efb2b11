"""The jobs that pass the command's filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from xladiff.base import BadInput, Element, clip, did_you_mean
from xladiff.kernels.jobs import KernelJob, jobs_of, spec_of
from xladiff.kernels.registry import Registration
from xladiff.kernels.results import KernelRun


@dataclass(frozen=True)
class KernelFilters:
    name: str | None = None
    op: str | None = None
    dtype: Element | None = None
    dtype_role: str | None = None
    shapes: Sequence[Mapping[str, int]] = ()
    trial: str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)  # of what the kernels registered


def selected(
    registered: Sequence[Registration], filters: KernelFilters
) -> tuple[list[KernelRun], list[KernelJob]]:
    """Returns a failed run for each kernel that is registered wrongly, and the jobs of the other kernels."""
    invalid: list[KernelRun] = []
    jobs: list[KernelJob] = []
    for each in _by_name_and_op(registered, filters):
        try:
            jobs += jobs_of(spec_of(each, **filters.overrides), filters.trial)
        except BadInput as error:
            located = BadInput(f"{each.file}:{each.line}: {error.message}", error.hint)
            invalid.append(KernelRun(each.name, {}, str(each.options["op"])).stopped_by(located))
    if jobs and filters.dtype is not None:
        jobs = _by_type(jobs, filters.dtype, filters.dtype_role)
    if jobs and filters.shapes:
        jobs = [job for shape in filters.shapes for job in _at_shape(jobs, shape)]
    return invalid, jobs


def _by_name_and_op(registered: Sequence[Registration], filters: KernelFilters) -> list[Registration]:
    found = [each for each in registered if filters.name in (None, each.name)]
    if not found:
        names = [each.name for each in registered]
        hint = did_you_mean(str(filters.name), names) or f"there are {clip(', '.join(names), 300)}"
        raise BadInput(f"no kernel is named {clip(str(filters.name))}", hint)
    ops = {each: str(each.options["op"]) for each in found}
    found = [each for each in found if filters.op is None or f"{ops[each]}.".startswith(f"{filters.op}.")]
    if not found:
        known = ", ".join(dict.fromkeys(filter(None, ops.values())))
        hint = f"there are {clip(known, 300)}" if known else ""
        raise BadInput(f"no kernel has the op {clip(str(filters.op))}", hint)
    return found


def _selected_element(job: KernelJob, role: str | None) -> Element | None:
    """The type of the input `role`. Without one, the first named type, or else the first input's."""
    if role is None and job.types:
        return next(iter(job.types.values()))
    found = (each.element(job.types) for each in job.spec.inputs if role in (None, each.name))
    return next(filter(None, found), None)


def _by_type(jobs: Sequence[KernelJob], dtype: Element, role: str | None) -> list[KernelJob]:
    elements = [_selected_element(job, role) for job in jobs]
    if role is not None and not any(elements):
        names = ", ".join(dict.fromkeys(name for job in jobs for name in job.spec.arguments.names))
        hint = f"the inputs are {clip(names, 300)}"
        raise BadInput(f"no kernel has a typed input named {clip(role)}", hint)
    if dtype not in elements:
        known = ", ".join(dict.fromkeys(map(str, filter(None, elements))))
        raise BadInput(f"no kernel takes {dtype}" + (f" for {role}" if role else ""), f"they take {known}")
    return [job for job, element in zip(jobs, elements, strict=True) if element is dtype]


def _at_shape(jobs: Sequence[KernelJob], shape: Mapping[str, int]) -> list[KernelJob]:
    """The jobs that support the shape. Each is fixed to the sizes of the shape that its kernel uses."""
    known = dict.fromkeys(name for job in jobs for name in job.spec.sizes)
    if unknown := [name for name in shape if name not in known]:
        hint = f"they have {', '.join(known) or 'none'}"
        raise BadInput(f"no kernel has the size {clip(unknown[0])}", hint)
    found = []
    for job in jobs:
        own = {name: shape[name] for name in job.spec.sizes if name in shape}
        if own and all(size in job.spec.sizes[name].values for name, size in own.items()):
            found.append(KernelJob(job.spec, job.types, own))
    if not found:
        spelled = ", ".join(f"{name}={size}" for name, size in shape.items())
        raise BadInput(f"no kernel supports {spelled}", "see what they support with --list")
    return found
