"""`--list`: the selected cases."""

from collections.abc import Sequence

from xladiff.base.errors import one_line
from xladiff.cli import console
from xladiff.model.case import BrokenCase, Case
from xladiff.model.verdict import BAD_INPUT, PASS


def list_cases(cases: Sequence[Case | BrokenCase], as_json: bool, verbose: bool) -> int:
    broken = [case for case in cases if isinstance(case, BrokenCase)]
    for case in broken:
        console.log(f"invalid: {case.error}")
    entries = [
        {"case": case.name, "description": case.description, "tags": case.tags}
        if isinstance(case, Case)
        else {"case": case.name, "description": case.error.message, "tags": ()}
        for case in cases
    ]
    lines = (
        f"{entry['case']}  [{', '.join(entry['tags'])}]  {entry['description']}"
        if verbose
        else str(entry["case"])
        for entry in entries
    )
    console.answer(as_json, {"cases": entries, "results": []}, map(one_line, lines))
    return BAD_INPUT if broken else PASS
