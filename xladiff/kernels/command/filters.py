"""The jobs that the command's filters leave, and the registry as data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from xladiff.base.errors import BadInput, clip, did_you_mean
from xladiff.base.values.types import Element
from xladiff.kernels.jobs import KernelJob, jobs_of, spec_of
from xladiff.kernels.registry import Registration, name_of
from xladiff.kernels.results import KernelRun, plain_config
from xladiff.kernels.spec.inputs import ExampleInput, KernelInput, SpelledInput
from xladiff.kernels.spec.specification import KernelSpec, SizeDomain, Types
from xladiff.model.verdict import Status


@dataclass(frozen=True)
class KernelFilters:
    name: str | None = None
    op: str | None = None
    dtype: Element | None = None
    dtype_role: str | None = None
    shapes: Sequence[Mapping[str, int]] = ()
    trial: str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)  # of what the kernels registered


def selected(registered: Sequence[Registration], filters: KernelFilters) -> list[KernelJob | KernelRun]:
    """A kernel that is registered wrongly stands as its result, and does not keep the others from running."""
    jobs: list[KernelJob] = []
    invalid = []
    for each in _by_name_and_op(registered, filters):
        try:
            jobs += jobs_of(spec_of(each, **filters.overrides), filters.trial)
        except BadInput as error:
            obstacle = Status.INVALID, f"{each.file}:{each.line}: {error.message}", error.hint
            invalid.append(KernelRun(each.name, {}, str(each.options["op"]), obstacle=obstacle))
    if jobs and filters.dtype is not None:
        jobs = _by_type(jobs, filters.dtype, filters.dtype_role)
    if jobs and filters.shapes:
        jobs = [job for shape in filters.shapes for job in _at_shape(jobs, shape)]
    return [*invalid, *jobs]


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
        raise BadInput(
            f"no kernel has the op {clip(str(filters.op))}", known and f"there are {clip(known, 300)}"
        )
    return found


def _element(given: KernelInput, types: Types) -> Element | None:
    if isinstance(given, SpelledInput):
        element = given.spelling.element
        return types[element] if isinstance(element, str) else element
    return given.type.element if isinstance(given, ExampleInput) else None


def _selected_element(job: KernelJob, role: str | None) -> Element | None:
    """Without a role it is the first named type, or else the type of the first input."""
    if role is None and job.types:
        return next(iter(job.types.values()))
    found = (_element(each, job.types) for each in job.spec.inputs if role in (None, each.name))
    return next(filter(None, found), None)


def _by_type(jobs: Sequence[KernelJob], dtype: Element, role: str | None) -> list[KernelJob]:
    elements = [_selected_element(job, role) for job in jobs]
    if role is not None and not any(elements):
        names = ", ".join(dict.fromkeys(each.name for job in jobs for each in job.spec.inputs))
        raise BadInput(
            f"no kernel has a typed input named {clip(role)}", f"the inputs are {clip(names, 300)}"
        )
    if dtype not in elements:
        known = ", ".join(dict.fromkeys(map(str, filter(None, elements))))
        raise BadInput(f"no kernel takes {dtype}" + f" for {role}" * bool(role), f"they take {known}")
    return [job for job, element in zip(jobs, elements, strict=True) if element is dtype]


def _at_shape(jobs: Sequence[KernelJob], shape: Mapping[str, int]) -> list[KernelJob]:
    """A kernel gets those of the sizes that it has, if it supports them."""
    known = dict.fromkeys(name for job in jobs for name in job.spec.sizes)
    if unknown := [name for name in shape if name not in known]:
        raise BadInput(
            f"no kernel has the size {clip(unknown[0])}", f"they have {', '.join(known) or 'none'}"
        )
    found = []
    for job in jobs:
        own = {name: shape[name] for name in job.spec.sizes if name in shape}
        if own and all(size in job.spec.sizes[name].values for name, size in own.items()):
            found.append(KernelJob(job.spec, job.types, own))
    if not found:
        spelled = ", ".join(f"{name}={size}" for name, size in shape.items())
        raise BadInput(f"no kernel supports {spelled}", "see what they support with --list")
    return found


def exported(registered: Sequence[Registration], jobs: Sequence[KernelJob]) -> Iterator[dict[str, Any]]:
    for each in registered:
        if own := [job for job in jobs if job.spec.name == each.name]:
            yield _exported(own[0].spec, [job.types for job in own]) | {"file": each.file, "line": each.line}


def _exported(spec: KernelSpec, types: Sequence[Types]) -> dict[str, Any]:
    return {
        "name": spec.name,
        "op": spec.op or None,
        "reference": name_of(spec.reference_function),
        "inputs": {each.name: _spelled(each) for each in spec.inputs},
        "sizes": {name: _listed(domain) for name, domain in spec.sizes.items()},
        "types": {name: list(dict.fromkeys(each[name].name for each in types)) for name in spec.types},
        "library": spec.library,
        "device": spec.device,
        "grad": spec.grad,
        "configs": list(map(plain_config, spec.configs)),
        "allow": sorted(spec.allow),
    }


def _spelled(given: KernelInput) -> str:
    if isinstance(given, SpelledInput):
        return given.spelling.text
    return str(given.type) if isinstance(given, ExampleInput) else f"{name_of(given.make)}()"


def _listed(domain: SizeDomain) -> Any:
    values = domain.values
    if not isinstance(values, range):
        return list(values)
    return {"start": values.start, "stop": values.stop if domain.is_stated else None, "step": values.step}
