"""Whether a partitioned program is itself at fault, before a compiler is blamed for what it gives."""

import contextlib

from xladiff.errors import Timeout, Unsupported
from xladiff.graph.annotations import is_per_device
from xladiff.graph.testcase import Testcase
from xladiff.graph.unsharding import checked_unsharding
from xladiff.reference import evaluate
from xladiff.triage.diagnose import MOST_STEPS
from xladiff.triage.runner import OutOfTime, Runner


def check_claims(runner: Runner, testcase: Testcase) -> None:
    """Raises `UnequalDevices` if, by the spec, devices disagree on a value that is declared replicated."""
    if testcase.graph.partitions > 1 and any(map(is_per_device, testcase.graph.walk())):
        with contextlib.suppress(Unsupported, Timeout, OutOfTime):
            runner.in_worker(_check, testcase)


def _check(testcase: Testcase) -> None:
    unsharding = checked_unsharding(testcase.graph)
    if unsharding.claims:
        found = evaluate(
            unsharding.graph, testcase.inputs, max_steps=MOST_STEPS, keep_values=False, noting=False
        )
        unsharding.checked(found.outputs)
