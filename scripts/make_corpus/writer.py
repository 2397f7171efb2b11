"""Lays cases out as files."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomlkit

from .elements import Array, element_of, is_integer, raw_bytes, spec_of, widen
from .graph import Case
from .xfails import XFAILS, NotStrict

# Every file takes a disk block, so small integer inputs go into case.toml.
_MAX_INLINE_ELEMENTS = 65


def write_group(root: Path, group: str, cases: Sequence[Case]) -> None:
    """Replace one folder of `corpora/` and its match in `golden/`."""
    for tree in ("corpora", "golden"):
        if (root / tree / group).exists():
            shutil.rmtree(root / tree / group)
    for case in cases:
        for path, content in _files(group, case):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)


def _files(group: str, case: Case) -> Iterator[tuple[str, bytes]]:
    folder, golden = f"corpora/{group}/{case.name}", f"golden/{group}/{case.name}"
    inputs, expected = [], []
    for index, data in enumerate(case.inputs):
        if _fits_inline(data):
            inputs.append(f"{spec_of(data)}={' '.join(map(str, widen(data).flat))}")
        else:
            inputs.append(f"{spec_of(data)}=@in{index}.bin")
            yield f"{folder}/in{index}.bin", raw_bytes(data)
    for index, data in enumerate(case.outputs):
        expected.append(f"{spec_of(data)}=@../../../{golden}/want{index}.bin")
        yield f"{golden}/want{index}.bin", raw_bytes(data)
    yield f"{folder}/model.mlir", case.module.encode()
    yield f"{folder}/case.toml", _manifest(case, inputs, expected).encode()


def _fits_inline(data: Array) -> bool:
    return is_integer(element_of(data)) and 0 < data.size <= _MAX_INLINE_ELEMENTS


def _manifest(case: Case, inputs: Sequence[str], expected: Sequence[str]) -> str:
    keys = {
        "description": case.description,
        "source": case.source,
        "tags": case.tags,
        "inputs": inputs,
        "expected": expected,
    }
    table: dict[str, object] = {key: value for key, value in keys.items() if value or key == "inputs"}
    if case.allow:
        table["tolerance"] = {"allow": case.allow}
    if case.name in XFAILS:
        table["xfail"] = {backend: _xfail(reason) for backend, reason in XFAILS[case.name].items()}
    return tomlkit.dumps(table)


def _xfail(reason: str) -> object:
    if not isinstance(reason, NotStrict):
        return reason
    entry = tomlkit.inline_table()
    entry.update(reason=str(reason), strict=False)
    return entry
