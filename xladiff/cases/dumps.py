"""A folder that XLA dumped into, as cases: one for each snapshot, which is one call of a module."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from xladiff.base import BadInput, decode_text, is_hlo_proto, is_of_optimized_module, read_bytes, start_of
from xladiff.model import Case, CompileOptions, Source, is_storable

_SNAPSHOT_FLAGS = 'XLA_FLAGS="--xla_dump_to=DIR --xla_dump_hlo_snapshots"'
_UNOPTIMIZED_FLAG = "--xla_dump_hlo_unoptimized_snapshots"

_MODULE = r"((?:[0-9]+\.)?module_.+?)"
_NUMBERED = r"((?:[0-9]+\.)?module_[0-9]+\..+?)"
_SNAPSHOT = re.compile(
    _MODULE + r"\.(?:snapshot\.-?[0-9]+|execution_[0-9]+\.hlo_(?:unoptimized_)?snapshot)\.(?:pb|txt)"
)
_OTHER_FILE = re.compile(
    _NUMBERED + r"\.(?:before_optimizations\.|(?:sm_[\w.]+|\w*)after_optimizations\.|debug_options$).*"
)
_MODULE_FOLDER = re.compile(_NUMBERED)
# The files that hold a module, the most faithful first. HLO text leaves out large constants.
_MODULE_FILES = ("/module.mlir", ".before_optimizations.hlo.pb", ".before_optimizations.txt")
_SETTING = re.compile(r'^(xla_\w+): "?(.*?)"?\r?$', re.MULTILINE)
_OVERRIDE = re.compile(r'env_option_overrides \{\s*key: "(\w+)"\s*value \{\s*\w+_field: "?(.*?)"?\s*\}')
# What jax sets for every compile, as xladiff does.
_JAX_DEFAULTS = {("xla_cpu_enable_fast_min_max", "false"), ("xla_detailed_logging", "false")}
_MAX_OPTIONS_BYTES = 16 << 20


def is_snapshot(path: Path) -> bool:
    """Tells by XLA's name for the file, or for a renamed `.pb` file by its content."""
    return bool(_SNAPSHOT.fullmatch(path.name)) or (
        path.suffix.lower() == ".pb" and _starts_like_snapshot(path)
    )


def _starts_like_snapshot(path: Path) -> bool:
    try:
        return is_hlo_proto(start_of(path))
    except BadInput:
        return False


def module_named_by(path: Path) -> str:
    """Returns the module that a file of a dump belongs to, as in `module_0003.jit_f`, or an empty string."""
    if named := _SNAPSHOT.fullmatch(path.name) or _OTHER_FILE.fullmatch(path.name):
        return named[1]
    is_folder = _MODULE_FOLDER.fullmatch(path.name) and (path / "compile_options.textproto").exists()
    return path.name if is_folder else ""


def snapshots_among(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Returns each module of a dump with its snapshots, of which it may have none."""
    modules: dict[str, list[Path]] = {}
    for path in paths:
        if module := module_named_by(path):
            snapshots = modules.setdefault(module, [])
            if _SNAPSHOT.fullmatch(path.name):
                snapshots.append(path)
    return modules


def lacks_arguments(folder: Path) -> BadInput:
    return BadInput(
        f"{folder} is a dump of XLA with modules, but with no snapshot of their arguments",
        f"dump again with {_SNAPSHOT_FLAGS}, or if that gives none with {_UNOPTIMIZED_FLAG}; "
        "for a program on several devices, use xladiff capture",
    )


def read_snapshot_case(path: Path) -> Case:
    if path.suffix == ".txt":
        raise BadInput(f"{path} is a snapshot in text form", "dump again without --xla_dump_hlo_as_text")
    start = start_of(path)
    if not is_hlo_proto(start):
        raise BadInput(f"{path} is a snapshot of XLA that is empty or corrupt")
    has_result, module = is_of_optimized_module(start), module_named_by(path)
    file = next(_modules_beside(path, module), None) if has_result else path
    if file is None:
        raise BadInput(
            f"{path} holds only the optimized module, and the one that XLA was given is not beside it",
            f"keep the whole dump together; --xla_dump_hlo_as_proto or {_UNOPTIMIZED_FLAG} adds that module",
        )
    return Case(
        str(path),
        Source(str(file), file.absolute(), compile_options=_compile_options(path.parent, module)),
        inputs=(f"@{path.name}",),
        expected=(f"@{path.name}",) if has_result else (),
        folder=path.parent,
        path=path,
        is_snapshot=True,
    )


def _modules_beside(snapshot: Path, module: str) -> Iterator[Path]:
    files = (snapshot.parent / f"{module}{ending}" for ending in _MODULE_FILES if module)
    return (file for file in files if file.exists())


def _compile_options(folder: Path, module: str) -> CompileOptions:
    """Returns the options that the dump records, without any that would make the compiler touch files."""
    values: dict[str, list[str]] = defaultdict(list)
    for ending, pattern in ((".debug_options", _SETTING), ("/compile_options.textproto", _OVERRIDE)):
        if module and not values and (file := folder / f"{module}{ending}").exists():
            for name, value in pattern.findall(decode_text(read_bytes(file, _MAX_OPTIONS_BYTES))):
                values[name].append(value)
    options = {(name, ",".join(listed)) for name, listed in values.items()} - _JAX_DEFAULTS
    return tuple(sorted(option for option in options if is_storable(*option)))
