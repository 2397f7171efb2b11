"""Loops and branches."""

from collections.abc import Sequence

from ..graph import Body, Value
from .elementwise import compare


def while_loop(condition: Body, body: Body, state: Sequence[Value]) -> list[Value]:
    graph, data = state[0].graph, [value.data for value in state]
    regions = [graph.region(condition, *data), graph.region(body, *data)]
    while graph.evaluate(condition, *data)[0]:
        data = graph.evaluate(body, *data)
    return graph.generic("while", state, data, regions)


def repeat(times: int, body: Body, state: Sequence[Value]) -> list[Value]:
    """A counted loop. `body` takes the counter before the state."""
    return while_loop(
        lambda count, *_: [compare("LT", count, count.splat(times))],
        lambda count, *rest: [count + 1, *body(count, *rest)],
        [state[0].graph.constant(0, "i32"), *state],
    )[1:]


def branch(selector: Value, *branches: Body) -> list[Value]:
    """An `if` on an i1, and a `case` on an i32."""
    graph, index = selector.graph, selector.wide.item()
    op, index = ("if", 1 - index) if selector.element == "i1" else ("case", index)
    results = graph.evaluate(branches[index if 0 <= index < len(branches) else -1])
    return graph.generic(op, [selector], results, [graph.region(body) for body in branches])
