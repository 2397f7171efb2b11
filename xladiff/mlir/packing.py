"""Several programs as one, whose `main` takes all their inputs and returns all their outputs."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from xladiff.mlir import bindings, entry
from xladiff.mlir.boundary import BufferAttributes
from xladiff.mlir.jaxlib import ir
from xladiff.mlir.loading import to_program
from xladiff.model import Program


def pack(programs: Sequence[Program]) -> Program:
    with bindings.context_for(sum(len(program.code) for program in programs)):
        packed = ir.Module.create()
        modules = [ir.Module.parse(program.code) for program in programs]
        boundary = BufferAttributes.joined(
            [BufferAttributes.of(bindings.main_of(module)) for module in modules]
        )
        members = [_add(packed, module, index) for index, module in enumerate(modules)]

        def body(arguments: Sequence[Any]) -> list[Any]:
            remaining = iter(arguments)
            calls = [entry.call(name, out, list(islice(remaining, len(ins)))) for name, ins, out in members]
            return [result for results in calls for result in results]

        entry.add_main(packed, [type for _, inputs, _ in members for type in inputs], body)
        boundary.put_on(bindings.main_of(packed))
        return to_program(packed, "<packed>")


def _add(packed: Any, module: Any, index: int) -> tuple[str, list[Any], list[Any]]:
    """Copy the module's functions into `packed` under new names. Returns its main's name and signature."""
    functions = bindings.functions(module)
    BufferAttributes([], []).put_on(functions["main"])
    # The padding makes each new name longer than any old one, so that no renaming collides.
    padding = "_" * max(map(len, functions))
    for number, function in enumerate(functions.values()):
        entry.rename(module, function, f"case{index}_{number}{padding}")
        function.attributes["sym_visibility"] = ir.StringAttr.get("private")
    for function in functions.values():
        function.clone(ir.InsertionPoint(packed.body))
    return bindings.string(functions["main"], "sym_name"), *bindings.signature(functions["main"])
