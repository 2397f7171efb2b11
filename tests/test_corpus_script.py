"""The committed corpus is what scripts/make_corpus writes, and docs/corpora.md describes it truly."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT, table_of
from xladiff.cases.discovery import discover

TREES = ("corpora", "golden")
GROUPS = ("ops", "programs", "dynamic", "regressions")
COVERAGE = (ROOT / "docs" / "corpora.md").read_text(encoding="utf-8")
FOREIGN_FILE = "corpora/fuzz/found/case.toml"
STALE_FILE = "golden/ops/removed/want0.bin"


def generated_files(root):
    paths = (path for tree in TREES for group in GROUPS for path in (root / tree / group).rglob("*"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def used_ops():
    modules = (path.read_text() for group in GROUPS for path in ROOT.glob(f"corpora/{group}/*/model.mlir"))
    # After `#` comes an attribute, and after `!` a type.
    return {op for text in modules for op in re.findall(r"(?<![#!])stablehlo\.([\w-]+)", text)}


def uncovered_ops():
    section = COVERAGE.partition("## Ops not covered")[2]
    first_cells = re.findall(r"^\|([^|]*)\|", section, re.MULTILINE)
    return set(re.findall(r"`([\w-]+)`", " ".join(first_cells)))


@pytest.fixture(scope="module")
def regenerated(tmp_path_factory):
    out = tmp_path_factory.mktemp("corpus")
    for name in (FOREIGN_FILE, STALE_FILE):
        (out / name).parent.mkdir(parents=True)
        (out / name).write_text("there before")
    subprocess.run([sys.executable, "-m", "scripts.make_corpus", "--out", out], cwd=ROOT, check=True)
    return out


@pytest.mark.slow
def test_script_reproduces_the_committed_files(regenerated):
    committed, fresh = generated_files(ROOT), generated_files(regenerated)
    differing = sorted(name for name in committed | fresh if committed.get(name) != fresh.get(name))
    assert len(committed) > 1000
    assert not differing, "run: python -m scripts.make_corpus"


def test_script_replaces_only_its_own_folders(regenerated):
    assert (regenerated / FOREIGN_FILE).read_text() == "there before"
    assert not (regenerated / STALE_FILE).exists()


def test_corpus_holds_under_5_mb_of_bytes():
    files = [path for tree in TREES for path in (ROOT / tree).rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 5_000_000


@pytest.mark.parametrize("group", GROUPS)
def test_documented_count_is_right(group):
    count = len(list(ROOT.glob(f"corpora/{group}/*/case.toml")))
    assert f"| `corpora/{group}` | {count} |" in COVERAGE


def test_every_op_is_used_or_listed_as_not_covered():
    from jaxlib.mlir.dialects import stablehlo

    names = (getattr(member, "OPERATION_NAME", "") for member in vars(stablehlo).values())
    dialect = {name.removeprefix("stablehlo.") for name in names if name}
    used, uncovered = used_ops(), uncovered_ops()
    assert not used & uncovered
    assert used <= dialect <= used | uncovered


def test_a_later_release_that_fixes_a_known_fault_fails_no_case():
    marks = [xfail for case in discover([ROOT / "corpora"]) for xfail in case.xfails]
    tables = [table_of(file.parent) for file in ROOT.glob("corpora/**/case.toml")]
    assert len(marks) == sum(len(table.get("xfail", ())) for table in tables) > 0
    assert not [xfail for xfail in marks if xfail.strict and xfail.covers(xfail.backend, "99")]
