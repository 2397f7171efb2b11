"""What is unusual about an op. A case is the simpler for having less of it, even where it is no smaller."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from xladiff.base.values.types import Element, element_named
from xladiff.ir.attributes import integer, integers
from xladiff.ir.dimensions import IndexDimensions
from xladiff.ir.graph import ALIAS, DONOR, Graph, Op


@dataclass(frozen=True)
class AttributeFeature:
    word: str
    attributes: tuple[str, ...]
    plain: int
    is_present: Callable[[int], bool]


_EDGES = ("padding", "edge_padding_low", "edge_padding_high")
ATTRIBUTE_FEATURES = (
    AttributeFeature("strided", ("strides", "window_strides"), 1, lambda stride: stride > 1),
    AttributeFeature("cropped", _EDGES, 0, lambda edge: edge < 0),
    AttributeFeature("padded", _EDGES, 0, lambda edge: edge > 0),
    AttributeFeature("interior", ("interior_padding",), 0, lambda gap: gap > 0),
    AttributeFeature("base-dilated", ("base_dilations", "lhs_dilation"), 1, lambda dilation: dilation > 1),
    AttributeFeature(
        "window-dilated", ("window_dilations", "rhs_dilation"), 1, lambda dilation: dilation > 1
    ),
    AttributeFeature("reversed", ("window_reversal",), 0, bool),
)
LAYOUT = "mhlo.layout_mode"
# The attributes of a signature that say where data lies, and a word for each.
PLACEMENTS = {ALIAS: "donated", DONOR: "donated", LAYOUT: "layout"}
_PLAIN = {"int": "i32", "uint": "i32", "float": "f32", "bool": "i1", "complex": "complex<f32>"}


def features_of(op: Op) -> Iterator[str]:
    """A word for each unusual number in its attributes."""
    if not op.attributes:
        return
    for feature in ATTRIBUTE_FEATURES:
        numbers = (number for name in feature.attributes for number in integers(op, name))
        yield from (feature.word for number in numbers if feature.is_present(number))
    yield from (f"{name}-groups" for name in ("feature", "batch") if integer(op, f"{name}_group_count") > 1)
    if op.kind in ("gather", "scatter"):
        found = IndexDimensions.of(op)
        yield from ["batched"] * len(found.operand_batching) + ["no-index"] * (not found.indexed)


def plain_element(element: Element) -> Element:
    return element_named(_PLAIN[element.kind])


def unusual_elements(graph: Graph) -> list[Element]:
    values = (*graph.main.arguments, *(value for op in graph.walk() for value in op.results))
    return [each for each in dict.fromkeys(v.type.element for v in values) if each is not plain_element(each)]


def placements_of(graph: Graph) -> list[str]:
    given = graph.signature.argument_attributes + graph.signature.result_attributes
    return [PLACEMENTS[name] for each in given for name in each if name in PLACEMENTS]


def count_features(graph: Graph) -> int:
    of_ops = sum(1 for op in graph.walk() for _ in features_of(op))
    return len(unusual_elements(graph)) + len(placements_of(graph)) + of_ops
