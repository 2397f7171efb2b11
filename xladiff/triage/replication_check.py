"""Whether a partitioned program is itself at fault, before a compiler is blamed for what it gives."""

import contextlib

from xladiff.auditing import OutOfTime, Runner
from xladiff.base import Timeout, Unsupported
from xladiff.model import Testcase
from xladiff.ops import is_per_device
from xladiff.oracle import outputs_of
from xladiff.sharding import checked_unsharding
from xladiff.triage.symptoms import MOST_STEPS


def check_replication(runner: Runner, testcase: Testcase) -> None:
    """Raises `UnequalDevices` if, by the spec, devices disagree on a value that is declared replicated."""
    if testcase.graph.partitions > 1 and any(map(is_per_device, testcase.graph.walk())):
        with contextlib.suppress(Unsupported, Timeout, OutOfTime):
            runner.in_worker(_check, testcase)


def _check(testcase: Testcase) -> None:
    unsharding = checked_unsharding(testcase.graph)
    if unsharding.claims:
        unsharding.checked(outputs_of(unsharding.graph, testcase.inputs, max_steps=MOST_STEPS))
