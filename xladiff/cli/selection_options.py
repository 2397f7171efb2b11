"""The options that choose among the cases of a corpus, and `--list`, which names the chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from xladiff.api import loosened
from xladiff.base import BadInput, Tolerance, counted, one_line
from xladiff.cases import Role, Selection, elements_named, parse_shard
from xladiff.cli import console, options
from xladiff.model import BAD_INPUT, PASS, BrokenCase, Case
from xladiff.runtime import Session


@dataclass(frozen=True)
class CaseChoice:
    selection: Selection
    allow_empty: bool
    only_list: bool

    def among(
        self, session: Session, found: Sequence[Case | BrokenCase], roots: Sequence[Path]
    ) -> list[Case | BrokenCase]:
        chosen = self.selection.apply(session, found)
        if not chosen and not self.allow_empty:
            where = ", ".join(map(str, roots))
            among = f"nothing is selected among the {counted(len(found), 'case')} in"
            problem = among if found else "there is no case in"
            raise BadInput(f"{problem} {where}", "pass --allow-empty if that is as it should be")
        return chosen


def split_commas(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(word.strip() for value in values for word in value.split(","))


def _choice(
    names: tuple[str, ...],
    ops: tuple[str, ...],
    dtypes: tuple[str, ...],
    dtype_role: Role,
    tags: tuple[str, ...],
    shard: str,
    allow_empty: bool,
    only_list: bool,
) -> CaseChoice:
    elements = frozenset(element for name in split_commas(dtypes) for element in elements_named(name))
    selection = Selection(names, tags, split_commas(ops), elements, dtype_role, parse_shard(shard))
    return CaseChoice(selection, allow_empty, only_list)


choice = options.grouped(
    "choice",
    _choice,
    click.option(
        "-k", "names", metavar="NAME", multiple=True, help="Cases whose path holds NAME, which may be a glob."
    ),
    click.option("--op", "ops", metavar="OP", multiple=True, help="Cases with this op, as in dot_general."),
    click.option(
        "--dtype", "dtypes", metavar="TYPE", multiple=True, help="Cases with this type, as in bf16 or fp8."
    ),
    click.option(
        "--dtype-role",
        type=click.Choice(["input", "output", "any"], case_sensitive=False),
        default="any",
        help="Where in the signature --dtype looks.",
    ),
    click.option("--tag", "tags", metavar="TAG", multiple=True, help="Cases with this tag."),
    click.option("--shard", metavar="I/N", default="1/1", help="Every Nth case, from the Ith on."),
    click.option("--allow-empty", is_flag=True, help="Exit 0 when nothing is selected."),
    click.option("--list", "only_list", is_flag=True, help="Name the selected cases, and run nothing."),
)


def all_loosened(
    found: Sequence[Case | BrokenCase], tolerance: Tolerance, exact: bool
) -> list[Case | BrokenCase]:
    return [loosened(case, tolerance, exact) if isinstance(case, Case) else case for case in found]


def list_cases(cases: Sequence[Case | BrokenCase], as_json: bool, verbose: bool) -> int:
    """Prints the cases for `--list`, and returns the exit status."""
    broken = [case for case in cases if isinstance(case, BrokenCase)]
    for case in broken:
        console.log(f"invalid: {case.error}")
    entries = [
        {"case": case.name, "description": case.description, "tags": case.tags}
        if isinstance(case, Case)
        else {"case": case.name, "description": case.error.message, "tags": ()}
        for case in cases
    ]
    lines = [case.name for case in cases]
    if verbose:
        lines = [
            f"{entry['case']}  [{', '.join(entry['tags'])}]  {entry['description']}" for entry in entries
        ]
    console.answer(as_json, {"cases": entries, "results": []}, map(one_line, lines))
    return BAD_INPUT if broken else PASS
