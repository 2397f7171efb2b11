"""Regenerate the corpus and its goldens: python -m scripts.make_corpus [--out DIR].

To add a type or shape, edit the op's table in `cases/`. To add an op, write one function in `ops/` that gives
its text and computes its result. Expected failures stand in `xfails.py`, inside `NotStrict` where they depend
on the machine. Values are chosen so that nothing rounds, and the script stops if a result does, or if one
overflows in a case that is not tagged `wrapping`.
"""

import argparse
from collections import Counter
from pathlib import Path

from .cases import build_groups
from .graph import Case
from .writer import write_group
from .xfails import XFAILS


def check_names(cases: list[Case]) -> None:
    counts = Counter(case.name for case in cases)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise SystemExit(f"error: more than one case is named {', '.join(repeated)}")
    if unknown := [name for name in XFAILS if name not in counts]:
        raise SystemExit(f"error: xfails.py names cases that do not exist: {', '.join(unknown)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.make_corpus", description=__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(__file__).resolve().parents[2],
        metavar="DIR",
        help="the folder that gets corpora/ and golden/ (default: the repository)",
    )
    root = parser.parse_args().out
    groups = build_groups()
    check_names([case for cases in groups.values() for case in cases])
    for group, cases in groups.items():
        write_group(root, group, cases)
        print(f"{group}: {len(cases)} cases")


if __name__ == "__main__":
    main()
