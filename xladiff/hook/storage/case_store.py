"""The cases of a capture's folder, which several threads and processes fill at once."""

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..calls import ARRAYS_FOLDER, HELPERS_FOLDER, Call
from ..checksums.device_module import type_of
from ..plan import SCRATCH_FOLDER, Plan
from ..programs.mlir_ops import CannotKeep

_MOST_BYTES_IN_A_CASE = 1 << 18  # a larger module is stored once, with the arrays
_SHARE_OF_HELPERS = 1 / 8  # of the disk limit


class StoredArray(NamedTuple):
    type: str
    sha256: str  # as a case's provenance has it
    buffer: Any

    @staticmethod
    def of(array: Any) -> "StoredArray":
        buffer = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        digest = hashlib.sha256(f"{type_of(array)}\n".encode())
        digest.update(buffer.data)
        return StoredArray(type_of(array), digest.hexdigest(), buffer)

    @property
    def file(self) -> str:
        return f"{ARRAYS_FOLDER}/{self.sha256[:24]}.bin"


class CaseStore:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._folder = plan, Path(plan.folder)
        self._variants: dict[str, int] = {}
        self._helper_bytes = 0

    def has_room_for_helper(self, size: int) -> bool:
        """Helpers get only a share of the disk limit, so that initializers leave room for training steps."""
        return self._helper_bytes + size <= self._plan.disk_limit * _SHARE_OF_HELPERS

    def write_case(
        self,
        call: Call,
        code: bytes,
        table: Mapping[str, Any],
        inputs: Sequence[StoredArray],
        outputs: Sequence[StoredArray],
    ) -> str:
        """Returns the case's folder, which appears only when it and all its arrays are whole."""
        shared = {value.file: value.buffer for value in (*inputs, *outputs)}
        digest, own = hashlib.sha256(code).hexdigest(), {}
        root = "../../" if call.program.is_helper else "../"
        if len(code) > _MOST_BYTES_IN_A_CASE:
            module = f"{ARRAYS_FOLDER}/{digest[:24]}.module"
            shared[module], module = code, root + module
        else:
            module = "model.mlir"
            own[module] = code
        hashes = {
            "module_sha256": digest,
            "inputs_sha256": [value.sha256 for value in inputs],
            "outputs_sha256": [value.sha256 for value in outputs],
        }
        files = {
            "module": module,
            "inputs": _value_specs(inputs, root),
            "expected": _value_specs(outputs, root),
        }
        own["case.toml"] = _toml({"format": 1, **files, **table, "provenance": table["provenance"] | hashes})
        if self._plan.earlier:
            self._link_earlier({value.file for value in inputs} - {value.file for value in outputs})
        missing = {name: data for name, data in shared.items() if not (self._folder / name).exists()}
        size = sum(map(len, [*missing.values(), *own.values()]))
        self._reserve(size)
        if call.program.is_helper:
            self._helper_bytes += size
        with self._draft() as draft:
            for name, data in missing.items():
                (draft / "part").write_bytes(data)
                (draft / "part").replace(self._folder / name)
            for name, data in own.items():
                (draft / name).write_bytes(data)
            return self._publish(draft, call)

    def _link_earlier(self, names: set[str]) -> None:
        for name in names:
            if (earlier := Path(self._plan.earlier, name)).exists():
                with contextlib.suppress(OSError):
                    (self._folder / name).symlink_to(earlier)

    def _reserve(self, size: int) -> None:
        """Counts bytes against the disk limit, in a file that all processes of the command share."""
        (self._folder / SCRATCH_FOLDER).mkdir(exist_ok=True)
        with locked(self._folder / SCRATCH_FOLDER / "bytes") as file:
            file.seek(0)
            used = int(file.read() or 0) + size
            if used > self._plan.disk_limit:
                raise CannotKeep(f"it does not fit under the disk limit of {self._plan.disk_limit:,} bytes")
            file.truncate(0)
            file.write(str(used))

    @contextlib.contextmanager
    def _draft(self) -> Iterator[Path]:
        draft = self._folder / SCRATCH_FOLDER / os.urandom(8).hex()
        draft.mkdir()
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _publish(self, draft: Path, call: Call) -> str:
        """Moves the draft to a name such as `f-0` or `f-1`, or `f.2-0` for a second program called `f`."""
        stem = re.sub(r"[^\w-]+", "", call.function)[:60].lstrip("-") or "function"
        if call.program.is_helper:
            (self._folder / HELPERS_FOLDER).mkdir(exist_ok=True)
            stem = f"{HELPERS_FOLDER}/{stem}"
        program = f"{stem} {call.program.module}"
        for variant in itertools.count(self._variants.get(program, self._variants.get(stem, 0) + 1)):
            name = f"{stem}.{variant}-{call.step}" if variant > 1 else f"{stem}-{call.step}"
            try:
                draft.rename(self._folder / name)
                break
            except OSError:
                if not (self._folder / name).exists():
                    raise
        self._variants[program] = variant
        self._variants[stem] = max(variant, self._variants.get(stem, 0))
        return name


@contextlib.contextmanager
def locked(path: Path) -> Iterator[Any]:
    with path.open("a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield file
            file.flush()
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would not unlock it if a child was forked meanwhile


def _value_specs(values: Sequence[StoredArray], root: str) -> list[str]:
    return [f"{value.type}=@{root}{value.file}" for value in values]


def _toml(table: Mapping[str, Any]) -> bytes:
    """Writes TOML by hand, since the command's environment need not have a library for that."""
    lines = _toml_pairs({key: value for key, value in table.items() if not isinstance(value, dict)})
    for name, inner in table.items():
        if isinstance(inner, dict) and inner:
            lines += ["", f"[{name}]", *_toml_pairs(inner)]
    return "\n".join([*lines, ""]).encode(errors="replace")


def _toml_pairs(table: Mapping[str, Any]) -> list[str]:
    return [
        f"{key if key.isidentifier() else _toml_value(key)} = {_toml_value(value)}"
        for key, value in table.items()
    ]


def _toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_toml_pairs(value))} }}"
    if isinstance(value, list):
        return "".join(["[\n", *(f"    {_toml_value(item)},\n" for item in value), "]"]) if value else "[]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
