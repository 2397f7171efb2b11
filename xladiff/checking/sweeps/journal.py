"""Stores a sweep's verdicts as they arrive, so that a killed sweep can resume."""

import contextlib
import hashlib
import json
import os
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from xladiff import __version__
from xladiff.backends import option_stamps, own_stamps
from xladiff.base import BadInput, Evidence, Mismatch, NamedOp, OutputComparison, Rounding
from xladiff.cases import hash_values
from xladiff.checking.preparing import Prepared
from xladiff.model import BackendSpec, Identity, RoundingDetail, Status, Verdict

_HEADING = b"xladiff journal\n"
_KEPT_SECONDS = 7 * 24 * 3600


def default_journal(*arguments: object) -> Path:
    """The path of the journal for these arguments and this working directory. Old journals are deleted."""
    folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "xladiff")
    with contextlib.suppress(OSError):
        for old in folder.glob("*.journal"):
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                old.unlink()
    return folder / f"{_digest(repr([os.getcwd(), *arguments]))[:32]}.journal"


def key_of(prepared: Prepared, backend: BackendSpec, identity: Identity, *settings: object) -> str | None:
    """A digest of all that a verdict depends on.

    It is None for a plugin or a command, which may load any file or start any program.
    """
    if identity.profile.is_external:
        return None
    program, expected = prepared.program, prepared.expected or ()
    files = (own_stamps(), option_stamps(backend.options))
    compiler = (__version__, str(backend), identity.fingerprint, files, settings)
    subject = (prepared.case.name, program.digest, program.devices, program.output_names)
    values = (hash_values(prepared.inputs), hash_values(expected), prepared.golden_edited)
    tolerances = [prepared.tolerance(index) for index in range(len(expected))]
    witnesses = prepared.case.provenance.get("backends")  # which say how the golden may have been rounded
    return _digest(repr([subject, compiler, values, tolerances, witnesses]))


class Journal:
    """A file with a line for each verdict: a checksum, and then its key and the verdict as JSON."""

    def __init__(self, path: Path, resume: bool) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b", buffering=0)
            self._file.seek(0)
            heading = self._file.read(len(_HEADING))
            if not _HEADING.startswith(heading):
                self._file.close()
                raise BadInput(f"{path} exists already, and is not a journal")
            lines = self._file.read().splitlines() if resume else []
            if not lines:
                self._file.truncate(0)
            # A kill may have left the last line open.
            self._file.write(b"\n" if lines else _HEADING)
        except OSError as error:
            raise BadInput(f"cannot keep a journal in {path}: {error.strerror}") from None
        self._earlier = dict(filter(None, map(_entry, lines)))

    def recall(self, key: str) -> Verdict | None:
        return _verdict(self._earlier[key]) if key in self._earlier else None

    def note(self, key: str, verdict: Verdict) -> None:
        """A crash, a timeout or an `unknown` may come of what killed the sweep, so it is not kept."""
        if verdict.status.passed or verdict.status.wrong_bits:
            body = json.dumps([key, asdict(replace(verdict, pictures=()))])
            with contextlib.suppress(OSError, ValueError):
                self._file.write(f"{_digest(body)} {body}\n".encode())

    def close(self) -> None:
        self._file.close()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _entry(line: bytes) -> tuple[str, dict[str, Any]] | None:
    """The key and the verdict of a line, or None if the line is damaged."""
    checksum, _, body = line.decode(errors="replace").partition(" ")
    return tuple(json.loads(body)) if checksum == _digest(body) else None


def _verdict(fields: dict[str, Any]) -> Verdict:
    def output(fields: dict[str, Any]) -> OutputComparison:
        first = tuple(Mismatch(**each | {"index": tuple(each["index"])}) for each in fields["first"])
        return replace(OutputComparison(**fields), first=first)

    outputs = tuple(map(output, fields["outputs"]))
    status = Status(fields["status"])
    verdict = replace(Verdict(**fields), status=status, outputs=outputs, pictures=(), resumed=True)
    if detail := fields["rounding_detail"]:
        restored = {
            "element": None if detail["element"] is None else tuple(detail["element"]),
            "evidence": detail["evidence"] and Evidence(detail["evidence"]),
            "ops": tuple(NamedOp(**op) for op in detail["ops"]),
        }
        verdict = replace(verdict, rounding_detail=RoundingDetail(**detail | restored))
    return replace(verdict, rounding=fields["rounding"] and Rounding(fields["rounding"]))
