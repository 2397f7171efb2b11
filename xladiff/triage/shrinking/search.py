"""The state of a search: the best testcase so far, and how a candidate takes its place."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from xladiff.auditing import Runner
from xladiff.base import Array, bytes_of, identical
from xladiff.ir import Op, Value, with_op_replaced
from xladiff.model import Testcase
from xladiff.oracle import Cause
from xladiff.triage.observations import REPEATS, Observation, observe

Pass = Callable[["Search"], None]
FEW_OPS = 12  # the passes that have many candidates wait until a testcase has no more ops than this
# Wider batches would mostly run candidates that an earlier one makes pointless.
_WIDEST_BATCH = 4


class Search:
    def __init__(
        self, runner: Runner, first: Observation, improved: Callable[[Observation], None] | None = None
    ) -> None:
        self.runner, self.best = runner, first
        self._improved = improved
        self._confirms_each_step = False
        self._tried: set[bytes] = set()

    @property
    def testcase(self) -> Testcase:
        return self.best.testcase

    def replacing(
        self, old: Op, ops: Sequence[Op], results: Sequence[Value], known: Mapping[Value, Array] | None = None
    ) -> Testcase:
        """The best testcase with `ops` in the place of `old`. `known` has the contents of new arguments."""
        graph = with_op_replaced(self.testcase.graph, old, ops, results)
        return Testcase(graph, self.testcase.inputs).rebuilt(graph.main.ops, graph.main.returns, known or {})

    def attempt(self, candidates: Iterable[Testcase]) -> bool:
        """Adopt the first candidate that is simpler and fails the same way, and return whether there was one.

        Candidates are run in batches, but the number of workers never changes which one is adopted.
        """
        simpler = (each for each in candidates if each.main.returns and each.size < self.testcase.size)
        untried = (each for each in simpler if _digest(each) not in self._tried)
        while batch := list(islice(untried, min(self.runner.session.jobs, _WIDEST_BATCH))):
            if len(batch) > 1:
                observed = self.runner.session.map(self._observe, batch)
            else:
                observed = [self._observe(batch[0])]
            for candidate, observation in zip(batch, observed, strict=True):
                if observation is not None and self._is_same_failure(observation):
                    self._adopt(observation)
                    return True
                self._tried.add(_digest(candidate))
        return False

    def run(self, passes: Sequence[Pass]) -> None:
        """Run the passes until none gets any further.

        A wrong result may depend on what earlier runs left in memory. So the result must fail in a new
        worker too, or else the search starts over and asks that of every step.
        """
        start = self.best
        self._run_to_fixed_point(passes)
        if self.best is start or self._confirms_each_step or self._fails_in_a_new_worker(self.best, start):
            return
        self._confirms_each_step = True
        self._adopt(start)
        self._run_to_fixed_point(passes)

    def _run_to_fixed_point(self, passes: Sequence[Pass]) -> None:
        before = None
        while before is not self.best:
            before = self.best
            for run_pass in passes:
                run_pass(self)

    def _adopt(self, observation: Observation) -> None:
        self.best = observation
        if self._improved is not None:
            self._improved(observation)

    def _is_same_failure(self, seen: Observation) -> bool:
        is_alike = seen.symptom.continues(self.best.symptom) or _is_inlined(self.best, seen)
        return is_alike and (not self._confirms_each_step or self._fails_in_a_new_worker(seen, self.best))

    def _fails_in_a_new_worker(self, seen: Observation, like: Observation) -> bool:
        if seen.symptom.cause is Cause.HANG:
            return True
        again = self._observe(seen.testcase, fresh=True)
        return again is not None and again.symptom.continues(like.symptom)

    def _observe(self, testcase: Testcase, fresh: bool = False) -> Observation | None:
        repeat = REPEATS if self.best.symptom.cause is Cause.NONDETERMINISM else 2
        # Where the reference could finish, it must go on finishing: else a hang could become an endless loop.
        needs_truth = self.best.truth is not None
        return observe(replace(self.runner, fresh=fresh), testcase, repeat, needs_truth)


def greedy(candidates: Callable[[Search], Iterable[Testcase]]) -> Pass:
    """Make a pass of a function that yields candidates. It is asked again after each one that is adopted."""

    def run_pass(search: Search) -> None:
        while search.attempt(candidates(search)):
            pass

    return run_pass


def _is_inlined(before: Observation, after: Observation) -> bool:
    """Whether inlining kept the very same wrong bits. Their symptom may change, as more ops can be judged."""
    has_lost_calls = before.testcase.graph.functions and not after.testcase.graph.functions
    return bool(has_lost_calls and after.actual) and identical(before.actual, after.actual)


def _digest(testcase: Testcase) -> bytes:
    digest = hashlib.sha256(testcase.text.encode())
    for array in testcase.inputs:
        digest.update(bytes_of(array).data)
    return digest.digest()
