"""What a Python caller can hand over as a program, turned into a case."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xladiff.corpus.case_file import read_case
from xladiff.errors import BadInput
from xladiff.model.backend import XLA_PLATFORMS, BackendSpec
from xladiff.model.case import Case
from xladiff.model.program import Source
from xladiff.values.given import as_given
from xladiff.values.types import Array

_MODULE_TEXT = re.compile(r"\n|func\.func|^\s*(HloModule |module\s*[@{]|module attributes)")


def case_of(
    program: Any, inputs: Sequence[Any], expected: Any, function: str | None, backends: Sequence[BackendSpec]
) -> Case:
    if isinstance(program, Case):
        return program
    goldens = None if expected is None else _values([expected], "expected output")
    if isinstance(program, str) and _MODULE_TEXT.search(program) and not os.path.exists(program):
        program = program.encode()
    if isinstance(program, str | os.PathLike):
        return _from_path(Path(program), function, _values(inputs, "input"), goldens)
    if isinstance(program, bytes | bytearray):
        source, arguments = Source("<module>", bytes(program), function or "main"), _values(inputs, "input")
    else:
        platform = next((each.name for each in backends if each.name in XLA_PLATFORMS), "cpu")
        source, arguments = _from_jax(program, inputs, platform if len(backends) == 1 else "cpu")
    return Case(source.label, source, arguments, goldens or ())


def _from_path(
    path: Path, function: str | None, inputs: tuple[str | Array, ...], goldens: tuple[str | Array, ...] | None
) -> Case:
    if not (os.path.isdir(path) or path.suffix.lower() == ".toml"):
        whole = function is None and not inputs and goldens is None
        source = Source.of_file(path, function or "main")
        return Case(str(path), source, inputs, goldens or (), path=path if whole else None)
    if function is not None or inputs or goldens is not None:
        raise BadInput(f"{path} is a case, which brings its own function, inputs and expected outputs")
    return read_case(path)


def _values(values: Sequence[Any], role: str) -> tuple[str | Array, ...]:
    return tuple(
        leaf
        if isinstance(leaf, str)
        else f"@{os.fspath(leaf)}"
        if isinstance(leaf, os.PathLike)
        else _array(leaf, role)
        for leaf in _leaves(values)
    )


def _leaves(values: Any) -> list[Any]:
    """In the order in which jax flattens them. Only a caller with jax can have its other containers."""
    if "jax" in sys.modules:
        return list(sys.modules["jax"].tree.leaves(values))
    if isinstance(values, dict):
        values = [values[key] for key in sorted(values)]
    if isinstance(values, list | tuple):
        return [leaf for value in values for leaf in _leaves(value)]
    return [] if values is None else [values]


def _array(value: Any, role: str) -> Array:
    jax = sys.modules.get("jax")
    if jax and isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    return as_given(value, f"an {role}").array


def _from_jax(program: Any, inputs: Sequence[Any], platform: str) -> tuple[Source, tuple[str | Array, ...]]:
    import jax

    from xladiff.program import jaxlib

    if isinstance(program, jax.export.Exported):
        source = Source(f"<{program.fun_name}>", bytes(program.serialize()))
        return source, _values(_typed(_leaves(inputs), program.in_avals), "input")
    name = getattr(program, "__name__", "function")
    if not isinstance(program, jax.stages.Lowered):
        if not callable(program):
            kinds = "a path, module text, a Lowered, an Exported or a function"
            raise BadInput(f"the program is of type {type(program).__name__}, but must be {kinds}")
        program = _lower(program, inputs, platform)
    code, constants, kept = jaxlib.unpack_lowered(program)
    leaves, signature = _leaves(inputs), jax.tree.leaves(program.in_avals)
    if leaves and len(leaves) != len(signature):
        raise BadInput(f"the function takes {len(signature)} arrays, but got {len(leaves)}")
    source = Source(f"<{name}>", code)
    if (not leaves and signature) or any(isinstance(leaf, jax.ShapeDtypeStruct) for leaf in leaves):
        return source, ()
    leaves = _typed(leaves, signature)
    return source, _values([*constants, *(leaves[index] for index in kept)], "input")


def _lower(function: Any, inputs: Sequence[Any], platform: str) -> Any:
    import jax

    # jax would narrow 64-bit arrays. The switch lasts for this block, in this thread.
    dtypes = [str(getattr(leaf, "dtype", "")) for leaf in _leaves(inputs)]
    wide = any(name in ("int64", "uint64", "float64", "complex128") for name in dtypes)
    with jax.enable_x64(wide or jax.config.jax_enable_x64):
        jitted = function if hasattr(function, "trace") else jax.jit(function)
        return jitted.trace(*inputs).lower(lowering_platforms=(platform,))


def _typed(leaves: Sequence[Any], signature: Sequence[Any]) -> list[Any]:
    """A Python number has no type of its own, so it takes the one that jax gave it."""
    return [
        np.asarray(leaf, signature[index].dtype)
        if type(leaf) in (bool, int, float, complex) and index < len(signature)
        else leaf
        for index, leaf in enumerate(leaves)
    ]
