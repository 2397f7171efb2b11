"""What a Python caller can hand over as a program, turned into a case."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xladiff.corpus.case_file import read_case
from xladiff.corpus.self_checking import file_of
from xladiff.errors import BadInput, clip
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
    if goldens == ():
        raise BadInput("expected holds no arrays to compare with")
    if isinstance(program, str) and _MODULE_TEXT.search(program) and not os.path.exists(program):
        program = program.encode()
    if isinstance(program, str | os.PathLike):
        return _from_path(Path(program), function, _values(inputs, "input"), goldens)
    if isinstance(program, bytes | bytearray):
        source, arguments = Source("<module>", bytes(program), function or "main"), _values(inputs, "input")
    else:
        platform = next((each.name for each in backends if each.name in XLA_PLATFORMS), "cpu")
        if function not in (None, "main"):
            raise BadInput(f"function={function!r} is for a module, and the program is no module")
        staged = _staged(program, inputs, platform if len(backends) == 1 else "cpu")
        source, arguments = _from_jax(staged, getattr(program, "__name__", "function"), inputs)
        goldens = goldens and _values(_in_order_of(staged.out_tree, expected), "expected output")
    return Case(source.label, source, arguments, goldens or ())


def _from_path(
    path: Path, function: str | None, inputs: tuple[str | Array, ...], goldens: tuple[str | Array, ...] | None
) -> Case:
    if not (os.path.isdir(path) or path.suffix.lower() == ".toml"):
        whole = function is None and not inputs and goldens is None
        if whole and file_of(path).is_file():
            return read_case(path)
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


def _staged(program: Any, inputs: Sequence[Any], platform: str) -> Any:
    """An `Exported` or a `Lowered`."""
    import jax

    if isinstance(program, jax.export.Exported | jax.stages.Lowered):
        return program
    if not callable(program) or isinstance(program, jax.stages.Compiled):
        kinds = "a path, module text, a Lowered, an Exported or a function"
        raise BadInput(f"the program is of type {type(program).__name__}, but must be {kinds}")
    if any(isinstance(leaf, str | os.PathLike) for leaf in _leaves(inputs)) and not hasattr(program, "trace"):
        raise BadInput("a function is traced with arrays, not with spellings or paths")
    return _lower(program, jax.tree.map(_in_native_order, inputs), platform)


def _in_native_order(leaf: Any) -> Any:
    return as_given(leaf, "an input").array if isinstance(leaf, np.ndarray) else leaf


def _in_order_of(outputs: Any, expected: Any) -> list[Any]:
    """Its leaves. Those that have names go where the function returns those names."""
    import jax

    def by_path(tree: Any) -> dict[str, Any]:
        return {
            jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in leaves_with_paths(tree)
        }

    leaves_with_paths = jax.tree_util.tree_leaves_with_path
    if not any(
        isinstance(key, jax.tree_util.DictKey) for path, _ in leaves_with_paths(expected) for key in path
    ):
        return _leaves(expected)
    returned, given = by_path(outputs.unflatten(range(outputs.num_leaves))), by_path(expected)
    if returned.keys() != given.keys():
        found, wanted = (clip(str(list(paths)), 300) for paths in (given, returned))
        raise BadInput(f"expected has the keys {found}, but the function returns {wanted}")
    return [given[path] for path in returned]


def _from_jax(program: Any, name: str, inputs: Sequence[Any]) -> tuple[Source, tuple[str | Array, ...]]:
    import jax

    from xladiff.program import jaxlib

    if isinstance(program, jax.export.Exported):
        source = Source(f"<{program.fun_name}>", bytes(program.serialize()))
        return source, _values(_typed(_leaves(inputs), program.in_avals), "input")
    code, constants, kept = jaxlib.unpack_lowered(program)
    leaves, signature = _leaves(inputs), jax.tree.leaves(program.in_avals)
    if leaves and len(leaves) != len(signature):
        raise BadInput(f"the function takes {len(signature)} arrays, but got {len(leaves)}")
    source = Source(f"<{name}>", code)
    abstract = [isinstance(leaf, jax.ShapeDtypeStruct) for leaf in leaves]
    if any(abstract) and not all(abstract):
        raise BadInput("some inputs are arrays and some only shapes", "give all as arrays, or none")
    if signature and all(abstract):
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
