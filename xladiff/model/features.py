"""What is unusual about an op or a signature. The shrinker prefers a case with fewer such features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from xladiff.base import Element, element_named
from xladiff.ir import ALIAS, DONOR, LAYOUT, Graph, IndexDimensions, Op, integer, integers


@dataclass(frozen=True)
class AttributeFeature:
    """A kind of unusual number in some attributes, and the `plain` number that the shrinker tries instead."""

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
# The attributes of a signature that say where data lies, and a word for each.
PLACEMENTS = {ALIAS: "donated", DONOR: "donated", LAYOUT: "layout"}
_PLAIN = {"int": "i32", "uint": "i32", "float": "f32", "bool": "i1", "complex": "complex<f32>"}


def features_of(op: Op) -> Iterator[str]:
    """A word for each unusual number in the op's attributes."""
    if not op.attributes:
        return
    for feature in ATTRIBUTE_FEATURES:
        numbers = (number for name in feature.attributes for number in integers(op, name))
        yield from (feature.word for number in numbers if feature.is_present(number))
    yield from (f"{name}-groups" for name in ("feature", "batch") if integer(op, f"{name}_group_count") > 1)
    if op.kind in ("gather", "scatter"):
        found = IndexDimensions.of(op)
        yield from ("batched" for _ in found.operand_batching)
        if not found.indexed:
            yield "no-index"


def plain_element(element: Element) -> Element:
    """The most ordinary type of the same kind. For an unsigned type, that is i32."""
    return element_named(_PLAIN[element.kind])


def unusual_elements(graph: Graph) -> list[Element]:
    """The graph's element types other than the plain ones, in the order of their first use."""
    values = (*graph.main.arguments, *(value for op in graph.walk() for value in op.results))
    elements = dict.fromkeys(value.type.element for value in values)
    return [element for element in elements if element is not plain_element(element)]


def placements_of(graph: Graph) -> list[str]:
    """A word for each donation or layout in main's signature."""
    given = graph.signature.argument_attributes + graph.signature.result_attributes
    return [PLACEMENTS[name] for attributes in given for name in attributes if name in PLACEMENTS]


def count_features(graph: Graph) -> int:
    of_ops = sum(1 for op in graph.walk() for _ in features_of(op))
    return len(unusual_elements(graph)) + len(placements_of(graph)) + of_ops
