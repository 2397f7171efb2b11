"""Which call of one run is which call of another."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from xladiff.hook.calls import Call, Value


def _types(values: Sequence[Value] | None) -> tuple[str, ...]:
    return tuple(value.type for value in values or ())


# From the surest sign to the weakest. Static arguments show only in the module, which an upgrade may change.
_SIGNS: tuple[Callable[[Call], Hashable], ...] = (
    lambda call: (call.inputs, call.module, call.setup.options, call.step),
    lambda call: (call.inputs, call.module, call.setup.options),
    lambda call: (call.inputs, call.outputs),
    lambda call: (call.inputs, call.module),
    lambda call: (call.module, call.step),
    lambda call: call.module,
    lambda call: (call.inputs, call.source, call.step, _types(call.outputs)),
    lambda call: (call.source, call.step, _types(call.outputs)),
    lambda call: (call.inputs, _types(call.outputs)),
    lambda call: (call.step, _types(call.outputs)),
    # jax's own functions share a name and inputs among many shapes of result.
    lambda call: id(call) if call.of_jax else call.inputs,
    lambda call: id(call) if call.of_jax else call.step,
)


def match(earlier: Sequence[Call], later: Sequence[Call]) -> dict[int, int]:
    """For each later call that has a partner, that one's index. Calls that look alike pair up in order.

    Partners have the same function, and inputs of the same types.
    """
    partners: dict[int, int] = {}
    for sign in _SIGNS:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        taken = set(partners.values())
        for index, call in enumerate(earlier):
            if index not in taken:
                waiting[call.function, _types(call.inputs), sign(call)].append(index)
        for index, call in enumerate(later):
            if index not in partners and (alike := waiting[call.function, _types(call.inputs), sign(call)]):
                partners[index] = alike.popleft()
    return dict(sorted(partners.items()))
