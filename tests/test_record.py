"""Goldens that backends agree on."""

import numpy as np
import pytest

from tests.support import CASES, JAXLIB, binary, gate_words, needs_iree, table_of, write, xladiff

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


def test_an_update_keeps_comments(tmp_path):
    write(tmp_path / "model.mlir", binary("add"))
    text = '# first\ninputs = ["4xi32=2", "4xi32=4"]  # second\n[provenance]\nby = "me"\n'
    text += '\n# third\n[xfail]\ntpu = "why"\n'
    write(tmp_path / "case.toml", text)
    for _ in range(2):
        assert xladiff("record", "--update", tmp_path, *BOTH).status == 0
        assert all(
            f"# {word}" in (tmp_path / "case.toml").read_text() for word in ("first", "second", "third")
        )
    assert xladiff("sweep", tmp_path).status == 0
