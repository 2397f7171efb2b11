"""A jax function, `Lowered` or `Exported`, with its arguments, as a case."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import source_info_util

from xladiff.base import BadInput, as_given, clip
from xladiff.cases.functions.pytrees import (
    array_of,
    goldens_of,
    in_order_of,
    is_function,
    leaves_of,
    values_of,
)
from xladiff.cases.functions.static_arguments import (
    has_numbers,
    unmarked,
    with_static_numbers,
    with_static_objects,
)
from xladiff.cases.pytorch.recognition import holds_tensors, is_tensor
from xladiff.hook.programs.lowering import Lowering, static_arguments
from xladiff.model import Case, Source, as_compile_options

Arguments = tuple[Sequence[Any], Mapping[str, Any]]  # by position, and by keyword

_NARROWER = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}
_NARROWED = (
    "its 64-bit inputs were narrowed to 32 bits, as your jax does with 64-bit types off; x64=True keeps them"
)
_STATIC_NUMBERS = "its Python numbers were taken as static arguments, since it cannot be traced otherwise"

# So that the source line of an op is the caller's, even for a function such as `jnp.tanh`.
source_info_util.register_exclusion(f"{Path(__file__).parents[2]}{os.sep}")


def traced_case(
    program: Any, call: Arguments, expected: Any, x64: bool | None, platform: str
) -> tuple[Case, tuple[str, ...]]:
    """The program as a case, lowered for that platform, and notes for the report on how it was traced."""
    if holds_tensors(call):
        call = jax.tree.map(lambda leaf: array_of(leaf, "input") if is_tensor(leaf) else leaf, call)
    if isinstance(program, jax.export.Exported | jax.stages.Lowered):
        if x64 is not None or is_function(expected):
            raise BadInput("x64 and a function as expected go with a function that is still to be traced")
        leaves = _by_key(program.in_tree, call)
        return _case(program, "function", leaves, expected), _narrowing_notes(program, leaves)
    if not callable(program) or isinstance(program, jax.stages.Compiled):
        kinds = "a path, module text, a Lowered, an Exported, a function or a PyTorch module"
        raise BadInput(f"the program is of type {type(program).__name__}, but must be {kinds}")
    trace = functools.partial(_traced, program, expected=expected, x64=x64, platform=platform)
    if _is_jitted(program):
        return trace(call)
    call = with_static_objects((call[0], dict(call[1])))
    try:
        return trace(call)
    except (TypeError, ValueError, IndexError):  # jax has many errors for a tracer in place of a value
        if not has_numbers(call):
            raise
    case, notes = trace(with_static_numbers(call))
    return case, (*notes, _STATIC_NUMBERS)


def _traced(
    program: Any, call: Arguments, *, expected: Any, x64: bool | None, platform: str
) -> tuple[Case, tuple[str, ...]]:
    jitted = program if _is_jitted(program) else _jitted_anew(program)
    call = _mapped(_traceable, jitted, call)
    leaves = _dynamic_leaves(jitted, call)
    own = bool(jax.config.jax_enable_x64)
    with jax.enable_x64(own if x64 is None else x64):  # for this block, in this thread
        lowered = jitted.trace(*call[0], **call[1]).lower(lowering_platforms=(platform,))
        if expected is program or is_function(expected):  # a callable model is a pytree of arrays too
            expected = _without_jit(expected, unmarked(_mapped(jax.numpy.asarray, jitted, call)))
    case = _case(lowered, getattr(program, "__name__", type(program).__name__), leaves, expected)
    if x64 not in (None, own):
        return case, (f"it was traced with 64-bit types {'on' if x64 else 'off'}, unlike in your jax",)
    return case, _narrowing_notes(lowered, leaves) if x64 is None else ()


def _is_jitted(function: Any) -> bool:
    """Whether `jax.jit` made it. The jit of a library such as Flax has the same methods, but differs."""
    is_of_jax = type(function).__module__.partition(".")[0] in ("jax", "jaxlib", "builtins")
    return is_of_jax and hasattr(function, "trace") and hasattr(function, "lower")


def _jitted_anew(function: Any) -> Any:
    """The function jitted, without the trace of an earlier call, which would hide a changed global."""

    @functools.wraps(function, updated=())
    def anew(*arguments: Any, **keywords: Any) -> Any:
        arguments, keywords = unmarked((arguments, keywords))
        return function(*arguments, **keywords)

    return jax.jit(anew)


def _mapped(change: Callable[[Any], Any], jitted: Any, call: Arguments) -> Arguments:
    """The arguments with each leaf changed, but for those that are static for `jitted`."""
    static = static_arguments(jitted, len(call[0]))
    positional = [each if at in static else jax.tree.map(change, each) for at, each in enumerate(call[0])]
    keywords = {key: each if key in static else jax.tree.map(change, each) for key, each in call[1].items()}
    return positional, keywords


def _dynamic_leaves(jitted: Any, call: Arguments) -> list[Any]:
    static = static_arguments(jitted, len(call[0]))
    positional = [each for at, each in enumerate(call[0]) if at not in static]
    return leaves_of((positional, {key: each for key, each in call[1].items() if key not in static}))


def _traceable(leaf: Any) -> Any:
    if isinstance(leaf, str | os.PathLike):
        raise BadInput(
            f"a function is traced with arrays, not with spellings or paths such as {clip(repr(leaf))}",
            "for a static argument, pass jax.jit(f, static_argnames=...)",
        )
    return as_given(leaf, "an input").array if isinstance(leaf, np.ndarray) else leaf


def _is_narrowed(leaf: Any, wanted: Any) -> bool:
    """While 64-bit types are off, jax takes a 64-bit array as one of the same kind with 32 bits."""
    return _NARROWER.get(str(getattr(leaf, "dtype", ""))) == str(wanted.dtype)


def _signature(staged: Any) -> list[Any]:
    """The type of each argument. A `Lowered` has `in_avals` too, which fails once jax hoists a constant."""
    return list(
        staged.in_avals if isinstance(staged, jax.export.Exported) else jax.tree.leaves(staged.args_info)
    )


def _narrowing_notes(staged: Any, leaves: Sequence[Any]) -> tuple[str, ...]:
    return (_NARROWED,) if any(map(_is_narrowed, leaves, _signature(staged))) else ()


def _without_jit(function: Any, call: Arguments) -> Any:
    with jax.disable_jit():
        outputs = function(*call[0], **call[1])
    if outputs is None:
        raise BadInput("the function given as expected returns nothing to compare with")
    return outputs


def _by_key(structure: Any, call: Arguments) -> list[Any]:
    """The leaves in the order of `structure`. Keywords may trail the inputs, as a dict or in name order."""
    by_position, by_keyword = structure.children()
    inputs, keywords = list(call[0]), dict(call[1])
    count = len(by_position.children())
    if by_keyword.num_leaves and not keywords and len(inputs) > count:
        rest, inputs = inputs[count:], inputs[:count]
        keywords = rest[0] if len(rest) == 1 else rest  # type: ignore[assignment]
    return in_order_of(by_position, inputs, "the inputs") + in_order_of(by_keyword, keywords, "kwargs")


def _case(staged: Any, name: str, leaves: Sequence[Any], expected: Any) -> Case:
    signature = _signature(staged)
    if goldens := goldens_of(expected):
        goldens = goldens_of(in_order_of(staged.out_tree, expected, "expected"))
    if isinstance(staged, jax.export.Exported):
        source = Source(f"<{staged.fun_name}>", bytes(staged.serialize()))
        inputs = values_of(_typed(leaves, signature), "input")
        return Case(source.label, source, inputs, goldens, is_traced=True)
    if leaves and len(leaves) != len(signature):
        raise BadInput(f"the function takes {len(signature)} arrays, but got {len(leaves)}")
    lowering = Lowering(staged._lowering)
    source = Source(f"<{name}>", lowering.bytecode(), compile_options=as_compile_options(lowering.options))
    passed = lowering.passed(range(len(signature)))  # closed-over arrays, and the arguments that jax keeps
    positions = [each for each in passed if type(each) is int]
    constants = [each for each in passed if type(each) is not int]
    case = Case(
        source.label,
        source,
        expected=goldens,
        is_traced=True,
        takes_all_arguments=len(positions) == len(signature),
        closed_over=tuple(array_of(constant, "input") for constant in constants),
    )
    abstract = [isinstance(leaf, jax.ShapeDtypeStruct) for leaf in leaves]
    if any(abstract) and not all(abstract):
        raise BadInput("some inputs are arrays and some only shapes", "give all as arrays, or none")
    if signature and all(abstract):
        return case
    typed = _typed(leaves, signature)
    return replace(case, inputs=values_of([typed[position] for position in positions], "input"))


def _typed(leaves: Sequence[Any], signature: Sequence[Any]) -> list[Any]:
    """The leaves as jax passes them: a Python number gets jax's type, and an array may be narrowed."""

    def typed(leaf: Any, wanted: Any) -> Any:
        if type(leaf) in (bool, int, float, complex):
            return np.asarray(leaf, wanted.dtype)
        return np.asarray(leaf).astype(wanted.dtype) if _is_narrowed(leaf, wanted) else leaf

    return [*map(typed, leaves, signature), *leaves[len(signature) :]]
