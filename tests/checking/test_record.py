"""Goldens that backends agree on."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import CASES, JAXLIB, binary, gate_words, needs_iree, table_of, write, xladiff
from xladiff.cases import format_table

BOTH = ("-b", "cpu", "-b", "interpreter")
INPUTS = ("4xi32=1 2 3 4", "4xi32=-10")


def test_a_recorded_case_passes_and_says_who_agreed(add, tmp_path):
    case = tmp_path / "case"
    assert xladiff("record", add, "main", *INPUTS, "-o", case, *BOTH).status == 0
    assert np.fromfile(case / "want0.bin", "<i4").tolist() == [-9, -8, -7, -6]
    witnesses = table_of(case)["provenance"]["backends"]
    assert [(each["backend"], each["version"]) for each in witnesses] == [
        ("cpu", JAXLIB),
        ("interpreter", JAXLIB),
    ]
    add.unlink()
    assert xladiff("sweep", case).status == 0


@pytest.mark.parametrize("backends", [["cpu"], ["cpu", "cpu+eager"], ["cpu", "interpreter", "cuda:99"]])
def test_it_takes_two_independent_backends(backends, add, tmp_path):
    assert (
        xladiff("record", add, "main", "-o", tmp_path / "case", *(f"-b{name}" for name in backends)).status
        == 3
    )
    assert not (tmp_path / "case").exists()


@needs_iree
def test_floats_need_the_interpreter(tmp_path):
    module = write(tmp_path / "m.mlir", binary("add", "4xf32"))
    assert xladiff("record", module, "main", "-o", tmp_path / "case", "-bcpu", "-biree").status == 3


def test_trust_overrides_dissent(tmp_path):
    words = gate_words(CASES / "bugs" / "subnormal-add")
    words = ("record", *words[: words.index("--")], "-o", tmp_path / "case", *BOTH)
    assert [xladiff(*words).status, xladiff(*words, "--trust", "interpreter").status] == [1, 0]
    assert table_of(tmp_path / "case")["provenance"]["dissent"] == ["cpu"]
    assert xladiff("sweep", tmp_path / "case", *BOTH, "--json").statuses == ["differs", "exact"]


@pytest.mark.parametrize("file", ["model.mlir", "in1.bin"])
def test_a_stale_golden_is_invalid_until_it_is_updated(file, add, tmp_path):
    case = tmp_path / "case"
    xladiff("record", add, "main", *INPUTS, "-o", case, *BOTH)
    write(case / "case.toml", '# mine\ntags = ["kept"]\n' + (case / "case.toml").read_text())
    (case / file).write_bytes(binary("xor").encode() if file == "model.mlir" else bytes(16))
    outcome = xladiff("sweep", case, "--json")
    assert outcome.status == 2 and "stale" in outcome.result["message"]
    assert xladiff("record", add, "main", "-o", case, *BOTH).status == 2
    assert xladiff("record", "--update", case, *BOTH).status == 0
    assert xladiff("sweep", case).status == 0
    assert (case / "case.toml").read_text().startswith('# mine\ntags = ["kept"]')


def test_int64_goldens_in_a_matching_tree(add, tmp_path):
    case, options = tmp_path / "corpora" / "a" / "b", ("--int64", "--golden-dir", tmp_path / "golden")
    assert xladiff("record", add, "main", *INPUTS, "-o", case, *BOTH, *options).status == 0
    assert np.fromfile(tmp_path / "golden" / "a" / "b" / "want0.bin", "<i8").tolist() == [-9, -8, -7, -6]
    assert xladiff("sweep", tmp_path / "corpora").status == 0


def test_int64_never_truncates(tmp_path):
    module = write(tmp_path / "m.mlir", binary("add", "f32"))
    assert (
        xladiff("record", module, "main", "f32=2", "f32=0.5", "-o", tmp_path / "c", *BOTH, "--int64").status
        == 2
    )


def test_an_update_leaves_shared_files_alone(add, tmp_path):
    shared = write(tmp_path / "shared.mlir", binary("multiply"))
    np.int32([5] * 4).tofile(tmp_path / "five.bin")
    case = write(
        tmp_path / "a" / "case.toml", 'inputs = ["4xi32=2", "4xi32=4"]\nexpected = ["4xi32=@../five.bin"]'
    ).parent
    (case / "model.mlir").symlink_to(shared)
    assert xladiff("record", add, "main", "-o", case, "--update", *BOTH).status == 0
    assert (shared.read_text(), np.fromfile(tmp_path / "five.bin", "<i4").tolist()) == (
        binary("multiply"),
        [5] * 4,
    )
    assert xladiff("sweep", case).status == 0
    assert np.fromfile(case / table_of(case)["expected"][0].partition("@")[2], "<i4").tolist() == [6] * 4


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_update_keeps_comments_line_ends_and_other_keys(tmp_path, line_end):
    write(tmp_path / "model.mlir", binary("add"))
    text = '# first\ninputs = ["4xi32=2", "4xi32=4"]  # second\n[provenance]\nby = "me"\n'
    text += '\n# third\n[xfail]\ntpu = "why"\n'
    (tmp_path / "case.toml").write_bytes(text.replace("\n", line_end).encode())
    for _ in range(2):
        assert xladiff("record", "--update", tmp_path, *BOTH).status == 0
        written, table = (tmp_path / "case.toml").read_bytes().decode(), table_of(tmp_path)
        assert all(f"# {word}{line_end}" in written for word in ("first", "second", "third"))
        assert written.count("\r") == written.count("\n") * (line_end == "\r\n")
        assert sorted(table) == ["expected", "inputs", "provenance", "xfail"]
        assert (table["inputs"], table["xfail"]) == (["4xi32=2", "4xi32=4"], {"tpu": "why"})
    assert xladiff("sweep", tmp_path).status == 0


def files_below(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("copy", ["x/b", "y/a"])
def test_updating_a_copy_leaves_the_originals_golden_alone(copy, add, tmp_path):
    original, goldens = tmp_path / "x" / "a", tmp_path / "g"
    xladiff("record", add, "main", *INPUTS, "-o", original, "--golden-dir", goldens, *BOTH)
    for case in (shutil.copytree(original, tmp_path / copy), original):
        np.int32([len(str(case)) + (case == original)] * 4).tofile(case / "in1.bin")
        outcome = xladiff("record", "--update", case, *BOTH)
        assert (outcome.status, "no longer uses" in outcome.err) == (0, case != original)
        assert xladiff("sweep", original, tmp_path / copy, "--json").statuses == ["exact", "exact"]
    assert table_of(original)["expected"] == ["4xi32=@../../g/a/want0.bin"]


def test_an_update_does_not_write_through_a_linked_case_file(add, tmp_path):
    xladiff("record", add, "main", *INPUTS, "-o", tmp_path / "a", *BOTH)
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b")
    (copy / "case.toml").unlink()
    (copy / "case.toml").symlink_to(tmp_path / "a" / "case.toml")
    (copy / "in1.bin").write_bytes(bytes(16))
    assert xladiff("record", "--update", copy, *BOTH).status == 0
    assert xladiff("sweep", tmp_path / "a", copy, "--json").statuses == ["exact", "exact"]


@pytest.mark.parametrize("step", ["open", "rename"])
@pytest.mark.parametrize("is_update", [False, True])
def test_a_record_that_fails_at_any_step_changes_nothing(step, is_update, add, tmp_path, monkeypatch):
    words = ("record", add, "main", "-o", tmp_path / "c" / "a", "--golden-dir", tmp_path / "g", *BOTH)
    if is_update:
        xladiff(*words, "4xi32=1", "4xi32=1")
    before, real, calls, failing = files_below(tmp_path), getattr(Path, step), 0, 0

    def flaky(*arguments, **options):
        nonlocal calls
        if step == "rename" or "wb" in arguments:
            calls += 1
            if calls == failing:
                raise OSError(28, "No space left on device")
        return real(*arguments, **options)

    monkeypatch.setattr(Path, step, flaky)
    for failing in range(1, 20):
        calls = 0
        if (outcome := xladiff(*words, *INPUTS, *["--update"] * is_update)).status == 0:
            break
        assert (outcome.status, files_below(tmp_path)) == (2, before), failing
    assert failing > 1
    assert xladiff("sweep", tmp_path / "c").status == 0


def test_a_fault_that_all_backends_share_is_neither_recorded_nor_passed(tmp_path):
    subject = (CASES / "verdicts/modules/both-wrong.mlir", "main", "2xf32=0.1 2")
    right = ("--", "1xf32=2", "2xf32=0.010000001 4")
    if any(xladiff("check", backend, *subject, *right).status == 0 for backend in BOTH[1::2]):
        pytest.skip("this jaxlib reads the unsigned index rightly")
    for words in (["record", "-o", tmp_path / "case"], ["diff"]):
        outcome = xladiff(*words, *subject, *BOTH, "--json")
        assert (outcome.status, outcome.statuses) == (1, ["differs"] * 2)
    assert not (tmp_path / "case").exists()
    trusting = xladiff("record", *subject, "-o", tmp_path / "case", "-bcpu", "--trust", "cpu")
    assert trusting.status == 0 and "note: exact arithmetic gives another answer than cpu" in trusting.err


def toml_containers(inner):
    return st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, min_size=1)


TOML_VALUES = st.recursive(
    st.text(max_size=5) | st.integers(-9, 9) | st.booleans() | st.floats(allow_nan=False),
    toml_containers,
    max_leaves=5,
)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.dictionaries(st.text(max_size=2), TOML_VALUES, max_size=4))
def test_a_table_reads_back_as_it_was_written(table):
    assert tomllib.loads(format_table(table)) == table
