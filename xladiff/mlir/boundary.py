"""What the arguments and results of `main` say of their buffers: donation, layouts and shardings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from xladiff.mlir import bindings, entry
from xladiff.mlir.jaxlib import ir
from xladiff.model.program import Program

ALIAS, DONOR, LAYOUT = "tf.aliasing_output", "jax.buffer_donor", "mhlo.layout_mode"
SHARDINGS = ("sdy.sharding", "mhlo.sharding")

Attributes = dict[str, Any]


@dataclass(frozen=True)
class BufferAttributes:
    """They are taken off `main` while that is rewritten, and then put on the new one."""

    arguments: Sequence[Attributes]
    results: Sequence[Attributes]

    @staticmethod
    def of(function: Any) -> "BufferAttributes":
        inputs, results = bindings.signature(function)
        return BufferAttributes(
            _read(function, "arg_attrs", len(inputs)), _read(function, "res_attrs", len(results))
        )

    @staticmethod
    def joined(parts: Sequence["BufferAttributes"]) -> "BufferAttributes":
        """For a function that takes the arguments of several, and returns all their results."""
        arguments, results = list[Attributes](), list[Attributes]()
        for part in parts:
            positions = {index: len(results) + index for index in range(len(part.results))}
            arguments += [_renumbered(each, positions) for each in part.arguments]
            results += part.results
        return BufferAttributes(arguments, results)

    def put_on(self, function: Any) -> None:
        for name, listed in (("arg_attrs", self.arguments), ("res_attrs", self.results)):
            if any(listed):
                function.attributes[name] = ir.ArrayAttr.get([ir.DictAttr.get(each) for each in listed])
            elif name in function.attributes:
                del function.attributes[name]

    def only(self, names: Iterable[str]) -> "BufferAttributes":
        def kept(listed: Sequence[Attributes]) -> list[Attributes]:
            return [{name: each[name] for name in names if name in each} for each in listed]

        return BufferAttributes(kept(self.arguments), kept(self.results))

    def flattened(self, arguments: Sequence[int | None], results: Sequence[int | None]) -> "BufferAttributes":
        """Each number is that of the tensors in a tuple or token. None stands for a tensor."""
        starts = list(accumulate((1 if count is None else count for count in results), initial=0))
        positions = {index: starts[index] for index, count in enumerate(results) if count is None}
        renumbered = [_renumbered(each, positions) for each in self.arguments]
        return BufferAttributes(_spread(renumbered, arguments), _spread(self.results, results))

    def with_arguments_at(self, positions: Sequence[int], count: int) -> "BufferAttributes":
        """For a `main` of `count` arguments, in which the last of these are at `positions`."""
        placed = dict(zip(reversed(positions), reversed(self.arguments), strict=False))
        return replace(self, arguments=[placed.get(position, {}) for position in range(count)])

    @property
    def donates(self) -> bool:
        return any(ALIAS in each or DONOR in each for each in self.arguments)

    @property
    def has_layouts(self) -> bool:
        modes = [each[LAYOUT] for each in (*self.arguments, *self.results) if LAYOUT in each]
        return any(str(mode) != '"default"' for mode in modes)


def _read(function: Any, name: str, count: int) -> list[Attributes]:
    if name not in function.attributes:
        return [{} for _ in range(count)]
    listed = function.attributes[name]
    return [{each[at].name: each[at].attr for at in range(len(each))} for each in listed]


def _renumbered(attributes: Attributes, positions: dict[int, int]) -> Attributes:
    alias = attributes.get(ALIAS)
    if not isinstance(alias, ir.IntegerAttr):
        return attributes
    others = {name: value for name, value in attributes.items() if name != ALIAS}
    if alias.value not in positions:
        return others | {DONOR: ir.BoolAttr.get(True)}
    return others | {ALIAS: ir.IntegerAttr.get(alias.type, positions[alias.value])}


def _spread(listed: Sequence[Attributes], counts: Sequence[int | None]) -> list[Attributes]:
    return [
        leaf
        for attributes, count in zip(listed, counts, strict=True)
        for leaf in ([attributes] if count is None else _of_leaves(attributes, count))
    ]


def _of_leaves(attributes: Attributes, count: int) -> list[Attributes]:
    """GSPMD writes the sharding of a tuple as those of its leaves, in braces."""
    text = str(getattr(attributes.get("mhlo.sharding"), "value", ""))
    parts = [f"{{{part}}}" for part in text[2:-2].split("}, {")] if text.startswith("{{") else [text] * count
    if not text or len(parts) != count:
        return [{}] * count
    return [{"mhlo.sharding": ir.StringAttr.get(part)} for part in parts]


def move_shardings_inside(module: Any, boundary: BufferAttributes) -> BufferAttributes:
    """With replicas, jaxlib aborts on a sharded argument or result. So a new `main` takes them whole."""
    main, sharded = bindings.functions(module)["main"], boundary.only(SHARDINGS)
    if any(sharded.arguments) or any(sharded.results):
        sharded.put_on(main)
        entry.wrap_main(module, bindings.signature(main)[0], lambda arguments, inner: inner(arguments))
    return boundary.only((ALIAS, DONOR, LAYOUT))


def without_donation_and_layouts(program: Program) -> Program:
    """For a compiler that is given row-major arrays which it may not keep."""
    if not (program.donates or program.has_layouts):
        return program
    with bindings.parsed(program.code) as module:
        main = bindings.functions(module)["main"]
        BufferAttributes.of(main).only(SHARDINGS).put_on(main)
        return replace(program, code=bindings.bytecode(module), donates=False, has_layouts=False)
