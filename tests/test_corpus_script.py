"""The committed corpus is what scripts/make_corpus writes, and docs/corpora.md describes it truly."""

import re
import subprocess
import sys

import pytest

from scripts.make_corpus.graph import Graph
from tests.support import ROOT, table_of
from xladiff.cases import discover

TREES = ("corpora", "golden")
GROUPS = ("ops", "programs", "dynamic", "regressions")
COVERAGE = (ROOT / "docs" / "corpora.md").read_text(encoding="utf-8")
FOREIGN_FILES = ("corpora/fuzz/found/case.toml", "golden/own/want0.bin", "corpora/README")
STALE_FILES = ("golden/ops/removed/want0.bin", "corpora/dynamic/removed/case.toml")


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


def documented_counts():
    rows = re.findall(r"^\| `corpora/(\w+)` \| (\d+) \|", COVERAGE, re.MULTILINE)
    return {group: int(count) for group, count in rows if group in GROUPS}


@pytest.fixture(scope="module")
def regenerated(tmp_path_factory):
    out = tmp_path_factory.mktemp("corpus")
    for name in (*FOREIGN_FILES, *STALE_FILES):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("there before")
    subprocess.run([sys.executable, "-m", "scripts.make_corpus", "--out", out], cwd=ROOT, check=True)
    return out


@pytest.mark.slow
def test_script_reproduces_the_committed_files(regenerated):
    committed, fresh = generated_files(ROOT), generated_files(regenerated)
    differing = sorted(name for name in committed | fresh if committed.get(name) != fresh.get(name))
    assert not differing, "run: python -m scripts.make_corpus"
    cases = sum(documented_counts().values())
    for file in ("case.toml", "model.mlir", "want0.bin"):
        assert sum(name.endswith(f"/{file}") for name in fresh) == cases


@pytest.mark.slow
def test_script_replaces_only_its_own_folders(regenerated):
    kept = [name for name in (*FOREIGN_FILES, *STALE_FILES) if (regenerated / name).exists()]
    assert kept == list(FOREIGN_FILES)
    assert {(regenerated / name).read_text() for name in kept} == {"there before"}


@pytest.mark.parametrize(("element", "value"), [("i8", 128), ("ui4", -1), ("bf16", 257), ("f16", 1e5)])
def test_script_stops_at_a_result_that_wraps_or_rounds(element, value):
    with pytest.raises(ValueError, match="cannot hold"):
        Graph("case").constant([1, value], element)


def test_goldens_owe_nothing_to_xladiff_or_jax():
    sources = [path.read_text() for path in ROOT.glob("scripts/make_corpus/**/*.py")]
    imported = {
        name for text in sources for name in re.findall(r"^\s*(?:from|import) (\w+)", text, re.MULTILINE)
    }
    assert imported - sys.stdlib_module_names == {"ml_dtypes", "numpy", "tomlkit"}


def test_corpus_holds_under_5_mb_of_bytes():
    files = [path for tree in TREES for path in (ROOT / tree).rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 5_000_000


def test_documented_counts_are_right():
    assert documented_counts() == {
        group: len(list(ROOT.glob(f"corpora/{group}/*/case.toml"))) for group in GROUPS
    }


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
    for version, any_is_strict in (("0.10.2", True), ("99", False)):
        covering = [xfail for xfail in marks if xfail.covers(xfail.backend, version)]
        assert covering and any(xfail.strict for xfail in covering) == any_is_strict
