"""A case's history over the releases of jaxlib, as text and as JSON."""

from collections.abc import Iterator

from xladiff.base import counted, one_line
from xladiff.checking import Release, ReleaseHistory, spelled
from xladiff.report import documents, text


def describe_history(history: ReleaseHistory) -> Iterator[str]:
    yield f"tried {len(history.verdicts):,} of {counted(len(history.releases), 'release')} of jaxlib"
    rows = [(spelled(release), text.label(v), v.message) for release, v in history.verdicts.items()]
    yield from text.table(rows, "  ")
    for before, after in history.changes:
        unrun = list(map(spelled, _between(history, before, after)))
        doubt = f", or already in {' or '.join(unrun)}" if unrun else ""
        yield f"the fault {_verb(history, before, after)} in jaxlib {spelled(after)}{doubt}"
    if history.exit_status:
        yield "fewer than two releases could be run, so none can be named"
    elif not history.changes:
        yield "no change: the oldest and the newest that ran have one outcome, so none between them was tried"
    if history.could_not_run:
        yield f"could not run: {', '.join(map(spelled, history.could_not_run))}"
    if history.note:
        yield f"note: {one_line(history.note)}"


def history_document(history: ReleaseHistory) -> documents.Document:
    changes = [
        {
            "change": _verb(history, before, after),
            "release": spelled(after),
            "previous": spelled(before),
            "between": list(map(spelled, _between(history, before, after))),
        }
        for before, after in history.changes
    ]
    return {
        "changes": changes,
        "could_not_run": list(map(spelled, history.could_not_run)),
        "not_tried": [spelled(release) for release in history.releases if release not in history.verdicts],
        "results": [
            {"release": spelled(release), **documents.result(v)} for release, v in history.verdicts.items()
        ],
        "note": history.note or None,
    }


def _verb(history: ReleaseHistory, before: Release, after: Release) -> str:
    if history.verdicts[before].passed:
        return "appears"
    return "goes" if history.verdicts[after].passed else "changes"


def _between(history: ReleaseHistory, before: Release, after: Release) -> list[Release]:
    return [release for release in history.releases if before < release < after]
