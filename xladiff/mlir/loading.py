"""From a user's module to a `Program`."""

import contextlib
import hashlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xladiff.base import BadInput, TensorType, Unsupported, clip, find_element
from xladiff.hook.programs.signature import inputs_of, outputs_of
from xladiff.ir import ALIAS, DONOR, LAYOUT
from xladiff.mlir import bindings, devices, entry, jaxlib
from xladiff.mlir.boundary import SHARDINGS, BufferAttributes, move_shardings_inside
from xladiff.mlir.cleanup import clean
from xladiff.mlir.hlo.shardy import import_shardy
from xladiff.mlir.jaxlib import ir
from xladiff.mlir.locations import mark_lines
from xladiff.mlir.parser import ExportedCall, ParsedModule, parse
from xladiff.mlir.self_checks.check_dialect import as_custom_calls
from xladiff.mlir.self_checks.own_checks import (
    drop_checks,
    lift_own_checks,
    refuse_interpreter_ops,
    refuse_unlisted_tests,
)
from xladiff.mlir.self_checks.parallel_tests import lift_parallel_test
from xladiff.model import (
    HLO,
    HLO_PROTO,
    TEXT,
    FunctionSummary,
    ModuleSummary,
    OwnChecks,
    Program,
    Source,
    form_of,
    read_source,
)

_STRUCTURE = ("func.func", "func.return", "stablehlo.return", "builtin.module")
_TYPE_WORDS = re.compile(r"complex<\w+>|tuple|token|quant|\?|(?:bf|tf|f|ui|i)[0-9]\w*")


def load(source: Source, platform: str, with_lines: bool = False) -> Program:
    """Parse the source and make its function a `Program`. `platform` matters only for jax.export files."""
    with bindings.context_for(_size_of(source)):
        parsed = _parse(source, with_lines)
        if source.checks_itself:
            refuse_unlisted_tests(parsed.module, source)
        module = entry.choose_function(parsed.module, source.function, source.label)
        names = _names_of_main(module)
        parallel = lift_parallel_test(module, source.label) if source.checks_itself else None
        if source.checks_itself:
            refuse_interpreter_ops(module, source.label)
        exported = parsed.exported if source.function == "main" else None
        source = replace(source, checks_itself=False) if parallel else source
        own_checks = _rewrite(module, source, exported, platform) or parallel
        program = to_program(module, source.label, own_checks).named(*names)
    program = program.with_compile_options(source.compile_options)
    if exported is not None:
        program = replace(program, dimensions=exported.dimensions, platforms=exported.platforms)
    if "?" in program.elements and not program.is_dynamic:
        try:
            return specialize(program, program.inputs)
        except BadInput:
            pass  # sizes that depend on the data, within a bound, are left to the compiler
    return program


def _names_of_main(module: Any) -> tuple[list[str], list[str]]:
    """The pytree paths that jax leaves on main's arguments and results."""
    main = bindings.main_of(module)
    return [slot.name for slot in inputs_of(main)], [slot.name for slot in outputs_of(main)]


def _rewrite(module: Any, source: Source, exported: ExportedCall | None, platform: str) -> OwnChecks | None:
    """Give `main` the signature that the user sees, and carry its donation, layouts and shardings over."""
    partitions, replicas = devices.infer_device_counts(module, source.label)
    keeps_shardings = partitions * replicas > 1
    main = bindings.main_of(module)
    shardings = SHARDINGS if keeps_shardings else ()
    boundary = BufferAttributes.of(main).only((ALIAS, DONOR, LAYOUT, *shardings))
    BufferAttributes([], []).put_on(main)
    clean(module, source.label, keeps_shardings)
    own_checks = lift_own_checks(module, source.label) if source.checks_itself else None
    if source.checks_itself and source.lines and own_checks is None:
        raise Unsupported(f"@{source.function} of {source.label} has no check, so nothing can be compared")
    drop_checks(module, source.label)
    if own_checks is not None:
        boundary = BufferAttributes.of(bindings.main_of(module))
    boundary = boundary.flattened(*entry.count_leaves(module))
    entry.flatten_main(module)
    if exported is not None:
        entry.take_python_arguments(module, exported, platform)
        boundary = boundary.with_arguments_at(exported.kept, len(exported.arguments))
    if partitions > 1 and replicas > 1:
        boundary = move_shardings_inside(module, boundary)
    boundary.put_on(bindings.main_of(module))
    return own_checks.on_each_of(replicas) if own_checks and replicas > 1 else own_checks


def _size_of(source: Source) -> int:
    try:
        return source.content.stat().st_size if isinstance(source.content, Path) else len(source.content)
    except (OSError, ValueError):
        return 0


def _parse(source: Source, with_lines: bool = False) -> ParsedModule:
    data = read_source(source)
    if form_of(data) == TEXT:
        data = as_custom_calls(data, source.label)
    parsed = parse(data, source.label)
    if parsed.form in (HLO, HLO_PROTO):
        entry.name_entry_main(parsed.module)
    if with_lines:
        mark_lines(parsed, data)
    import_shardy(parsed.module, source.label)
    return parsed


def specialize(program: Program, inputs: Sequence[TensorType]) -> Program:
    """The program with its dynamic dimensions fixed by the types of its inputs."""
    if program.replicas > 1:
        types = ",".join(replace(type, shape=type.shape[1:]).mlir for type in inputs)
    else:
        types = ",".join(type.mlir for type in inputs)
    with bindings.parsed(program.code) as module:
        try:
            if program.is_dynamic:
                bindings.run_passes(module, f"stablehlo-refine-arguments{{types='{types}'}}")
            refined = ir.Module.parse(
                jaxlib.refine_shapes(bindings.bytecode(module), "sdy.mesh" in program.ops)
            )
        except (ValueError, RuntimeError, ir.MLIRError) as error:
            shapes = clip(", ".join(map(str, inputs)), 300)
            reason = clip(" ".join(str(error).partition("see current operation")[0].split()), 500)
            raise BadInput(f"{program.label} does not take inputs of {shapes}: {reason}") from None
        static = to_program(refined, program.label, program.own_checks)
    static = static.with_compile_options(program.compile_options)
    return replace(static, platforms=program.platforms).named(program.input_names, program.output_names)


def to_program(module: Any, label: str, own_checks: OwnChecks | None = None) -> Program:
    """Describe a module whose `main` already takes and returns only tensors."""
    main = bindings.main_of(module)
    inputs, outputs = bindings.signature(main)
    partitions, replicas = devices.device_counts(module)
    try:
        signature = _whole_types(inputs, replicas), _whole_types(outputs, replicas)
    except BadInput as error:
        raise BadInput(f"{label}: in the function's signature, {error.message}") from None
    ops = bindings.walk(module)
    types = {*inputs, *(result.type for op in ops for result in op.results)}
    words = {word for type in types for word in _TYPE_WORDS.findall(str(type))}
    elements = frozenset(word for word in words if find_element(word) or not word[-1].isdigit())
    targets = frozenset(
        bindings.string(op, "call_target_name") for op in ops if op.name.endswith(".custom_call")
    )
    code = bindings.bytecode(module)
    digest = hashlib.sha256(code).hexdigest()
    boundary = BufferAttributes.of(main)
    return Program(
        code,
        digest,
        label,
        *signature,
        _count_ops(ops),
        elements,
        targets,
        own_checks,
        partitions=partitions,
        replicas=replicas,
        uses_gspmd=partitions > 1 and devices.uses_gspmd(module),
        donates=boundary.donates,
        has_layouts=boundary.has_layouts,
    )


def _whole_types(types: Sequence[Any], replicas: int) -> tuple[TensorType, ...]:
    leading = (replicas,) if replicas > 1 else ()
    return tuple(TensorType(leading + type.shape, type.element) for type in map(bindings.tensor_type, types))


def _count_ops(ops: list[Any]) -> dict[str, int]:
    counts = Counter(op.name for op in ops)
    return {name: count for name, count in counts.most_common() if name not in _STRUCTURE}


def summarize(source: Source) -> ModuleSummary:
    """The form of the source, and the signature and ops of each of its functions."""
    with bindings.context_for(_size_of(source)):
        parsed = _parse(source)
        found = [item for scope in entry.scopes(parsed.module) for item in bindings.functions(scope).items()]
        if not found:
            raise BadInput(f"{source.label} has no functions")
        partitions, replicas = 1, 1
        with contextlib.suppress(BadInput):
            counts = (devices.infer_device_counts(s, source.label) for s in entry.scopes(parsed.module))
            partitions, replicas = max(counts, key=math.prod)
        functions = tuple(_summarize(name, function, parsed, replicas) for name, function in found)
        return ModuleSummary(parsed.form, functions, partitions, replicas)


def _summarize(name: str, function: Any, parsed: ParsedModule, replicas: int) -> FunctionSummary:
    """Summarize a function with the signature that the user sees: tuples' leaves, or Python's arguments."""
    leading = f"{replicas}x" if replicas > 1 else ""

    def spelled(types: Sequence[Any]) -> list[str]:
        leaves = (leaf for type in types for leaf in entry.leaves(type))
        return [re.sub("^tensor<(.*)>$", rf"{leading}\1", str(leaf)) for leaf in leaves]

    inputs, outputs = map(spelled, bindings.signature(function))
    if parsed.exported is not None and name == "main":
        kept = dict(zip(reversed(parsed.exported.kept), reversed(inputs), strict=False))
        inputs = [kept.get(index, str(type)) for index, type in enumerate(parsed.exported.arguments)]
    public = bindings.string(function, "sym_visibility", "public") == "public"
    return FunctionSummary(name, public, tuple(inputs), tuple(outputs), _count_ops(bindings.walk(function)))
