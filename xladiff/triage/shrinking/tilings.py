"""Fewer devices and simpler shardings, for a program with GSPMD's annotations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from xladiff.ir import PARTITIONS, Graph
from xladiff.ops import is_per_device
from xladiff.sharding import counts_in, retiled, tilings_in, uses_gspmd, with_tilings


def simpler_tilings(graph: Graph) -> Iterator[Graph]:
    """A program with a manual region keeps its tilings, on which the region's shapes and groups depend."""
    if not uses_gspmd(graph) or any(map(is_per_device, graph.walk())):
        return
    count, texts = graph.partitions, tilings_in(graph)
    for fewer in sorted(each for each in {2, 3, 4, count // 2, count - 1} if 1 < each < count):
        yield from (_on_fewer_devices(graph, fewer, order) for order in (1, -1))
    rank = max((len(counts) for text in texts for counts in counts_in(text)), default=0)
    for number in range(len(texts)):
        yield from (_with_unsplit_dimension(graph, number, dimension) for dimension in range(rank))


def _on_fewer_devices(graph: Graph, partitions: int, order: int) -> Graph:
    """With `order` 1 the first dimensions keep their shards, and with -1 the last."""
    fitted = partial(_fitted, partitions, order)
    edited = with_tilings(graph, lambda _, text: retiled(text, partitions, fitted))
    return replace(edited, attributes={**graph.attributes, PARTITIONS: f"{partitions} : i32"})


def _fitted(devices: int, order: int, counts: Sequence[int]) -> list[int]:
    """Each dimension in turn keeps as many of its shards as the devices that are left allow."""
    fitted = []
    for count in counts[::order]:
        fitted.append(max(each for each in range(1, count + 1) if devices % each == 0))
        devices //= fitted[-1]
    return fitted[::order]


def _with_unsplit_dimension(graph: Graph, chosen: int, dimension: int) -> Graph:
    """The graph in which tiling number `chosen` does not split this dimension."""

    def whole(counts: Sequence[int]) -> list[int]:
        return [1 if at == dimension else count for at, count in enumerate(counts)]

    return with_tilings(
        graph, lambda number, text: retiled(text, graph.partitions, whole) if number == chosen else text
    )
