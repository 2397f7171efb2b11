"""The rows (ops) and columns (element types) of the conformance table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from xladiff.base import ELEMENTS, BadInput, Element, clip, did_you_mean
from xladiff.conform.probe import testcase_of
from xladiff.conform.probes import probes_for
from xladiff.conform.values import is_narrow
from xladiff.model import Source
from xladiff.ops import OpDef, definitions
from xladiff.runtime import Session

_KINDS = ("bool", "int", "uint", "float", "complex")


def _pack_of(element: Element) -> int:
    """Types that tend to fail together are compiled together. Hardly any compiler has those of six bits."""
    return is_narrow(element) + (element.bits == 6)


COLUMNS = tuple(sorted(ELEMENTS, key=lambda each: (_pack_of(each), _KINDS.index(each.kind), each.bits)))


@dataclass(frozen=True)
class TableRow:
    definition: OpDef
    elements: tuple[Element, ...]

    def packs(self) -> list["TableRow"]:
        """The parts of the row, each of which is one compile."""
        return [TableRow(self.definition, tuple(pack)) for _, pack in groupby(self.elements, _pack_of)]


def ops_named(words: Sequence[str]) -> list[OpDef]:
    """The ops that the words name, or all if there are none. `tan` names `stablehlo.tan` and `chlo.tan`."""
    spellings = {
        definition: (definition.name, definition.name.partition(".")[2])
        for definition in definitions().values()
        if definition.sample or definition.elementwise_op
    }
    known = {spelling for each in spellings.values() for spelling in each}
    for word in words:
        if word.lower() not in known:
            raise BadInput(f"the table has no op named {clip(word)!r}", did_you_mean(word, known))
    wanted = {word.lower() for word in words} or known
    chosen = [definition for definition, each in spellings.items() if not wanted.isdisjoint(each)]
    return sorted(chosen, key=lambda op: (not op.name.startswith("stablehlo."), op.name))


def rows_of(ops: Sequence[OpDef], elements: Collection[Element]) -> list[TableRow]:
    columns = [element for element in COLUMNS if not elements or element in elements]
    rows = [TableRow(definition, tuple(filter(definition.accepts, columns))) for definition in ops]
    return [row for row in rows if row.elements]


def is_in_jaxlib(session: Session, row: TableRow) -> bool:
    """Whether this jaxlib has the op. StableHLO gains some with each release, and drops others."""
    text = testcase_of(probes_for(row.definition, row.elements[0])[:1]).text
    try:
        session.load(Source.of_text(text))
    except BadInput as error:
        return "unregistered operation" not in error.message
    return True
