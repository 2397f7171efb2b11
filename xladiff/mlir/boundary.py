"""The buffer attributes on the arguments and results of `main`: donation, layouts and shardings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from xladiff.ir import ALIAS, DONOR, GSPMD_KEY, KEY, LAYOUT
from xladiff.mlir import bindings, entry
from xladiff.mlir.jaxlib import ir
from xladiff.model import Program

SHARDINGS = (KEY, GSPMD_KEY)

MlirAttributes = dict[str, Any]


@dataclass(frozen=True)
class BufferAttributes:
    """The attributes of a function's arguments and results, kept aside while `main` is rewritten."""

    arguments: Sequence[MlirAttributes]
    results: Sequence[MlirAttributes]

    @staticmethod
    def of(function: Any) -> "BufferAttributes":
        inputs, results = bindings.signature(function)
        return BufferAttributes(
            _read(function, "arg_attrs", len(inputs)), _read(function, "res_attrs", len(results))
        )

    @staticmethod
    def joined(parts: Sequence["BufferAttributes"]) -> "BufferAttributes":
        """The attributes of a function that takes the arguments of several, and returns all their results."""
        arguments, results = list[MlirAttributes](), list[MlirAttributes]()
        for part in parts:
            positions = {index: len(results) + index for index in range(len(part.results))}
            arguments += [_renumbered(given, positions) for given in part.arguments]
            results += part.results
        return BufferAttributes(arguments, results)

    def put_on(self, function: Any) -> None:
        """Replace the attributes of the function's arguments and results by these."""
        for name, listed in (("arg_attrs", self.arguments), ("res_attrs", self.results)):
            if any(listed):
                function.attributes[name] = ir.ArrayAttr.get([ir.DictAttr.get(given) for given in listed])
            elif name in function.attributes:
                del function.attributes[name]

    def only(self, names: Iterable[str]) -> "BufferAttributes":
        def kept(listed: Sequence[MlirAttributes]) -> list[MlirAttributes]:
            return [{name: given[name] for name in names if name in given} for given in listed]

        return BufferAttributes(kept(self.arguments), kept(self.results))

    def flattened(self, arguments: Sequence[int | None], results: Sequence[int | None]) -> "BufferAttributes":
        """The attributes once tuples are flattened, given what `entry.count_leaves` returns."""
        starts = list(accumulate((1 if count is None else count for count in results), initial=0))
        positions = {index: starts[index] for index, count in enumerate(results) if count is None}
        renumbered = [_renumbered(given, positions) for given in self.arguments]
        return BufferAttributes(_spread(renumbered, arguments), _spread(self.results, results))

    def with_arguments_at(self, positions: Sequence[int], count: int) -> "BufferAttributes":
        """The attributes for a `main` of `count` arguments. The last old arguments move to `positions`."""
        placed = dict(zip(reversed(positions), reversed(self.arguments), strict=False))
        return replace(self, arguments=[placed.get(position, {}) for position in range(count)])

    @property
    def donates(self) -> bool:
        return any(ALIAS in given or DONOR in given for given in self.arguments)

    @property
    def has_layouts(self) -> bool:
        modes = [given[LAYOUT] for given in (*self.arguments, *self.results) if LAYOUT in given]
        return any(str(mode) != '"default"' for mode in modes)


def _read(function: Any, name: str, count: int) -> list[MlirAttributes]:
    if name not in function.attributes:
        return [{} for _ in range(count)]
    listed = function.attributes[name]
    return [{given[at].name: given[at].attr for at in range(len(given))} for given in listed]


def _renumbered(attributes: MlirAttributes, positions: dict[int, int]) -> MlirAttributes:
    """An argument's attributes, aliased to its result's new position, or donated if it has none."""
    alias = attributes.get(ALIAS)
    if not isinstance(alias, ir.IntegerAttr):
        return attributes
    others = {name: value for name, value in attributes.items() if name != ALIAS}
    if alias.value not in positions:
        return others | {DONOR: ir.BoolAttr.get(True)}
    return others | {ALIAS: ir.IntegerAttr.get(alias.type, positions[alias.value])}


def _spread(listed: Sequence[MlirAttributes], counts: Sequence[int | None]) -> list[MlirAttributes]:
    leaves: list[MlirAttributes] = []
    for attributes, count in zip(listed, counts, strict=True):
        leaves += [attributes] if count is None else _of_leaves(attributes, count)
    return leaves


def _of_leaves(attributes: MlirAttributes, count: int) -> list[MlirAttributes]:
    """GSPMD writes the sharding of a tuple as those of its leaves, in braces."""
    text = str(getattr(attributes.get(GSPMD_KEY), "value", ""))
    parts = [f"{{{part}}}" for part in text[2:-2].split("}, {")] if text.startswith("{{") else [text] * count
    if not text or len(parts) != count:
        return [{}] * count
    return [{GSPMD_KEY: ir.StringAttr.get(part)} for part in parts]


def move_shardings_inside(module: Any, boundary: BufferAttributes) -> BufferAttributes:
    """Wrap `main` in a function without shardings, since jaxlib aborts on a sharded `main` with replicas.

    Returns the attributes for the new `main`.
    """
    main, sharded = bindings.main_of(module), boundary.only(SHARDINGS)
    if any(sharded.arguments) or any(sharded.results):
        sharded.put_on(main)
        entry.wrap_main(module, bindings.signature(main)[0], lambda arguments, inner: inner(arguments))
    return boundary.only((ALIAS, DONOR, LAYOUT))


def without_donation_and_layouts(program: Program) -> Program:
    """The program for a compiler that gets row-major arrays and may not overwrite them."""
    if not (program.donates or program.has_layouts):
        return program
    with bindings.parsed(program.code) as module:
        main = bindings.main_of(module)
        BufferAttributes.of(main).only(SHARDINGS).put_on(main)
        return replace(program, code=bindings.bytecode(module), donates=False, has_layouts=False)
