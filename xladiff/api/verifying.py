"""`verify`: a hand-written kernel against a plain reference."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xladiff.api.arguments import Folder, Words
from xladiff.api.results import Report
from xladiff.base import BadInput
from xladiff.kernels import KernelFailure, KernelRun, KernelTrial, jobs_of, registrations_of, spec_of, specify
from xladiff.model import PASS, Status, worst
from xladiff.report.kernels import page, text


def repeat_in_python(run: KernelRun, trial: KernelTrial) -> str:
    return f"xladiff.verify(..., trial={str(trial)!r})"


@dataclass(frozen=True)
class Verification(Report):
    """The result of verifying a kernel in each of its types. It is true only for a pass."""

    runs: tuple[KernelRun, ...]

    @property
    def exit_status(self) -> int:
        return worst(run.exit_status for run in self.runs)

    @property
    def passed(self) -> bool:
        return self.exit_status == PASS

    @property
    def status(self) -> Status:
        found = [run.status for run in self.runs if run.exit_status == self.exit_status]
        return Status.WITHIN_TOLERANCE if Status.WITHIN_TOLERANCE in found else found[0]

    @property
    def trials(self) -> int:
        """The number of trials that counted, by passing or by failing."""
        return sum(run.trials for run in self.runs)

    @property
    def failures(self) -> list[KernelFailure]:
        return [failure for run in self.runs for failure in run.failures]

    def __bool__(self) -> bool:
        return self.passed

    def _lines(self) -> Iterator[str]:
        for run in self.runs:
            yield from text.describe_run(run, repeat_in_python)

    def _page(self) -> str | None:
        return page.render(self.runs, repeat_in_python) if self.failures else None


def verify(
    kernel: Callable[..., Any],
    reference: Callable[..., Any] | None = None,
    *inputs: Any,
    sizes: Mapping[str, Iterable[int] | int] | None = None,
    types: Mapping[str, Any] | None = None,
    library: str | None = None,
    device: Any = None,
    grad: bool = False,
    configs: Sequence[Mapping[str, Any]] | None = None,
    allow: Words = (),
    seed: int | None = None,
    seconds: float | None = None,
    trial: str | None = None,
    output: Folder | None = None,
) -> Verification:
    """Run a kernel on many inputs, and hold it to a tolerance that comes from the reference and its types.

    An input is a spelling such as "MxKxT", an example array, or `f(rng, **sizes)`. A kernel that
    `xladiff.kernel` registered needs neither a reference nor inputs. `seconds` is for each choice of types.
    `trial` repeats one trial of a report, and `output` is a folder that keeps each failure as a case.
    The kernel runs in this process, so a crash ends it. The `xladiff verify` command survives one.
    """
    options = {"sizes": sizes, "types": types, "library": library, "device": device, "configs": configs}
    options |= {"grad": grad or None, "allow": allow or None, "seed": seed, "seconds": seconds}
    given = {name: value for name, value in options.items() if value is not None}
    if reference is not None:
        specs = [specify(kernel, reference, inputs, **given)]
    elif inputs:
        raise BadInput("inputs go with a reference", "give one, or leave both out for a registered kernel")
    elif not (specs := [spec_of(each, **given) for each in registrations_of(kernel)]):
        raise BadInput("the kernel has no reference", "give one, or register the kernel with xladiff.kernel")
    folder = None if output is None else Path(output)
    jobs = [job for spec in specs for job in jobs_of(spec, trial)]
    return Verification(tuple(job.run(folder) for job in jobs))
