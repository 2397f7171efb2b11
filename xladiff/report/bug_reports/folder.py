"""A reduced case as a folder: the case, a script that shows the fault, and a report for a tracker."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from xladiff import __version__
from xladiff.auditing import preview
from xladiff.base import Array, clip, inline_spec, write_file, writing_folder
from xladiff.cases import files_of_case, write_found_case
from xladiff.model import is_storable
from xladiff.ops import computing_ops
from xladiff.oracle import Cause
from xladiff.report import text
from xladiff.report.bug_reports.repro import repro_script
from xladiff.report.triage import explanations
from xladiff.triage import Reduction

_MOST_LISTED = 128
_MOST_MODULE_CHARACTERS = 30_000
_WHAT_HAPPENS = {
    Cause.MISCOMPILE: "gives a wrong result for",
    Cause.CRASH: "fails on",
    Cause.HANG: "does not finish",
    Cause.NONDETERMINISM: "changes from run to run on",
}


def files_of_report(folder: Path) -> set[str]:
    """The names of the files that `file_case` wrote in the folder. There are none in any other folder."""
    files = files_of_case(folder, "cause:")
    return files and files | {"repro.py", "report.md"}


def file_case(folder: Path, reduction: Reduction, provenance: Mapping[str, Any]) -> None:
    """Write the case and its report to `folder`. An earlier one there is replaced atomically."""
    identity, description = reduction.identity, title(reduction)
    if not reduction.has_golden:
        description += " The goldens are only zeros."
    keys = {
        "module": "model.mlir",
        "function": "main",
        "description": description,
        "tags": [f"cause:{reduction.diagnosis.cause}"],
        "tolerance": {name: value for name, value in asdict(reduction.tolerance).items() if value},
        "compile_options": dict(option for option in reduction.compile_options if is_storable(*option)),
        "provenance": {"version": identity.version, "device": identity.device, **provenance},
    }
    with writing_folder(folder, files_of_report(folder).__contains__) as draft:
        write_found_case(draft, reduction.module, reduction.testcase.inputs, reduction.expected, keys)
        write_file(draft / "repro.py", repro_script(reduction))
        write_file(draft / "report.md", "\n".join(_report(reduction)))


def title(reduction: Reduction) -> str:
    cause = reduction.diagnosis.cause
    happens = _WHAT_HAPPENS.get(cause, f"gives other bits ({cause}) for")
    ops = clip(", ".join(dict.fromkeys(op.kind for op in computing_ops(reduction.testcase.graph))), 120)
    devices = reduction.testcase.graph.devices
    where = f" on {devices} devices" if devices > 1 else ""
    return f"{reduction.identity.profile.title} {happens} {ops or 'a program with no ops'}{where}."


def _report(reduction: Reduction) -> Iterator[str]:
    identity = reduction.identity
    yield f"# {re.sub(r'[^-0-9A-Za-z_ :,.()]', ' ', title(reduction)).removesuffix('.')}\n"
    versions = [
        f"{identity.profile.package or identity.family} {identity.version}",
        f"{identity.device} ({identity.architecture})",
        f"backend {reduction.backend}, found with xladiff {__version__}",
    ]
    yield _section("Versions", versions)
    yield _section("Module", [clip(reduction.module.strip(), _MOST_MODULE_CHARACTERS)], "mlir")
    yield _section("Inputs", _listed(reduction.testcase.inputs) or ["none"])
    yield _section("Expected", _listed(reduction.expected) if reduction.has_golden else ["a result"])
    yield _section("Actual", _listed(reduction.actual) or reduction.diagnosis.evidence[:1])
    rows = [(heading and f"{heading}:", line) for heading, line in _findings(reduction)]
    yield _section("Cause, pass and workaround", text.table(rows))
    yield "## To reproduce\n\nRun `python repro.py`. It exits 1, or dies, where the fault shows.\n"


def _findings(reduction: Reduction) -> Iterator[tuple[str, str]]:
    if reduction.explanation is None:
        yield "cause", reduction.diagnosis.cause
        yield from (("evidence", line) for line in reduction.diagnosis.evidence)
        yield from (("passes", "not looked for"), ("workaround", "not looked for"))
        return
    yield from explanations.findings(reduction.explanation, "model.mlir")
    if not reduction.explanation.passes:
        yield "passes", "none found"


def _listed(arrays: Sequence[Array]) -> list[str]:
    return [inline_spec(array) if array.size <= _MOST_LISTED else preview(array) for array in arrays]


def _section(heading: str, lines: Sequence[str], language: str = "") -> str:
    """A heading and a code block, whose fence is longer than any run of backticks inside."""
    body = text.printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"## {heading}\n\n{fence}{language}\n{body}\n{fence}\n"
