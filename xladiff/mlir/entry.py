"""Making one function the module's `main`, with tensors in and tensors out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from xladiff.base import BadInput, clip, did_you_mean
from xladiff.mlir import bindings
from xladiff.mlir.devices import DEVICE_COUNTS
from xladiff.mlir.jaxlib import ir

if TYPE_CHECKING:
    from xladiff.mlir.parser import ExportedCall

Call = Callable[[Sequence[Any]], list[Any]]
_TOKEN = "!stablehlo.token"


def scopes(module: Any) -> list[Any]:
    """The module and those inside it, outermost first."""
    found = [module.operation]
    for scope in found:
        found += [op for op in bindings.children(scope) if op.name == "builtin.module"]
    return found


def choose_function(module: Any, name: str, label: str) -> Any:
    """Return a module whose `main` is the function `name`, without anything that it does not use."""
    scope = _scope_of(module, name, label)
    if scope != module.operation:
        module = _as_own_module(scope)
    for op in bindings.children(module):
        if op.name == "builtin.module":
            op.erase()
    chosen = bindings.functions(module)[name]
    if not bindings.children(chosen):
        raise BadInput(f"@{name} in {label} is only declared: it has no body")
    _name_main(module, chosen)
    for function in bindings.functions(module).values():
        _set_visibility(function, "public" if function == chosen else "private")
    bindings.run_passes(module, "symbol-dce")
    return module


def _scope_of(module: Any, name: str, label: str) -> Any:
    candidates = [scope for scope in scopes(module) if name in bindings.functions(scope)]
    if len(candidates) > 1 and candidates[0] != module.operation:
        raise BadInput(f"{label} has a function @{name} in each of {len(candidates)} nested modules")
    if candidates:
        return candidates[0]
    names = [known for scope in scopes(module) for known in bindings.functions(scope)]
    if not names:
        raise BadInput(f"{label} has no functions")
    listed = clip(", ".join(names), 1000)
    raise BadInput(f"{label} has no function @{clip(name)}; it has: {listed}", did_you_mean(name, names))


def name_entry_main(module: Any) -> None:
    """Name the entry `main`. XLA's importer names it otherwise if a helper is already called main."""
    _name_main(module, bindings.public_function(module))


def _name_main(module: Any, function: Any) -> None:
    if bindings.string(function, "sym_name") != "main":
        _make_room_for_main(module)
        rename(module, function, "main")


def _as_own_module(scope: Any) -> Any:
    module = ir.Module.create()
    around = scope
    while around is not None:
        for name in around.attributes:
            if name not in module.operation.attributes and (around == scope or name in DEVICE_COUNTS):
                module.operation.attributes[name] = around.attributes[name]
        around = around.parent
    for op in bindings.children(scope):
        op.clone(ir.InsertionPoint(module.body))
    return module


def rename(module: Any, symbol: Any, name: str) -> None:
    """Rename a symbol of the module, and all its uses."""
    ir.SymbolTable.replace_all_symbol_uses(bindings.string(symbol, "sym_name"), name, module.operation)
    ir.SymbolTable.set_symbol_name(symbol, name)


def _make_room_for_main(module: Any) -> str:
    """Rename whatever is called main, and return the name that it now has."""
    symbols = {bindings.string(op, "sym_name"): op for op in bindings.children(module)}
    spare = "inner"
    while spare in symbols:
        spare += "_"
    if "main" in symbols:
        rename(module, symbols["main"], spare)
    return spare


def _set_visibility(function: Any, visibility: str) -> None:
    function.attributes["sym_visibility"] = ir.StringAttr.get(visibility)


def call(name: str, results: Sequence[Any], operands: Sequence[Any]) -> list[Any]:
    return bindings.build("func.call", results, operands, callee=ir.FlatSymbolRefAttr.get(name))


def add_main(module: Any, inputs: Sequence[Any], body: Call) -> None:
    """Add a `main` that takes these types. `body` gets its arguments, builds ops and returns results."""
    attributes = {"sym_name": ir.StringAttr.get("main")}
    function = ir.Operation.create(
        "func.func", [], [], attributes, regions=1, ip=ir.InsertionPoint(module.body)
    )
    block = function.regions[0].blocks.append(*inputs)
    with ir.InsertionPoint(block):
        results = body(list(block.arguments))
        bindings.build("func.return", [], results)
    bindings.set_signature(function, inputs, [result.type for result in results])


def wrap_main(module: Any, inputs: Sequence[Any], body: Callable[[Sequence[Any], Call], list[Any]]) -> None:
    """Add a new `main`. `body` gets its arguments, and a way to call the old one."""
    old = bindings.main_of(module)
    _, results = bindings.signature(old)
    name = _make_room_for_main(module)
    _set_visibility(old, "private")
    call_old = partial(call, name, results)
    add_main(module, inputs, lambda arguments: body(arguments, call_old))


def flatten_main(module: Any) -> None:
    """Replace tuples in the signature by their leaves, and leave tokens out of it."""
    inputs, results = bindings.signature(bindings.main_of(module))
    if not any(isinstance(type, ir.TupleType) or str(type) == _TOKEN for type in inputs + results):
        return

    def body(arguments: Sequence[Any], inner: Call) -> list[Any]:
        remaining = iter(arguments)
        values = inner([_assemble(type, remaining) for type in inputs])
        return [leaf for value in values for leaf in _take_apart(value)]

    wrap_main(module, [leaf for type in inputs for leaf in leaves(type)], body)


def count_leaves(module: Any) -> tuple[list[int | None], list[int | None]]:
    """How many tensors `flatten_main` makes of each argument and result, or None for one that it keeps."""

    def count(type: Any) -> int | None:
        return None if leaves(type) == [type] else len(leaves(type))

    inputs, results = bindings.signature(bindings.main_of(module))
    return list(map(count, inputs)), list(map(count, results))


def members(type: Any) -> list[Any]:
    return [type.get_type(index) for index in range(type.num_types)]


def leaves(type: Any) -> list[Any]:
    """The tensor types within a type, which may be a tuple or a token."""
    if isinstance(type, ir.TupleType):
        return [leaf for member in members(type) for leaf in leaves(member)]
    return [] if str(type) == _TOKEN else [type]


def _assemble(type: Any, remaining: Iterator[Any]) -> Any:
    if isinstance(type, ir.TupleType):
        parts = [_assemble(member, remaining) for member in members(type)]
        return bindings.build("stablehlo.tuple", [type], parts)[0]
    return bindings.build("stablehlo.create_token", [type])[0] if str(type) == _TOKEN else next(remaining)


def _take_apart(value: Any) -> Iterator[Any]:
    if isinstance(value.type, ir.TupleType):
        for index, member in enumerate(members(value.type)):
            (part,) = bindings.build(
                "stablehlo.get_tuple_element", [member], [value], index=bindings.i32(index)
            )
            yield from _take_apart(part)
    elif str(value.type) != _TOKEN:
        yield value


def take_python_arguments(module: Any, exported: "ExportedCall", platform: str) -> None:
    """Make a flat `main` take all arguments of the exported function, even unused, but no platform index."""
    inputs, _ = bindings.signature(bindings.main_of(module))
    index_type = bindings.tensor_type(inputs.pop(0)) if len(exported.platforms) > 1 else None
    if index_type is None and len(exported.kept) == len(exported.arguments):
        return
    kept = dict(zip(exported.kept, inputs, strict=True))
    types = [
        kept[position] if position in kept else bindings.mlir_type(type)
        for position, type in enumerate(exported.arguments)
    ]

    def body(arguments: Sequence[Any], inner: Call) -> list[Any]:
        operands = [arguments[position] for position in exported.kept]
        if index_type is None:
            return inner(operands)
        known = [exported.platforms.index(name) for name in (platform, "cpu") if name in exported.platforms]
        value = bindings.dense_attribute(np.array(known[0] if known else 0, index_type.element.dtype))
        (index,) = bindings.build("stablehlo.constant", [bindings.mlir_type(index_type)], value=value)
        return inner([index, *operands])

    wrap_main(module, types, body)
