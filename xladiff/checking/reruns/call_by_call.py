"""Comparing two runs call by call, following each difference into the calls that it feeds."""

from collections import Counter
from enum import Enum

from xladiff.base import EXACT, XladiffError, counted
from xladiff.checking.reruns.pairs import CallPair
from xladiff.hook.calls import Call, CapturedProgram
from xladiff.hook.plan import DEFAULT_CALLS, MOST_JUDGED_CALLS, CallChoice
from xladiff.model import CallResult, Status


class _CountedAs(Enum):
    """Kinds of call that the report only counts, with its words for them."""

    VARIED = "need not give the same bits twice, and ran the same code as before on equal inputs"
    CARRIED = "got the results of calls that differ, and ran the same code as before"
    WAIVED = "gave other results, and were not among the steps to judge"
    REPLAYED = "got other inputs, so the recorded ones were used instead"
    JUDGED = "had no recorded values, so the earlier module was run on this run's inputs"
    AFTER = "got other inputs after the first difference"


class RunComparison:
    def __init__(self, pairs: list[CallPair], asked: CallChoice) -> None:
        """`pairs` are in the later run's order. If `asked` has steps, only those must be judged by value."""
        self.results: list[CallResult] = []  # of the calls that the report lists
        self.by_checksums = 0  # how many calls were compared by nothing but checksums
        self.other_data = ""  # names the first call with other inputs that no earlier difference explains
        self._asked = asked
        self._has_varied = False  # whether unchanged code that may vary has given other bits
        self._doubts: list[str] = []
        self._changed_results: set[tuple[str, str]] = set()  # the old and the new checksum of each
        self._failing: set[CapturedProgram] = set()
        self._unexplained: set[CapturedProgram] = set()  # these differ, although no change to them is known
        self._unjudged: Counter[str] = Counter()  # calls, by function
        self._counts: Counter[_CountedAs] = Counter()
        self._last_steps = {pair.old.program: pair.old.step for pair in pairs}
        for pair in pairs:
            self._add(pair)

    @property
    def has_failed(self) -> bool:
        return bool(self._failing)

    @property
    def doubts(self) -> list[str]:
        """The reasons why some calls have no verdict."""
        unjudged = [
            f"{counted(count, 'call')} of {function} gave other results, and could not be judged "
            f"by their values; to ask only about the first ones, add --calls {DEFAULT_CALLS}"
            for function, count in self._unjudged.most_common(1)
        ]
        return self._doubts + unjudged

    @property
    def notes(self) -> list[str]:
        return [
            f"{counted(self._counts[kind], 'call')} {kind.value}" for kind in _CountedAs if self._counts[kind]
        ]

    def _add(self, pair: CallPair) -> None:
        old, new = pair.old, pair.new
        try:
            result = self._compare(pair)
        except XladiffError as error:
            result = pair.result_of_error(error)
        if old.outputs != new.outputs and old.outputs and new.outputs:
            self._has_varied |= pair.is_same_code and old.program.may_vary
            self._changed_results.update(zip(old.outputs.split(), new.outputs.split(), strict=False))
        if result is None:
            return
        status = result.verdict.status
        if status.wrong_bits:
            self._failing.add(old.program)
        is_own_case = bool(old.case) and not old.program.is_helper
        if is_own_case or not status.passed or (result.equal_inputs and status is not Status.EXACT):
            self.results.append(result)

    def _compare(self, pair: CallPair) -> CallResult | None:
        """This and the methods that it calls return None for a call that is only counted."""
        old, new = pair.old, pair.new
        if old.outputs is None or new.outputs is None:
            if old.error and (old.error, old.inputs) == (new.error, new.inputs):
                return None
            return self._doubt(pair, _why_no_outputs(old, new))
        if self._has_varied and old.outputs != new.outputs and pair.differs_only_in_constants:
            return self._doubt(pair, "it closes over other arrays, which may be results that do not repeat")
        if old.inputs != new.inputs:
            return self._on_other_inputs(pair)
        if old.outputs != new.outputs:
            return self._on_other_outputs(pair)
        if pair.has_values and not old.program.is_helper:
            return pair.by_values()
        self.by_checksums += 1
        return pair.result(Status.EXACT, "") if old.case else None

    def _on_other_outputs(self, pair: CallPair) -> CallResult | None:
        """Compares a call whose inputs are equal in both runs, and whose outputs are not."""
        program = pair.old.program
        if pair.is_same_code and not program.may_vary:
            self._unexplained.add(program)
        if pair.has_values:
            return pair.by_values()
        if pair.is_same_code and program.may_vary:
            self._counts[_CountedAs.VARIED] += 1
            return None
        if program.may_vary and program.machine_code == pair.new.program.machine_code:
            return self._doubt(pair, "it need not give the same bits twice, and runs code that was not seen")
        if program in self._failing:
            self.by_checksums += 1
            return None
        if pair.tolerance == EXACT:
            self.by_checksums += 1
            return pair.by_checksums()
        return self._without_earlier_values(pair)

    def _on_other_inputs(self, pair: CallPair) -> CallResult | None:
        """Compares a call whose inputs differ, because of an earlier difference or of other data."""
        old, new = pair.old, pair.new
        checksums = enumerate(zip(old.inputs.split(), new.inputs.split(), strict=False))
        outside_data = [
            at for at, both in checksums if both[0] != both[1] and both not in self._changed_results
        ]
        is_first_other_data = bool(outside_data) and not (self.has_failed or self.other_data)
        if is_first_other_data:
            words = pair.describe_other_inputs(outside_data).removeprefix("it ")
            self.other_data = f"{old.title} {words}, and no earlier difference explains that"
        is_unchanged = pair.is_same_code and old.program not in self._unexplained
        if self.has_failed or self.other_data:
            # The run cannot pass. But a changed program can still be shown to differ, or not to be at fault.
            is_own = pair.has_values and not old.program.is_helper
            if is_own and old.program not in self._failing and not (is_unchanged and old.program.may_vary):
                return pair.on_recorded_inputs()
            if is_own or is_first_other_data:
                return pair.result(Status.SKIPPED, pair.describe_other_inputs())
            self._counts[_CountedAs.AFTER] += 1
            return None
        if is_unchanged:
            self._counts[_CountedAs.CARRIED] += 1
            return None
        if pair.took_callback_results:
            return self._doubt(
                pair, f"{pair.describe_other_inputs()}, and takes values from a Python callback"
            )
        if not pair.has_values:
            return self._without_earlier_values(pair)
        result = pair.on_recorded_inputs()
        if not result.evidence:  # it could not be replayed
            return self._doubt(pair, result.verdict.message)
        self._counts[_CountedAs.REPLAYED] += 1
        return None if old.program.is_helper and not result.verdict.fails_sweep else result

    def _without_earlier_values(self, pair: CallPair) -> CallResult | None:
        """Compares a call of a changed program, of which the earlier run kept only checksums."""
        old, last_step = pair.old, self._last_steps[pair.old.program]
        if self._asked.steps and not self._asked.has_step(old.step):
            self._counts[_CountedAs.WAIVED] += 1
            return None
        # With too many calls to judge, the run cannot pass. Its last call can still show a fault.
        is_in_vain = not self._asked.steps and last_step > MOST_JUDGED_CALLS and old.step != last_step
        if pair.can_run_on_new_inputs and not is_in_vain:
            self._counts[_CountedAs.JUDGED] += 1
            return pair.on_new_inputs()
        self._unjudged[old.function] += 1
        return None

    def _doubt(self, pair: CallPair, message: str) -> CallResult | None:
        self._doubts.append(f"{pair.old.title} was not compared: {message}")
        return pair.result(Status.SKIPPED, message) if pair.old.case or len(self._doubts) == 1 else None


def _why_no_outputs(old: Call, new: Call) -> str:
    if old.error or new.error:
        return f"it raised {new.error} in this run" if new.error else f"it raised {old.error} in the capture"
    return old.reason or new.reason or "its outputs could not be read"
