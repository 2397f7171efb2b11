"""Which call of one run is which call of another."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from xladiff.cases.captures.reader import Captured
from xladiff.hook.calls import Call

Sign = Callable[[Call], Hashable]  # None where it does not apply

# From the surest sign to the weakest. Static arguments show only in the module, which an upgrade may change.
_SIGNS: tuple[Sign, ...] = (
    lambda call: (call.inputs, call.program.module, call.setup.options, call.step),
    lambda call: (call.inputs, call.program.module, call.setup.options),
    lambda call: (call.inputs, call.outputs, call.step),
    lambda call: (call.inputs, call.outputs),
    lambda call: (call.inputs, call.program.module),
    lambda call: (call.program.module, call.step),
    lambda call: call.program.module,
    lambda call: (call.inputs, call.program.source, call.step, call.program.output_types),
    lambda call: (call.program.source, call.step, call.program.output_types),
    lambda call: (call.inputs, call.program.output_types),
    lambda call: (call.step, call.program.output_types),
    # jax's helpers share a name and inputs among many shapes of result.
    lambda call: None if call.program.is_helper else call.inputs,
    lambda call: None if call.program.is_helper else call.step,
)


def with_like_inputs(run: Captured, other: Captured) -> Captured:
    """One jax puts the arrays that a function closes over into its module, and another passes them as inputs.

    Where that is why the two runs' inputs differ, those arrays are left out, and count as part of the module.
    Only such programs keep their number of `constants`.
    """
    others = {call.program for call in other.calls}
    types = {(each.function, each.input_types) for each in others}
    bare_types = {(each.function, _after(each.constants, each.input_types)) for each in others}
    programs = {}
    for each in {call.program for call in run.calls if call.program.constants}:
        bare = _after(each.constants, each.input_types)
        is_in_the_way = (each.function, each.input_types) not in types and (each.function, bare) in bare_types
        programs[each] = replace(each, input_types=bare) if is_in_the_way else replace(each, constants=0)

    def changed(call: Call) -> Call:
        program = programs[call.program]
        return replace(call, program=program, inputs=_after(program.constants, call.inputs))

    return replace(run, calls=tuple(changed(call) if call.program.constants else call for call in run.calls))


def _after(count: int, words: str) -> str:
    return " ".join(words.split()[count:]) if count else words


def match(earlier: Sequence[Call], later: Sequence[Call]) -> dict[int, int]:
    """For each later call that has a partner, that one's index. Calls that look alike pair up in order.

    Partners have the same function, and inputs of the same types.
    """
    partners: dict[int, int] = {}
    old, new = dict(enumerate(earlier)), dict(enumerate(later))
    for sign in (*_in_order(earlier, later), *_SIGNS):
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, call in old.items():
            if (key := sign(call)) is not None:
                waiting[_name(call), key].append(index)
        for index, call in list(new.items()):
            if alike := waiting.get((_name(call), sign(call))):
                partners[index] = alike.popleft()
                del new[index], old[partners[index]]
    return dict(sorted(partners.items()))


def _name(call: Call) -> tuple[str, str]:
    return call.function, call.program.input_types


def _in_order(earlier: Sequence[Call], later: Sequence[Call]) -> list[Sign]:
    """One thread makes a function's calls in a fixed order, and data in another order is other data.

    Another jax may call its helpers more or less often, which shifts their steps.
    """
    is_same_jax = len({call.setup.jax for call in (*earlier, *later)}) == 1
    unordered = set()
    for calls in (earlier, later):
        threads: dict[Hashable, str] = {}
        for call in calls:
            is_shifted = call.program.is_helper and not is_same_jax
            if threads.setdefault(_name(call), call.thread) != call.thread or is_shifted:
                unordered.add(_name(call))
    # A name and types can stand for several programs, which an upgrade makes hard to tell apart.
    programs: dict[Hashable, set[object]] = defaultdict(set)
    for run, calls in enumerate((earlier, later)):
        for call in calls:
            programs[_name(call), run].add(call.program.machine_code)

    def by_module(call: Call) -> Hashable:
        return None if _name(call) in unordered else (call.program.module, call.setup.options, call.step)

    def by_name(call: Call) -> Hashable:
        is_only = all(len(programs[_name(call), run]) == 1 for run in (0, 1))
        return call.step if is_only and _name(call) not in unordered and not call.program.is_helper else None

    return [by_module, by_name]
