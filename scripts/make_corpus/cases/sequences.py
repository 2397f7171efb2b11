"""Classic array algorithms."""

from collections.abc import Iterator

from ..graph import Case, Graph, Value
from ..ops.control import repeat
from ..ops.elementwise import compare, convert, select
from ..ops.indexing import ELEMENTS, dynamic_slice, gather, scatter
from ..ops.layout import broadcast, iota, reshape
from ..ops.reductions import Window, reduce, reduce_window


def _bitonic_sort() -> Case:
    g = Graph("bitonic-sort")
    x, at = g.drawn("32xi32"), iota(g, "32xi32", 0)
    zero = at.splat(0)
    for stage in range(1, 6):
        for distance in (1 << level for level in reversed(range(stage))):
            partner = gather(x, reshape(at ^ distance, (32, 1)), ELEMENTS, (1,))
            keeps_larger = compare("NE", at & distance, zero) ^ compare("NE", at & 1 << stage, zero)
            x = select(keeps_larger, x.apply("maximum", partner), x.apply("minimum", partner))
    return g.finish("A bitonic sorting network on 32 integers.", x)


def _running_count(flags: Value) -> Value:
    (size,) = flags.shape
    return reduce_window("add", flags, Window((size,), padding=((size - 1, 0),)))


def _partition_by_bit(bit: Value, keys: Value) -> list[Value]:
    ones = (convert(keys, "i32") >> broadcast(bit, keys.shape, ())) & 1
    zeros = ones ^ 1
    after_zeros = broadcast(reduce("add", zeros, (0,)), keys.shape, ()) + _running_count(ones)
    places = select(convert(ones, "i1"), after_zeros, _running_count(zeros)) - 1
    return [scatter(keys, reshape(places, (*keys.shape, 1)), keys, ELEMENTS, "set")]


def _radix_sort() -> Case:
    g = Graph("radix-sort")
    outputs = repeat(16, _partition_by_bit, [g.drawn("37xui16")])
    return g.finish("A radix sort from prefix sums and scatters, a bit at a time.", *outputs)


def _relax_through(node: Value, distances: Value) -> list[Value]:
    size, zero = distances.shape[0], node.splat(0)
    into = broadcast(dynamic_slice(distances, [zero, node], (size, 1)), distances.shape, (0, 1))
    out_of = broadcast(dynamic_slice(distances, [node, zero], (1, size)), distances.shape, (0, 1))
    return [distances.apply("minimum", into + out_of)]


def _shortest_paths() -> Case:
    g = Graph("shortest-paths")
    outputs = repeat(7, _relax_through, [g.given(g.numbers((7, 7), 1, 99), "i32")])
    return g.finish("Floyd-Warshall on a complete graph of seven nodes.", *outputs)


def cases() -> Iterator[Case]:
    yield from (_bitonic_sort(), _radix_sort(), _shortest_paths())
