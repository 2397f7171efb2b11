"""Reading a capture of any format."""

import dataclasses
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from xladiff.base import MAX_JSON_BYTES, BadInput, Unsupported, clip, counted, read_json, reading
from xladiff.hook.calls import CALLS_FILE, HELPERS_FOLDER, Call, CapturedProgram, Setup
from xladiff.hook.plan import CallChoice
from xladiff.model import BrokenCase

CAPTURE_FILE = "capture.json"
FORMAT = 2

_CASE_FOLDER = re.compile(rf"({HELPERS_FOLDER}/)?\w[\w.-]*|")
_CHOSEN_OR_FIRST = re.compile(rb'"(case"|reason"|step": 0,)')
_CUT_SHORT = "a process ended before its last calls were noted"

Record = TypeVar("Record", Setup, CapturedProgram, Call)


@dataclass(frozen=True)
class Captured:
    folder: Path
    choice: CallChoice
    calls: tuple[Call, ...]  # in the order in which they were made
    format: int = FORMAT  # format 1 has only the chosen calls, with hashes in place of checksums
    command_status: int | None = 0  # None if the capture itself was cut short
    gaps: tuple[str, ...] = ()  # why the capture may have missed calls

    @property
    def lost(self) -> dict[tuple[CapturedProgram, str], list[Call]]:
        """The command's own calls that could not be kept, by program and reason."""
        groups: dict[tuple[CapturedProgram, str], list[Call]] = {}
        for call in self.calls:
            if call.is_lost:
                groups.setdefault((call.program, call.reason), []).append(call)
        return groups

    @property
    def is_whole(self) -> bool:
        return bool(self.calls) and not (self.gaps or self.lost)


def is_capture(folder: Path) -> bool:
    return (folder / CAPTURE_FILE).is_file() and (folder / CALLS_FILE).exists()


def read_capture(folder: Path, only_chosen: bool = False) -> Captured:
    """With `only_chosen`, it reads only the chosen calls and each program's first, which is much quicker."""
    if not (folder / CAPTURE_FILE).exists():
        found = f"is no capture: it has no {CAPTURE_FILE}" if folder.exists() else "does not exist"
        raise BadInput(f"{folder} {found}", "make one with xladiff capture -o DIR -- COMMAND")
    document = read_json(folder / CAPTURE_FILE, schemas=(1, FORMAT))
    try:
        choice = CallChoice.from_json(document["choice"])
        if document["schema"] == 1:
            calls = tuple(map(_call_of_format_1, _lines(folder, only_chosen=False)))
            captured = Captured(folder, choice, calls, format=1)
        else:
            calls, gaps = _calls_and_gaps(_lines(folder, only_chosen))
            status = None if document["command_status"] is None else int(document["command_status"])
            captured = Captured(folder, choice, calls, FORMAT, status, (*gaps, *map(str, document["gaps"])))
        if not all(_CASE_FOLDER.fullmatch(call.case) for call in captured.calls):
            raise ValueError("a case lies outside it")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError) as error:
        raise BadInput(f"the capture {folder} is damaged: {clip(str(error), 200)}") from None
    return captured


def survey_capture(folder: Path) -> tuple[list[BrokenCase], bool]:
    """Returns a broken case for each thing that the capture lost, and whether any call is no helper."""
    try:
        captured = read_capture(folder, only_chosen=True)
    except BadInput as error:
        return [BrokenCase(str(folder), error)], False
    missing = [BrokenCase(str(folder), Unsupported(gap)) for gap in captured.gaps if gap != _CUT_SHORT]
    for (program, reason), calls in captured.lost.items():
        place = f" ({program.source})" if program.source else ""
        loss = Unsupported(
            f"{counted(len(calls), 'call')} of {program.function}{place} could not be kept: {reason}"
        )
        missing.append(BrokenCase(f"{folder / program.function} (step {calls[0].step})", loss))
    # The command may have died in the very function that it was run for.
    kept = {call.program for call in captured.calls if call.case or call.program.is_helper}
    for call in captured.calls:
        if captured.command_status and call.error and call.program not in kept:
            loss = Unsupported(
                f"{call.function} ({call.program.source}) raised {call.error}, and has no case"
            )
            missing.append(BrokenCase(f"{folder / call.function} (step {call.step})", loss))
    return missing, any(not call.program.is_helper for call in captured.calls)


def _lines(folder: Path, only_chosen: bool) -> Iterator[Any]:
    with reading(folder / CALLS_FILE, MAX_JSON_BYTES) as (file, _):
        for line in file:
            is_unwanted = only_chosen and line.startswith(b'{"call"') and not _CHOSEN_OR_FIRST.search(line)
            # What follows the last newline was cut short by a crash.
            if line.strip() and line.endswith(b"\n") and not is_unwanted:
                yield json.loads(line)


def _calls_and_gaps(lines: Iterable[dict[str, Any]]) -> tuple[tuple[Call, ...], list[str]]:
    """`hook/storage/call_log.py` describes the kinds of line."""
    setups: dict[str, Setup] = {}
    programs: dict[str, CapturedProgram] = {}
    calls, gaps, behind = [], [], set()
    for fields in lines:
        if "call" in fields:
            calls.append(_type_checked(Call(programs[fields.pop("call")], **fields)))
        elif "program" in fields:
            name = fields.pop("program")
            fields["setup"] = setups[fields["setup"]]
            programs.setdefault(name, _type_checked(CapturedProgram(**fields)))
        elif "setup" in fields:
            name = fields.pop("setup")
            setups[name] = _type_checked(Setup(**fields))
            json.loads(setups[name].settings or "{}").items()  # raises unless it is a JSON object
        elif "behind" in fields:
            behind.add(fields["behind"])
        elif "caught_up" in fields:
            behind.discard(fields["caught_up"])
        else:
            gaps.append(str(fields["gap"]))
    calls.sort(key=lambda call: call.time)
    if behind:
        gaps.append(_CUT_SHORT)
    return tuple(calls), list(dict.fromkeys(gaps))


def _call_of_format_1(fields: Mapping[str, Any]) -> Call:
    inputs, outputs = fields["inputs"], fields["outputs"]
    program = CapturedProgram(
        fields["function"],
        fields["source"],
        fields["of_jax"],
        fields["module"],
        _type_checked(Setup(**fields["setup"])),
        " ".join(type for type, _ in inputs),
        " ".join(type for type, _ in outputs or ()),
        has_callbacks=fields["had_prints"],
        other_flags=fields["other_flags"],
    )
    call = Call(
        _type_checked(program),
        fields["step"],
        thread=f"{fields['process']}.{'main' if fields['on_main_thread'] else fields['step']}",
        time=0,
        inputs=" ".join(digest for _, digest in inputs),
        outputs=None if outputs is None else " ".join(digest for _, digest in outputs),
        case=fields["case"],
        reason="" if fields["reason"] == "it returns no array" else fields["reason"],
        has_nan=fields["made_nan"],
    )
    return _type_checked(call)


def _type_checked(record: Record) -> Record:
    for field in dataclasses.fields(record):
        wanted: Any = field.type
        if not isinstance(getattr(record, field.name), wanted):
            raise ValueError(f"the {field.name} of a call is of the wrong type")
    return record
