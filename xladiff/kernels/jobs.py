"""One kernel in one choice of types, with all that was asked for: trials, timings and kept cases."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from xladiff.base import Unavailable
from xladiff.kernels.failures.kept_cases import with_kept_cases
from xladiff.kernels.registry import Registration
from xladiff.kernels.results import KernelRun
from xladiff.kernels.spec.specification import KernelSpec, SizeDomain, Types, specify
from xladiff.kernels.timings import with_timings
from xladiff.kernels.trials.log import TrialLog
from xladiff.kernels.trials.trial import KernelTrial
from xladiff.kernels.verifier import KernelVerifier


@dataclass(frozen=True)
class KernelJob:
    spec: KernelSpec
    types: Types
    shape: Mapping[str, int] = field(default_factory=dict)  # sizes that are fixed for this job
    trial: KernelTrial | None = None  # to repeat, in place of the plan

    @property
    def empty_run(self) -> KernelRun:
        """The job's result before any trial has run."""
        return KernelRun(self.spec.name, self.types, self.spec.op, self.shape)

    def run(self, folder: Path | None = None, bench: bool = False, log: TrialLog | None = None) -> KernelRun:
        """Verify the kernel. `folder` gets a case for each failure, and `bench` has each config timed."""
        fixed = {name: SizeDomain([size], is_stated=True) for name, size in self.shape.items()}
        spec = replace(self.spec, sizes={**self.spec.sizes, **fixed})
        if spec.library != "jax":
            # Tracing the reference may start jax on the GPU, where it would take most of the memory.
            os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        try:
            verifier = KernelVerifier(spec, self.types, log or TrialLog(), self.trial)
            run = replace(verifier.run(), shape=self.shape)
        except Unavailable as error:
            return self.empty_run.stopped_by(error)
        if bench:
            run = with_timings(run, verifier)
        return run if folder is None else with_kept_cases(run, verifier.runner, folder)


def spec_of(registration: Registration, **overrides: Any) -> KernelSpec:
    given = registration.function, registration.reference, registration.inputs
    return replace(specify(*given, **{**registration.options, **overrides}), name=registration.name)


def jobs_of(spec: KernelSpec, trial: str | None = None) -> list[KernelJob]:
    """A job for each choice of types, or the one job that repeats this trial."""
    if trial is None:
        return [KernelJob(spec, types) for types in spec.type_choices()]
    parsed = KernelTrial.parse(trial, spec)
    return [KernelJob(spec, parsed.types, trial=parsed)]
