"""Does it pay to keep and mutate programs that make XLA do something new? Distinct faults in equal time.

The fuzzer has no such feedback. This is the trial that it would have to win.
"""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measuring import Figure
from xladiff.auditing.runner import Runner
from xladiff.base.errors import XladiffError
from xladiff.fuzz.campaign import Campaign
from xladiff.fuzz.generator import Mode, Sample, Steering, mutate
from xladiff.fuzz.known import KnownFaults
from xladiff.fuzz.schedule import DEFAULT_PACK, Schedule
from xladiff.fuzz.sources import Programs
from xladiff.model.backend import BackendSpec
from xladiff.runtime.session import Session

_SEEDS, _SECONDS = (11, 12, 13), 90
# A look at the passes costs a compile of its own. The period is odd, so that mutants get it too.
_PERIOD = 5


@dataclass(frozen=True, kw_only=True)
class _Guided(Programs):
    """Every other program is a mutant of one that had a new pair of passes in a row that changed it."""

    runner: Runner
    kept: list[Sample] = field(default_factory=list)
    seen: set[tuple[str, str]] = field(default_factory=set)

    def make(self, mode: Mode, index: int, draw: int = 0) -> Sample:
        parent = self.kept[index * 7919 % len(self.kept)] if index % 2 and self.kept and not draw else None
        sample = parent and mutate(parent.graph, parent.inputs, self.seed, index)
        sample = sample or super().make(mode, index, draw)
        if index % _PERIOD == 0:
            self._keep_if_new(sample)
        return sample

    def _keep_if_new(self, sample: Sample) -> None:
        session, backend = self.runner.session, self.runner.backend
        with contextlib.suppress(XladiffError):
            passes = session.compiler(backend).passes(self.runner.load(sample.testcase), backend)
            if not self.seen.issuperset(pairs := set(itertools.pairwise(passes))):
                self.seen.update(pairs)
                self.kept.append(sample)


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    spec = BackendSpec.parse(backend)
    for name in ("without feedback", "with feedback"):
        campaigns = [_campaign(folder, spec, seed, name == "with feedback") for seed in _SEEDS]
        found = [len(each.findings) for each in campaigns]
        wrong = [sum(one.fault.cause == "miscompile" for one in each.findings) for each in campaigns]
        programs = sum(each.counts["programs"] for each in campaigns)
        yield Figure(
            f"faults {name}", sum(found), f"by seed {found}, wrong code {wrong}, {programs:,} programs"
        )


def _campaign(folder: Path, backend: BackendSpec, seed: int, is_guided: bool) -> Campaign:
    with Session(backends=[backend]) as session:
        runner = Runner(session, backend, timeout=30)
        programs = _Guided(seed, Steering(), runner=runner) if is_guided else Programs(seed, Steering())
        schedule = Schedule([Mode.EXACT], DEFAULT_PACK, None, folder / "journal")
        campaign = Campaign(session, [backend], programs, schedule, KnownFaults([]), lambda *_: folder)
        campaign.run(_SECONDS, lambda: None)
    return campaign
