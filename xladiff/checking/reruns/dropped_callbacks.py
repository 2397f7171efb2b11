"""Allowing rounding in cases that lost their callbacks: a callback keeps XLA from fusing its operands."""

from collections import defaultdict

from xladiff.base import XladiffError, identical, write_file
from xladiff.cases import CASE_FILE, Captured, read_case
from xladiff.checking.reruns.replay import CommandCompiler, read_goldens
from xladiff.hook.calls import Call
from xladiff.runtime import Settings

_TOLERANCE = """
# The goldens are those of a program with callbacks. This one has none, and was seen to give other bits.
[tolerance]
allow = ["rounding"]
"""


def allow_rounding_where_needed(captured: Captured, settings: Settings) -> list[Call]:
    """Allows rounding in the cases that give other bits without their callbacks. Returns their calls."""
    programs: dict[object, list[Call]] = defaultdict(list)
    for call in captured.calls:
        if call.case and call.program.has_callbacks and not call.program.may_vary:
            programs[call.program].append(call)
    loosened = []
    for calls in programs.values():
        # Each replay is a compile, so the first and the last call stand for all.
        if any(_gives_other_bits(captured, call, settings) for call in dict.fromkeys([calls[-1], calls[0]])):
            loosened += calls
    for call in loosened:
        file = captured.folder / call.case / CASE_FILE
        write_file(file, file.read_text(encoding="utf-8") + _TOLERANCE)
    return loosened


def _gives_other_bits(captured: Captured, call: Call, settings: Settings) -> bool:
    try:
        case = read_case(captured.folder / call.case)
        return not identical(CommandCompiler(settings, call).run(case).outputs, read_goldens(case))
    except XladiffError:
        return False  # a sweep will say what is wrong
