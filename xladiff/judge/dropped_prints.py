"""A print keeps its operand from being fused, so a case without it can round otherwise than its golden."""

from collections import defaultdict

from xladiff.compare.outputs import identical
from xladiff.corpus.case_file import CASE_FILE, read_case
from xladiff.corpus.goldens import read_goldens
from xladiff.errors import XladiffError
from xladiff.execution.settings import Settings
from xladiff.files import write_file
from xladiff.frontends.capture import Captured
from xladiff.hook.calls import Call
from xladiff.judge.replaying import Compiler

_TOLERANCE = """
# The goldens are those of a program with prints. This one has none, and was seen to give other bits.
[tolerance]
allow = ["rounding"]
"""


def allow_rounding_where_needed(captured: Captured, settings: Settings) -> list[Call]:
    """Gives the calls whose cases got that tolerance. Without it, a sweep would accuse a sound compiler."""
    programs: dict[object, list[Call]] = defaultdict(list)
    for call in captured.calls:
        if call.case and call.had_prints:
            programs[call.module, call.setup].append(call)
    loosened = []
    for calls in programs.values():
        # Each replay is a compile, so the two ends stand for all.
        if any(_gives_other_bits(captured, call, settings) for call in dict.fromkeys([calls[-1], calls[0]])):
            loosened += calls
    for call in loosened:
        file = captured.folder / call.case / CASE_FILE
        write_file(file, file.read_text(encoding="utf-8") + _TOLERANCE)
    return loosened


def _gives_other_bits(captured: Captured, call: Call, settings: Settings) -> bool:
    try:
        case = read_case(captured.folder / call.case)
        return not identical(Compiler(settings, call).run(case).outputs, read_goldens(case))
    except XladiffError:
        return False  # a sweep will say what is wrong
