"""Control flow, calls, tuples, tokens, and collectives on a single device."""

from collections.abc import Iterator

from ..graph import Case, Graph, Value, names, types
from ..ops.control import branch, repeat, while_loop
from ..ops.elementwise import compare, select
from ..ops.reductions import combiner
from ..syntax import i64_array

_ONE_GROUP = {"replica_groups": "dense<0> : tensor<1x1xi64>"}
_COLLECTIVES: dict[str, dict[str, object]] = {
    "all_gather": {"all_gather_dim": 0, **_ONE_GROUP},
    "all_reduce": {**_ONE_GROUP},
    "all_to_all": {"split_dimension": 0, "concat_dimension": 1, "split_count": 1, **_ONE_GROUP},
    "collective_permute": {"source_target_pairs": "dense<0> : tensor<1x2xi64>"},
    "reduce_scatter": {"scatter_dimension": 0, **_ONE_GROUP},
}


def _if(taken: int) -> Case:
    g = Graph("if", bool(taken))
    flag, x, y = g.given(taken, "i1"), g.drawn("9xi32", 999), g.drawn("9xi32", 999)
    outputs = branch(flag, lambda: [x * y], lambda: [x - y])
    return g.finish(f"An if on {str(bool(taken)).lower()}, whose branches capture the arguments.", *outputs)


def _case(kind: str, index: int) -> Case:
    g = Graph("case", kind)
    at, x = g.given(index, "i32"), g.drawn("7xi16", 999)
    outputs = branch(at, lambda: [x + 1], lambda: [x * 3], lambda: [x.apply("negate")])
    return g.finish(f"A case of three branches at index {index}; the last one is the default.", *outputs)


def _collatz_step(n: Value, steps: Value) -> list[Value]:
    return [select(compare("EQ", n & 1, n.splat(0)), n >> 1, n * 3 + 1), steps + 1]


def _loops() -> Iterator[Case]:
    g = Graph("while-collatz")
    state = [g.given(27, "i64"), g.constant(0, "i32")]
    _, steps = while_loop(lambda n, _: [compare("NE", n, n.splat(1))], _collatz_step, state)
    yield g.finish("A loop whose trip count depends on its data.", steps)
    g = Graph("while-no-trips")
    outputs = repeat(0, lambda _, x: [x + x], [g.drawn("5xi32", 999)])
    yield g.finish("A loop whose body never runs.", *outputs)
    g = Graph("while-swapped-state")
    _, out = repeat(11, lambda _, a, b: [b, a + b], [g.drawn("17xi32", 999), g.drawn("17xi32", 999)])
    yield g.finish("Fibonacci steps, which hand one state buffer to the other.", out)
    g = Graph("while-nested")
    outputs = repeat(3, lambda _, x: repeat(5, lambda _, y: [y + x], [x]), [g.drawn("3x3xi64", 10**9)])
    yield g.finish("An inner loop captures the state of the outer one.", *outputs)


def _difference_of_squares(a: Value, b: Value) -> list[Value]:
    return [(a + b) * (a - b)]


def _calls() -> Iterator[Case]:
    spellings = {
        "call": "func.call @squares({})",
        "composite": 'stablehlo.composite "corpus.squares" {} {{decomposition = @squares}}',
    }
    for name, spelling in spellings.items():
        g = Graph(name)
        a, b = g.drawn("11xi32", 9999), g.drawn("11xi32", 9999)
        g.function("squares", _difference_of_squares, a.data, b.data)
        results = g.evaluate(_difference_of_squares, a.data, b.data)
        outputs = g.define(f"{spelling.format(names([a, b]))} : {g.signature([a, b], results)}", *results)
        yield g.finish(f"A {name} that stands for a private function.", *outputs)


def _map() -> Case:
    g = Graph("map")
    a, b = g.drawn("3x5xi32", 9999), g.drawn("3x5xi32", 9999)
    region = g.region(_difference_of_squares, a.data[0, 0], b.data[0, 0])
    results = g.evaluate(_difference_of_squares, a.data, b.data)
    outputs = g.generic("map", [a, b], results, [region], dimensions=i64_array([0, 1]))
    return g.finish("Maps a scalar function over two matrices.", *outputs)


def _plumbing() -> Iterator[Case]:
    g = Graph("tuple")
    pair = [g.drawn("3xi8"), g.drawn("5xi32")]
    kind = f"tuple<{types(pair)}>"
    packed = g.statement(f"stablehlo.tuple {names(pair)} : {kind}")
    outputs = g.define(f"stablehlo.get_tuple_element {packed}[1] : ({kind}) -> {pair[1].type}", pair[1].data)
    yield g.finish("Packs a tuple and takes its second element.", *outputs)
    g = Graph("optimization_barrier")
    pair = [g.drawn("7xi32", 999), g.drawn("7xi32", 999)]
    a, b = g.generic("optimization_barrier", pair, [x.data for x in pair])
    yield g.finish("Two values cross an optimization barrier and keep their order.", a - b)
    g = Graph("after_all")
    token = g.statement("stablehlo.create_token : !stablehlo.token")
    g.statement(f"stablehlo.after_all {token}, {token} : !stablehlo.token")
    yield g.finish("Tokens are made and joined beside a computation.", g.drawn("5xi32", 999) * 3)


def _collective(op: str) -> Case:
    g = Graph(op, "one-device")
    x = g.drawn("3x5xi32")
    regions = [combiner("add", x)] if "reduce" in op else []
    outputs = g.generic(op, [x], [x.data], regions, **_COLLECTIVES[op])
    return g.finish(f"On one device, {op} returns its operand.", *outputs, tags=["collective"])


def _process_id(op: str) -> Case:
    g = Graph(op, "one-device")
    (zero,) = g.generic(op, [], [g.store(0, "ui32")])
    return g.finish(f"On one device, {op} is zero.", g.drawn("ui32") + zero, tags=["collective"])


def cases() -> Iterator[Case]:
    yield from (_if(1), _if(0), _case("in-range", 1), _case("out-of-range", -2), _map())
    yield from _loops()
    yield from _calls()
    yield from _plumbing()
    yield from map(_collective, _COLLECTIVES)
    yield from map(_process_id, ["replica_id", "partition_id"])
