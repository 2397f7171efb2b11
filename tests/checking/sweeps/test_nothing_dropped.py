"""Whatever is found is judged or reported, a report shows the failure, and no write harms another file."""

import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.checking.sweeps.test_sweep import self_checking
from tests.support import ROOT, add_case, binary, identity, python, write, xladiff

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 128\n"


@pytest.fixture
def untidy(tmp_path):
    """A corpus with a case, or what may be one, in each place where one has been lost."""
    for name in ("build/a", "dist/b", "node_modules/c", "x.egg/d", "venv/e", "outer", "outer/inner"):
        add_case(tmp_path / name)
    write(tmp_path / "venv" / "pyvenv.cfg", "")
    write(tmp_path / "build" / "test_stale.py", "assert False")
    write(tmp_path / "empty.mlir", "")
    write(tmp_path / "pointer.mlir", POINTER)
    write(tmp_path / "page.MLIR", "<html>404</html>")
    self_checking(tmp_path / "unknown.mlir", "is_sorted", "1.0")
    self_checking(tmp_path / "outer" / "beside.mlir", "expect_eq", "5.0")
    write(tmp_path / "plain.mlir", binary("add"))
    write(add_case(tmp_path / "twice") / "Case.toml", "")
    (tmp_path / "gone").symlink_to("nowhere")
    (add_case(tmp_path / "unlinked") / "case.toml").unlink()
    (tmp_path / "unlinked" / "case.toml").symlink_to("nowhere")
    return tmp_path


def test_a_sweep_judges_or_names_all_that_it_finds(untidy):
    outcome = xladiff("sweep", untidy, "--json")
    invalid = ["empty.mlir", "pointer.mlir", "page.MLIR", "unknown.mlir", "twice", "gone", "unlinked"]
    assert {name: result["status"] for name, result in outcome.by_name.items()} == {
        **dict.fromkeys([*"abcde", "outer", "inner"], "exact"),
        **dict.fromkeys(invalid, "invalid"),
        "beside.mlir": "differs",
    }
    assert f"1 module with neither checks nor a case.toml: {untidy / 'plain.mlir'}" in outcome.err


@pytest.mark.slow
def test_pytest_finds_what_a_sweep_finds(untidy):
    def collected(*options):
        plugin = ("-p", "xladiff.pytest_plugin", "-p", "no:cacheprovider", "--xladiff-backend", "cpu")
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT)}
        out = python("-m", "pytest", "-q", "--co", *plugin, *options, cwd=untidy, env=environment).out
        return sorted(re.findall(r"^(.+?)(?:/[Cc]ase\.toml)?::cpu$", out, re.MULTILINE))

    listed = [case["case"] for case in xladiff("sweep", untidy, "--list", "--json").json["cases"]]
    swept = sorted(os.path.relpath(name, untidy) for name in listed)
    assert collected() == swept
    narrowed = collected("--ignore", "build", "--deselect", "dist", "-k", "not gone")
    assert narrowed == [name for name in swept if name not in ("build/a", "dist/b", "gone")]
    write(untidy / "conftest.py", 'collect_ignore = ["outer"]')
    assert collected() == [name for name in swept if not name.startswith("outer")]


def test_an_expected_failure_does_not_cover_an_edited_golden(add, tmp_path):
    case = tmp_path / "case"
    xladiff("record", add, "main", "4xi32=1", "4xi32=2", "-o", case, "-bcpu", "-binterpreter")
    write(case / "case.toml", (case / "case.toml").read_text() + '[xfail]\ncpu = "why"')
    (case / "want0.bin").write_bytes(bytes(16))
    outcome = xladiff("sweep", case, "--json")
    assert (outcome.status, outcome.statuses) == (2, ["invalid"]) and "stale" in outcome.result["message"]


@pytest.mark.parametrize(
    ("key", "meant"), [("cpuu", "cpu"), ("cup<9", "cpu"), ("gpu", "cuda"), ("interpeter", "interpreter")]
)
def test_a_misspelled_expected_failure_is_invalid(key, meant, tmp_path):
    outcome = xladiff("sweep", add_case(tmp_path, extra=f'[xfail]\n"{key}" = "why"'))
    assert outcome.status == 2 and f"did you mean {meant}?" in outcome.out


@pytest.mark.parametrize("name", ["mycompiler", "iree2", "npu"])
def test_the_expected_failure_of_an_absent_plugin_is_noted(name, tmp_path):
    outcome = xladiff("sweep", add_case(tmp_path, extra=f'[xfail]\n{name} = "why"'))
    assert outcome.status == 0 and f"names {name}, and no such plugin" in outcome.err


def test_no_backend_is_compared_with_itself(tmp_path):
    module = write(add_case(tmp_path) / "model.mlir", binary("add", "?xi32"))
    sized = ("--shapes", '{"n": 3}')
    for same in ("CPU", "cpu:0"):
        assert xladiff("sweep", tmp_path, *sized, "-b", "cpu", "--reference", same).status == 2
        assert xladiff("explain", module, "main", *sized, "-b", "cpu", "--reference", same).status == 2
    assert xladiff("diff", module, "main", *sized, "-b", "cpu", "-b", "CPU").status == 3


def test_a_pass_that_checks_less_than_it_seems_says_so(tmp_path):
    outcome = xladiff("audit", add_case(tmp_path, wrong=True), "-b", "reference")
    assert "the golden is not compared" in outcome.err and "its own answers" in outcome.err
    for words in (["conform", "--op", "not", "--type", "i1"], ["fuzz", "--count", 1, "-o", tmp_path / "f"]):
        assert "its own answers" in xladiff(*words, "-b", "reference").err


def test_the_failing_output_is_shown_before_those_that_pass(tmp_path):
    types = ", ".join(["tensor<f32>"] * 10)
    text = f"func.func @main(%a: tensor<f32>) -> ({types}) {{ return {', '.join(['%a'] * 10)} : {types} }}"
    words = ("--atol", 0.5, "cpu", write(tmp_path / "m.mlir", text), "main", "f32=1")
    lines = xladiff("check", *words, "--", *["f32=1.25"] * 9, "f32=7").out.splitlines()
    assert lines[1].startswith("  output 9") and "expected 7" in lines[2]


@pytest.mark.parametrize("lost", ["nan", "inf"])
def test_a_lost_nan_has_no_small_distance(lost, tmp_path):
    module = write(tmp_path / "m.mlir", identity("2xf32"))
    words = ("cpu", module, "main", "2xf32=1 1", "--", f"2xf32=0x3f800001 {lost}")
    out = xladiff("check", *words).out
    assert "largest distance: unbounded" in out and "among the finite: 1 ULP" in out
    assert xladiff("check", "--json", *words).result["outputs"][0]["nonfinite"] == 1


@pytest.mark.parametrize("spec", ["32xi32=@w.bin", "w.bin", "w.npy", "w.npz", "w.safetensors"])
def test_a_pointer_of_git_lfs_is_no_value(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert write(Path(spec.rpartition("@")[2]), POINTER).stat().st_size == 128
    outcome = xladiff(
        "check", "cpu", write(Path("m.mlir"), identity("32xi32")), "main", "32xi32=1", "--", spec
    )
    assert outcome.status == 2 and "git lfs pull" in outcome.err


def test_an_output_past_the_limit_is_refused(tmp_path):
    type = "tensor<1000000x1000000xi32>"
    text = f"func.func @main() -> {type} {{ %0 = stablehlo.iota dim = 0 : {type}\n return %0 : {type} }}"
    module = write(tmp_path / "m.mlir", text)
    for words in (
        ["check", "cpu", module, "main", "--", "i32=1"],
        ["run", "cpu", module, "main", "-o", tmp_path],
    ):
        outcome = xladiff(*words)
        assert outcome.status == 2 and "over the limit of 64 GiB" in outcome.err
    assert xladiff("diff", module, "main", "-bcpu", "-binterpreter").status == 2


def test_no_name_or_message_can_pose_as_a_line_of_the_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forged = "\n::error::x\nexact: ##[error]y"
    add_case(Path(f"a{forged}"), wrong=True)
    (add_case(Path(f"b{forged}")) / "model.mlir").unlink()
    add_case(Path("::error::c"), extra='description = "\\n::error::z"\n[xfail]\ncpu = "\\n ::error::z"')
    baseline = write(Path("b.json"), '{"schema": 1, "results": []}')
    for words in (["."], [".", "--list", "-v"], [".", "--baseline", baseline], [f"absent{forged}"]):
        outcome = xladiff("sweep", *words)
        assert "error" in outcome.out + outcome.err
        assert not re.search(r"^\s*::|^exact|##\[", outcome.out + outcome.err, re.MULTILINE)
    repeat = re.search(
        "repeat: xladiff sweep (.*) -b cpu", xladiff("sweep", add_case(Path("d\ne"), wrong=True)).out
    )
    assert subprocess.check_output(["bash", "-c", f"printf %s {repeat[1]}"]) == b"d\ne"


@pytest.mark.parametrize("name", ["m.hlo.txt", "module", "m.html", "golden.dat", "golden.xml"])
def test_a_report_never_replaces_a_module_or_a_value(name, add, tmp_path):
    content = np.int32([60, 0]).tobytes() if "golden" in name else binary("add").encode()
    (tmp_path / name).write_bytes(content)
    assert xladiff("diff", add, "main", "--html", tmp_path / name).status == 2
    assert (tmp_path / name).read_bytes() == content


def test_a_report_replaces_an_earlier_one_of_any_name(tmp_path):
    words = ("sweep", add_case(tmp_path / "c"), "--junit", tmp_path / "a", "--html", tmp_path / "b.txt")
    assert [xladiff(*words).status for _ in range(2)] == [0, 0]


def test_an_unwritable_report_is_refused_before_the_sweep(tmp_path):
    outcome = xladiff("sweep", add_case(tmp_path, wrong=True), "--junit", "/proc/junit.xml")
    assert (outcome.status, outcome.out) == (2, "") and "cannot write /proc/junit.xml" in outcome.err


@pytest.mark.parametrize(("wrong", "status"), [(False, 2), (True, 1)])
def test_a_report_that_fails_late_takes_nothing_along(wrong, status, tmp_path):
    case = add_case(tmp_path / "c", wrong=wrong)
    outcome = xladiff("sweep", case, "--junit", "/dev/full", "--html", tmp_path / "r.html", "--json")
    assert (outcome.status, len(outcome.statuses)) == (status, 1)
    assert "cannot write /dev/full" in outcome.err and (tmp_path / "r.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["explain", "audit", "bench", "diff -bcpu -breference"])
def test_no_other_command_loses_its_results_to_a_page(command, tmp_path):
    outcome = xladiff(*command.split(), add_case(tmp_path), "--html", "/dev/full", "--json")
    assert (outcome.status, {*outcome.statuses}) == (2, {"exact"}) and "cannot write /dev/full" in outcome.err


def test_bench_names_what_it_does_not_run(tmp_path):
    add_case(tmp_path / "case")
    write(tmp_path / "plain.mlir", binary("add"))
    assert "not run: 1 module" in xladiff("bench", tmp_path, "--list").err


def test_a_run_writes_all_of_its_outputs_or_none(tmp_path):
    types = "tensor<i32>, tensor<i32>"
    text = f"func.func @main(%a: tensor<i32>) -> ({types}) {{ return %a, %a : {types} }}"
    words = ("run", "cpu", write(tmp_path / "m.mlir", text), "main", "-o", tmp_path / "out", "--force")
    assert xladiff(*words, "i32=1").status == 0
    (tmp_path / "out" / "out1.npy").unlink()
    (tmp_path / "out" / "out1.npy").mkdir()
    assert xladiff(*words, "i32=2").status == 2
    assert np.load(tmp_path / "out" / "out0.npy") == 1 and len(os.listdir(tmp_path / "out")) == 2


@pytest.mark.usefixtures("_faulty_backend")
def test_a_backend_that_ran_no_case_fails_in_junit_too(tmp_path):
    words = (
        "sweep",
        add_case(tmp_path / "c"),
        "-b",
        "faulty+fault=unsupported",
        "--junit",
        tmp_path / "j.xml",
    )
    assert xladiff(*words).status == 3
    assert ElementTree.parse(tmp_path / "j.xml").getroot().get("errors") == "1"
