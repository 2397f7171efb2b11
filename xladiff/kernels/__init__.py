"""Hand-written kernels against plain references."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.kernels.command.filters import KernelFilters
    from xladiff.kernels.command.messages import VerifyRequest
    from xladiff.kernels.command.supervisor import KernelSupervisor
    from xladiff.kernels.jobs import KernelJob, jobs_of, spec_of
    from xladiff.kernels.libraries.layouts import CONTIGUOUS
    from xladiff.kernels.registry import Registration, registrations_of
    from xladiff.kernels.results import ConfigRun, KernelFailure, KernelRun
    from xladiff.kernels.spec.specification import CONTIGUOUS_ONLY, IN_PLACE, specify
    from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
    from xladiff.kernels.trials.values import FAMILIES
else:
    __getattr__ = on_first_use(__name__)
