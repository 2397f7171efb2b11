"""Finding the partner of each call of one run: the same call in another run."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from xladiff.cases import Captured
from xladiff.hook.calls import Call

# Two calls are paired if their keys are equal. A key of None pairs with nothing.
PairingKey = Callable[[Call], Hashable]

# From the surest key to the weakest. Static arguments show only in the module, which an upgrade may change.
_KEYS: tuple[PairingKey, ...] = (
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
    # One helper of jax, such as `zeros`, gives results of many shapes from the same inputs.
    lambda call: None if call.program.is_helper else call.inputs,
    lambda call: None if call.program.is_helper else call.step,
)


def with_like_inputs(run: Captured, other: Captured) -> Captured:
    """Some releases of jax put a function's closed-over arrays in its module, and others pass them as inputs.

    Where that is why the two runs' inputs differ, those arrays are left out, and count as part of the module.
    In the run that is returned, `constants` is 0 for every other program.
    """
    others = {call.program for call in other.calls}
    types = {(program.function, program.input_types) for program in others}
    argument_types = {
        (program.function, _without_first(program.constants, program.input_types)) for program in others
    }
    programs = {}
    for program in {call.program for call in run.calls if call.program.constants}:
        arguments = _without_first(program.constants, program.input_types)
        has_like_inputs = (program.function, program.input_types) in types
        if not has_like_inputs and (program.function, arguments) in argument_types:
            programs[program] = replace(program, input_types=arguments)
        else:
            programs[program] = replace(program, constants=0)

    def changed(call: Call) -> Call:
        program = programs[call.program]
        return replace(call, program=program, inputs=_without_first(program.constants, call.inputs))

    return replace(run, calls=tuple(changed(call) if call.program.constants else call for call in run.calls))


def _without_first(count: int, words: str) -> str:
    return " ".join(words.split()[count:]) if count else words


def find_partners(earlier: Sequence[Call], later: Sequence[Call]) -> dict[int, int]:
    """Maps the index of each later call that has a partner to the index of that earlier call.

    Partners have the same function, and inputs of the same types. Calls that look alike pair up in order.
    """
    partners: dict[int, int] = {}
    old, new = dict(enumerate(earlier)), dict(enumerate(later))
    for key_of in (*_keys_by_step(earlier, later), *_KEYS):
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, call in old.items():
            if (key := key_of(call)) is not None:
                waiting[_signature(call), key].append(index)
        for index, call in list(new.items()):
            if alike := waiting.get((_signature(call), key_of(call))):
                partners[index] = alike.popleft()
                del new[index], old[partners[index]]
    return dict(sorted(partners.items()))


def _signature(call: Call) -> tuple[str, str]:
    return call.function, call.program.input_types


def _keys_by_step(earlier: Sequence[Call], later: Sequence[Call]) -> list[PairingKey]:
    """Returns keys that pair calls by their steps alone, for the functions whose calls have a fixed order.

    One thread makes a function's calls in a fixed order, so data in another order counts as other data.
    Several threads do not, and another release of jax may call its helpers more or less often.
    """
    is_same_jax = len({call.setup.jax for call in (*earlier, *later)}) == 1
    unordered = set()
    for calls in (earlier, later):
        threads: dict[Hashable, str] = {}
        for call in calls:
            is_shifted = call.program.is_helper and not is_same_jax
            if threads.setdefault(_signature(call), call.thread) != call.thread or is_shifted:
                unordered.add(_signature(call))
    # A name and types can stand for several programs, which an upgrade makes hard to tell apart.
    programs: dict[Hashable, set[object]] = defaultdict(set)
    for run, calls in enumerate((earlier, later)):
        for call in calls:
            programs[_signature(call), run].add(call.program.machine_code)

    def by_module(call: Call) -> Hashable:
        return None if _signature(call) in unordered else (call.program.module, call.setup.options, call.step)

    def by_name(call: Call) -> Hashable:
        is_only = all(len(programs[_signature(call), run]) == 1 for run in (0, 1))
        return (
            call.step
            if is_only and _signature(call) not in unordered and not call.program.is_helper
            else None
        )

    return [by_module, by_name]
