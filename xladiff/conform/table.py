"""Which cells there are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from xladiff.base.errors import BadInput, clip, did_you_mean
from xladiff.base.values.types import ELEMENTS, Element
from xladiff.conform.probe import testcase_of
from xladiff.conform.probes import probes_for
from xladiff.conform.samples import is_narrow
from xladiff.model.program import Source
from xladiff.ops.traits import TRAITS, Traits
from xladiff.runtime.session import Session

_KINDS = ("bool", "int", "uint", "float", "complex")


def _pack_of(element: Element) -> int:
    """Types that tend to fail together are compiled together. Hardly any compiler has those of six bits."""
    return is_narrow(element) + (element.bits == 6)


COLUMNS = tuple(sorted(ELEMENTS, key=lambda each: (_pack_of(each), _KINDS.index(each.kind), each.bits)))


@dataclass(frozen=True)
class Row:
    traits: Traits
    elements: tuple[Element, ...]

    def packs(self) -> list["Row"]:
        return [Row(self.traits, tuple(elements)) for _, elements in groupby(self.elements, _pack_of)]


def ops_named(words: Sequence[str]) -> list[Traits]:
    """`add` is `stablehlo.add`, and `tan` both `stablehlo.tan` and `chlo.tan`. No words name every op."""
    spellings = {traits: (traits.name, traits.name.partition(".")[2]) for traits in TRAITS.values()}
    known = {spelling for each in spellings.values() for spelling in each}
    for word in words:
        if word.lower() not in known:
            raise BadInput(f"the table has no op named {clip(word)!r}", did_you_mean(word, known))
    wanted = {word.lower() for word in words} or known
    chosen = [traits for traits, each in spellings.items() if not wanted.isdisjoint(each)]
    return sorted(chosen, key=lambda traits: (not traits.name.startswith("stablehlo."), traits.name))


def rows_of(ops: Sequence[Traits], elements: Collection[Element]) -> list[Row]:
    columns = [element for element in COLUMNS if not elements or element in elements]
    rows = [Row(traits, tuple(filter(traits.accepts, columns))) for traits in ops]
    return [row for row in rows if row.elements]


def is_known(session: Session, row: Row) -> bool:
    """Whether this jaxlib has the op. StableHLO gains some with each release, and drops others."""
    text = testcase_of(probes_for(row.traits, row.elements[0])[:1]).text
    try:
        session.load(Source.of_text(text))
    except BadInput as error:
        return "unregistered operation" not in error.message
    return True
