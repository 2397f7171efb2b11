"""The registered kernels as data, for `verify --list`."""

from collections.abc import Sequence
from typing import Any

from xladiff.kernels.jobs import KernelJob
from xladiff.kernels.registry import Registration, name_of
from xladiff.kernels.results import plain_config
from xladiff.kernels.spec.specification import SizeDomain


def exported(registered: Sequence[Registration], jobs: Sequence[KernelJob]) -> list[dict[str, Any]]:
    """An entry for each kernel that has one of these jobs."""
    own_jobs = {each: [job for job in jobs if job.spec.name == each.name] for each in registered}
    return [_entry(each, own) for each, own in own_jobs.items() if own]


def _entry(registration: Registration, jobs: Sequence[KernelJob]) -> dict[str, Any]:
    spec = jobs[0].spec
    return {
        "name": spec.name,
        "op": spec.op or None,
        "reference": name_of(spec.reference_function),
        "inputs": {each.name: str(each) for each in spec.inputs},
        "sizes": {name: _sizes(domain) for name, domain in spec.sizes.items()},
        "types": {name: list(dict.fromkeys(job.types[name].name for job in jobs)) for name in spec.types},
        "library": spec.library,
        "device": spec.device,
        "grad": spec.grad,
        "configs": list(map(plain_config, spec.configs)),
        "allow": sorted(spec.allow),
        "file": registration.file,
        "line": registration.line,
    }


def _sizes(domain: SizeDomain) -> Any:
    values = domain.values
    if not isinstance(values, range):
        return list(values)
    return {"start": values.start, "stop": values.stop if domain.is_stated else None, "step": values.step}
