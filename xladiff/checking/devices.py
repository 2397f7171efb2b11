"""What this machine has to run programs on."""

from collections.abc import Sequence
from dataclasses import dataclass

from xladiff.base import ALL_ELEMENTS, Element, TensorType, XladiffError, generate_inputs, identical
from xladiff.checking.backend_outputs import survey
from xladiff.ir import Block, Graph, Value, to_text
from xladiff.model import BackendSpec, Identity, Source
from xladiff.runtime import Session

_EDGE_VALUES = 2


@dataclass(frozen=True)
class Device:
    backend: BackendSpec
    identity: Identity | None
    absence: str = ""
    types: tuple[str, ...] = ()


def list_devices(session: Session, named: Sequence[BackendSpec]) -> list[Device]:
    found = survey(session, named)
    several = [
        BackendSpec.parse(f"{backend}:{index}")
        for backend, identity in found
        if not named and isinstance(identity, Identity) and identity.devices > 1
        for index in range(identity.devices)
    ]
    return session.map(
        lambda pair: _device(session, *pair), found + (survey(session, several) if several else [])
    )


def _device(session: Session, backend: BackendSpec, identity: Identity | XladiffError) -> Device:
    if isinstance(identity, XladiffError):
        return Device(backend, None, identity.message)
    return Device(backend, identity, types=tuple(map(str, _passing(session, backend, ALL_ELEMENTS))))


def _passing(session: Session, backend: BackendSpec, elements: Sequence[Element]) -> list[Element]:
    """The types whose edge values come back unchanged. All are tried at once, and halved on a failure."""
    types = tuple(TensorType((64,), element) for element in elements)
    try:
        values, inputs = tuple(map(Value, types)), generate_inputs(types, _EDGE_VALUES)
        program = session.load(Source.of_text(to_text(Graph(Block(values, (), values)))))
        outputs = session.run(program, backend, inputs).outputs
    except XladiffError:
        halves = (elements[: len(elements) // 2], elements[len(elements) // 2 :]) if len(elements) > 1 else ()
        return [element for half in halves for element in _passing(session, backend, half)]
    return [
        element
        for element, *pair in zip(elements, inputs, outputs, strict=False)
        if identical(pair[:1], pair[1:])
    ]
