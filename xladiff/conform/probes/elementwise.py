"""Probes of the ops that work element by element, which try every combination of edge values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from xladiff.base import ELEMENTS, Array, Element
from xladiff.conform.probe import Probe, testcase_of
from xladiff.conform.probes.factory import F32, I32, ProbeFactory
from xladiff.conform.probes.sampler import Draw, drawn_probe
from xladiff.conform.values import LONG, ValueSource, combinations, edge_operands, is_narrow
from xladiff.ir import Op
from xladiff.ops import BOOL, OpDef, SpecFreedom
from xladiff.oracle import evaluate

_SEEDS = range(60)


@dataclass(frozen=True)
class _Form:
    """One way to write an elementwise op, whatever its type and size."""

    attributes: tuple[tuple[str, str], ...]
    scalars: tuple[int, ...]  # the operands that are scalars beside tensors
    predicates: tuple[int, ...]  # the operands that are booleans for every type of the op

    @staticmethod
    def of(op: Op) -> "_Form":
        return _Form(
            tuple(op.attributes.items()),
            tuple(at for at, value in enumerate(op.operands) if not value.type.shape),
            tuple(at for at, value in enumerate(op.operands) if value.type.element is BOOL),
        )

    @property
    def words(self) -> list[str]:
        """Such as `LT`, `mantissa_bits 7` or `operand 0 a scalar`."""
        words = []
        for name, text in self.attributes:
            enum = re.fullmatch(r"#.* (\w+)>", text)
            words.append(enum[1] if enum else f"{name} {text.partition(' ')[0]}")
        return words + [f"operand {at} a scalar" for at in self.scalars]


@cache
def _forms(definition: OpDef, kind: str) -> list[_Form]:
    """A few forms from the op's sampler that together cover all its features, the plainest first."""
    # The forms depend only on the kind of element. With booleans, every operand would look like a predicate.
    stand_ins = [element for element in ELEMENTS if element.kind == kind and element.bits >= 32]
    factory = ProbeFactory(definition, next(filter(definition.accepts, (*stand_ins, I32, F32))))
    drawn: list[_Form] = []
    for seed in _SEEDS:
        if probe := drawn_probe(factory, Draw(seed, (3,), unusual=0.3)):
            drawn.append(_Form.of(probe.op))
            if not probe.op.attributes and len(probe.operands) < 3:
                break  # such an op has no other form
    forms: list[_Form] = []
    for form in sorted(drawn, key=lambda form: len(" ".join(form.words))):
        if not forms or set(form.words).difference(*(known.words for known in forms)):
            forms.append(form)
    return forms


def elementwise_probes(factory: ProbeFactory) -> Iterator[Probe]:
    definition, element = factory.definition, factory.element
    plainest, *others = _forms(definition.elementwise_op or definition, element.kind)
    if definition.elementwise_op is not None and definition.operands == 2:
        yield from _broadcasting_probes(factory, plainest)
    else:
        yield from _probes_of_each_shape(factory, plainest)
        probes = [_edge_probe(factory, form) for form in others]
        yield from probes
        if others and others[-1].attributes:  # a constant folder is apt to overlook the rarest attribute
            yield probes[-1].with_constants()
    if definition.ulps and element.is_integer:
        # Of the edge values, nearly all integer powers overflow.
        low, high = element.limits
        bases = [base for base in (-7, -3, -2, -1, 0, 2, 3, 7, 11, 1) if low <= base <= high]
        columns = [factory.cast(bases), factory.cast(range(element.bits))]
        yield _probe(factory, plainest, "small numbers", combinations(columns))


def _sources(factory: ProbeFactory, form: _Form) -> list[ValueSource]:
    count = factory.definition.operands or 1
    return [factory.of(BOOL) if at in form.predicates else factory for at in range(count)]


def _edge_probe(factory: ProbeFactory, form: _Form) -> Probe:
    sources = _sources(factory, form)
    operands = edge_operands(sources)
    for at in form.scalars:
        operands[at] = sources[at].ordinary()
    return _probe(factory, form, "edge values", operands)


def _probes_of_each_shape(factory: ProbeFactory, form: _Form) -> Iterator[Probe]:
    yield _edge_probe(factory, form)
    sources = _sources(factory, form)
    yield _probe(factory, form, "no elements", [source.ordinary(0, 3) for source in sources])
    if is_narrow(factory.element):
        return  # each further probe is a kernel, and these types share theirs with the wider ones
    yield _probe(factory, form, "scalars", [source.ordinary() for source in sources])
    if len(sources) == 2:
        # A compiler rewrites such an op into others: a division becomes a product, and a power several.
        operands = [factory.mixed(3, 5, 7), factory.cast(np.full((3, 5, 7), 3))]
        yield replace(_probe(factory, form, "a constant on the right", operands), constants=frozenset([1]))


def _broadcasting_probes(factory: ProbeFactory, form: _Form) -> Iterator[Probe]:
    in_chlo = tuple((name, text.replace("#stablehlo<", "#chlo<")) for name, text in form.attributes)
    form = replace(form, attributes=in_chlo)
    yield _probe(factory, form, "both operands", [factory.mixed(3, 1, 7), factory.mixed(5, 1)])
    yield _probe(factory, form, "no elements", [factory.mixed(0, 3), factory.mixed(3)])
    operands = [factory.ordinary(3, LONG), factory.ordinary(LONG)]
    probe = _probe(factory, form, "broadcast_dimensions", operands, broadcast_dimensions=[1])
    yield probe.with_constants() if is_narrow(factory.element) else probe


def _probe(
    factory: ProbeFactory, form: _Form, label: str, operands: Sequence[Array], **attributes: list[int]
) -> Probe:
    probe = factory.probe(", ".join([*form.words, label]), operands, {**dict(form.attributes), **attributes})
    return _without_undefined_elements(probe, factory.element) if len(operands) > 1 else probe


def _without_undefined_elements(probe: Probe, element: Element) -> Probe:
    """Replace the operands for which even a right compiler may trap, or has no order to go by."""
    if not (element.is_integer or element.kind == "complex"):
        return probe
    testcase = testcase_of([probe])
    is_open = evaluate(testcase.graph, testcase.inputs).taken(0, SpecFreedom.OPEN)
    if not is_open.any():
        return probe
    if element.is_integer:  # as for a division by zero, which a divisor of 1 mends
        *others, last = probe.operands
        positions = np.broadcast_to(np.arange(last.size).reshape(last.shape), is_open.shape)
        last = last.copy()
        last.flat[positions[is_open]] = 1
        return probe.with_operands([*others, last])
    if is_open.all():  # the order of complex numbers, on which compilers agree only without NaN and -0
        return probe.with_operands([np.asarray(np.where(np.isnan(x), 1, x) + 0) for x in probe.operands])
    return probe
