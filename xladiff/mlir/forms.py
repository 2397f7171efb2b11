"""A `Program` in the forms that other compilers, other jaxlibs and people can read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from xladiff.base import Unsupported, clip
from xladiff.ir import HIGHEST, Graph, to_text
from xladiff.mlir import bindings, jaxlib
from xladiff.mlir.graphs import to_graph
from xladiff.mlir.jaxlib import ir, stablehlo
from xladiff.model import Program
from xladiff.ops import definitions

_VERSIONED_OP = re.compile(r"vhlo\.(\w+)_v[0-9]+['\"]")
_CHLO_PASSES = "chlo-legalize-to-stablehlo,shape-legalize-to-stablehlo"


def as_text(program: Program) -> str:
    with bindings.parsed(program.code) as module:
        return str(module)


def as_graph(program: Program) -> Graph:
    with bindings.parsed(_without_mhlo(program)) as module:
        return to_graph(module)


@contextmanager
def as_plain_module(program: Program) -> Iterator[Any]:
    """The module with only StableHLO's own ops on tensors: no CHLO, MHLO, composites, tuples or tokens."""
    has_tuples = program.elements & {"tuple", "token"}
    code = to_text(as_graph(program)).encode() if has_tuples else _without_mhlo(program)
    with bindings.parsed(code) as module:
        passes = ["stablehlo-legalize-composite-to-call", "stablehlo-legalize-deprecated-ops"]
        if _uses_dialect(program, "chlo"):
            passes.append(_CHLO_PASSES)
        try:
            bindings.run_passes(module, f"func.func({','.join(passes)})")
        except ir.MLIRError as error:
            raise Unsupported(
                f"the program has no plain StableHLO form: {bindings.first_diagnostic(error)[1]}"
            ) from None
        yield module


def _uses_dialect(program: Program, dialect: str) -> bool:
    return any(name.startswith(f"{dialect}.") for name in program.ops)


def _without_mhlo(program: Program) -> bytes:
    if not _uses_dialect(program, "mhlo"):
        return program.code
    try:
        return jaxlib.mhlo_to_stablehlo(program.code)
    except (RuntimeError, ValueError) as error:
        raise Unsupported(f"the program has ops that only XLA knows: {clip(str(error), 200)}") from None


def at_highest_precision(program: Program) -> bytes:
    """The program's bytecode as `jax.default_matmul_precision("highest")` would have lowered it."""
    contractions = {found.name for found in definitions().values() if found.is_contraction}
    with bindings.parsed(program.code) as module:
        highest = ir.Attribute.parse(HIGHEST)
        for op in bindings.walk(module):
            if op.name in contractions and "algorithm" not in op.attributes:
                op.attributes["precision_config"] = highest
        return bindings.bytecode(module)


def as_artifact(program: Program, newest: str) -> Program:
    """The program as a portable artifact, for a jaxlib that reads StableHLO up to version `newest`."""
    target = stablehlo.get_smaller_version(newest, stablehlo.get_current_version())
    lacking: list[str] = []

    def note(diagnostic: Any) -> bool:
        lacking.extend(_VERSIONED_OP.findall(str(diagnostic.message))[:1])
        return True

    with bindings.parsed(_without_mhlo(program)) as module, module.context.attach_diagnostic_handler(note):
        try:
            if _uses_dialect(program, "chlo"):
                # CHLO is not versioned, so it is lowered to StableHLO first.
                bindings.run_passes(module, f"func.func({_CHLO_PASSES})")
            return replace(program, code=stablehlo.serialize_portable_artifact(module, target, True))
        except (ValueError, ir.MLIRError):
            raise Unsupported(
                f"the other jaxlib has StableHLO {target}, which lacks {_feature(program, lacking)}",
                "each jax lowers in its own way: compare two of them with xladiff capture --against",
            ) from None


def _feature(program: Program, refused: Sequence[str]) -> str:
    if not refused:
        return "a feature of the program"
    name = f"stablehlo.{refused[0]}"
    return (
        f"{name} as the program uses it" if name in program.ops else f"a type or attribute of a {refused[0]}"
    )


def from_artifact(program: Program) -> Program:
    """The program that `as_artifact` made, in this jaxlib's own bytecode."""
    with bindings.context_for(len(program.code)):
        try:
            module = stablehlo.deserialize_portable_artifact(ir.Context.current, program.code)
        except (ValueError, ir.MLIRError):
            raise Unsupported("the other jaxlib cannot read the program as a portable artifact") from None
        return replace(program, code=bindings.bytecode(module))
