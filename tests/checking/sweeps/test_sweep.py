"""Corpora: finding, selecting, expecting, and reporting."""

import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import CASES, JAXLIB, ROOT, add_case, binary, table_of, takes_long, write, xladiff

SELF_CHECKING = """func.func public @main() -> tensor<2xf32> {
  %0 = call @inputs() : () -> tensor<2xf32>
  %1 = call @expected() : () -> tensor<2xf32>
  %2 = stablehlo.negate %0 : tensor<2xf32>
  stablehlo.custom_call @check.CHECK(%2, %1) {has_side_effect = true} : (tensor<2xf32>, tensor<2xf32>) -> ()
  return %2 : tensor<2xf32>
}
func.func private @inputs() -> tensor<2xf32> {
  %0 = stablehlo.constant dense<[-1.0, 2.0]> : tensor<2xf32>
  return %0 : tensor<2xf32>
}
func.func private @expected() -> tensor<2xf32> {
  %0 = stablehlo.constant dense<[GOLDEN, -2.0]> : tensor<2xf32>
  return %0 : tensor<2xf32>
}"""


def self_checking(path, check, golden):
    return write(path, SELF_CHECKING.replace("CHECK", check).replace("GOLDEN", golden))


def sweep_of_the_corpus(*options):
    """Every case must get a verdict, and only one with a mark may fail."""
    outcome = xladiff("sweep", ROOT / "corpora", *options, "--json")
    assert outcome.status == 0, outcome.err
    assert len(outcome.statuses) == len(list(ROOT.glob("corpora/**/case.toml")))
    return [result for result in outcome.json["results"] if not result["xfail"]]


@pytest.mark.slow
@takes_long
def test_the_projects_corpus_passes():
    results = sweep_of_the_corpus("--pack", 48)
    for result in results:
        table = table_of(Path(result["case"]))
        assert result["status"] in (("exact", "within-tolerance") if "tolerance" in table else ("exact",))
        assert len(result["outputs"]) == len(table["expected"]) > 0
        assert result["hint"] is None, result  # such as that it differed in its pack
    assert sum(result["packed"] for result in results) > 0.6 * len(results)  # sharded cases run alone


@pytest.mark.slow
def test_the_interpreter_agrees_with_the_projects_goldens():
    """A backend that declined nearly everything would exit 0 too."""
    results = sweep_of_the_corpus("-b", "interpreter")
    declined = [result for result in results if result["status"] not in ("exact", "within-tolerance")]
    assert len(declined) < 0.05 * len(results)
    assert {result["status"] for result in declined} <= {"unsupported"}


@pytest.mark.parametrize(
    ("check", "golden", "status"),
    [
        ("expect_eq", "1.0", "exact"),
        ("expect_eq", "0x3F800001", "differs"),
        ("expect_close", "0x3F800003", "within-tolerance"),
        ("expect_close", "0x3F800004", "differs"),
        ("expect_almost_eq", "1.0009", "within-tolerance"),
        ("expect_almost_eq", "1.002", "differs"),
        ("expect_nonsense", "1.0", "invalid"),
    ],
)
def test_a_self_checking_file_is_judged_by_its_own_check(check, golden, status, tmp_path):
    self_checking(tmp_path / "t.mlir", check, golden)
    assert xladiff("sweep", tmp_path, "--json").statuses == [status]
    assert xladiff("sweep", tmp_path, "--exact", "--json").statuses == [
        status.replace("within-tolerance", "differs")
    ]


def test_the_inputs_of_a_self_checking_file_become_arguments(tmp_path):
    file = self_checking(tmp_path / "t.mlir", "expect_eq", "1.0")
    assert xladiff("rewrite", file, "main", "--json").json["inputs"] == ["2xf32"]
    assert "stablehlo.negate %arg0" in xladiff("rewrite", file, "main").out


def test_a_broken_case_does_not_stop_the_rest(tmp_path):
    add_case(tmp_path / "a", extra="tagz = []")
    (add_case(tmp_path / "b") / "model.mlir").unlink()
    write(add_case(tmp_path / "c") / "case.toml", 'inputs = ["4xi32=1", "4xi32=1"]')
    add_case(tmp_path / "deep" / "er" / "d")
    outcome = xladiff("sweep", tmp_path, "--json")
    assert (outcome.status, outcome.statuses) == (2, ["invalid", "invalid", "invalid", "exact"])
    for name, cause in {"a": "did you mean tags?", "b": "model.mlir", "c": "expected"}.items():
        assert cause in outcome.by_name[name]["message"]
    add_case(tmp_path / "e", wrong=True)
    outcome = xladiff("sweep", tmp_path, "--json")
    assert (outcome.status, outcome.statuses[3:]) == (1, ["exact", "differs"])


def test_a_case_file_as_windows_saves_it(tmp_path):
    file = add_case(tmp_path / "été 1", extra='description = "é"') / "case.toml"
    file.with_name("Case.TOML").write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    file.unlink()
    assert xladiff("sweep", tmp_path, "--json").statuses == ["exact"]


@pytest.mark.parametrize(
    ("wrong", "xfail", "exit_status", "mark"),
    [
        (True, 'cpu = "why"', 0, "expected"),
        (False, 'cpu = "why"', 1, "unexpected-pass"),
        (False, 'cpu = { reason = "why", strict = false }', 0, None),
        (True, f'"cpu=={JAXLIB}" = "why"', 0, "expected"),
        (True, f'"cpu<{JAXLIB}" = "why"', 1, None),
        (True, '"cpu>=0.9,<99" = "why"', 0, "expected"),
        (True, '"cpu+eager" = "why"', 1, None),
        (True, 'iree = "why"', 1, None),
    ],
)
def test_expected_failures(wrong, xfail, exit_status, mark, tmp_path):
    outcome = xladiff("sweep", add_case(tmp_path, wrong=wrong, extra=f"[xfail]\n{xfail}"), "--json")
    assert (outcome.status, outcome.result["xfail"]) == (exit_status, mark)
    assert outcome.statuses == ["differs" if wrong else "exact"]


def test_an_expected_failure_covers_neither_invalid_nor_unavailable(tmp_path):
    add_case(tmp_path, extra='[xfail]\ncpu = "why"\n"cuda:99" = "why"')
    absent = xladiff("sweep", tmp_path, "-b", "cuda:99", "--json")
    assert (absent.status, absent.statuses, absent.result["xfail"]) == (3, ["unavailable"], None)
    write(tmp_path / "model.mlir", "nonsense")
    broken = xladiff("sweep", tmp_path, "--json")
    assert (broken.status, broken.statuses, broken.result["xfail"]) == (2, ["invalid"], None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("-k type-i", {"type-i1", "type-i4", "type-i64"}),
        ("-k SORT -k token", {"sort", "token"}),
        ("--op dot_general -k int8 -k token", {"int8-mlp"}),
        ("--dtype fp8", {"type-f8e4m3fn"}),
        ("--dtype i8 --dtype-role input -k int8", {"int8-mlp"}),
        ("--dtype i8 --dtype-role output -k int8 --allow-empty", set()),
        ("--tag cause:fma", {"fused-multiply-add"}),
    ],
)
def test_selection(options, names):
    outcome = xladiff(
        "sweep", CASES / "forms", CASES / "bugs" / "fused-multiply-add", *options.split(), "--list"
    )
    assert (outcome.status, {line.rpartition("/")[2] for line in outcome.out.splitlines()}) == (0, names)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-k nothing", "nothing is selected"),
        ("--shard 0/2", "--shard takes I/N"),
        ("--shard 3/2", "--shard takes I/N"),
        ("--dtype f33", "f33"),
        ("--shapes [1]", "--shapes takes an object"),
    ],
)
def test_a_bad_or_empty_selection(options, words, tmp_path):
    outcome = xladiff("sweep", add_case(tmp_path), *options.split())
    assert (outcome.status, outcome.out) == (2, "") and words in outcome.err


@pytest.mark.usefixtures("_faulty_backend")
def test_shapes_run_a_dynamic_case_at_each_size(tmp_path):
    write(add_case(tmp_path) / "model.mlir", binary("add", "?xi32"))
    results = xladiff("sweep", tmp_path, "--shapes", '[{"n": 3}, {"n": 17}]', "--json").json["results"]
    found = [(each["status"], each["shape_params"], each["outputs"][0]["elements"]) for each in results]
    assert found == [("exact", {"n": 3}, 3), ("exact", {"n": 17}, 17)]
    wrong = xladiff("sweep", tmp_path, "-b", "faulty+fault=wrong", "--shapes", '{"n": 17}', "--json")
    assert (wrong.status, wrong.result["outputs"][0]["mismatches"]) == (1, 17)


def test_fail_fast_skips_the_rest(tmp_path):
    for number in range(12):
        add_case(tmp_path / f"{number:02}", wrong=number == 0)
    outcome = xladiff("sweep", tmp_path, "--fail-fast", "-j1", "--json")
    assert (outcome.status, outcome.statuses) == (1, ["differs"] + ["skipped"] * 11)


def test_junit_and_the_repeating_command_keep_a_name_as_text(tmp_path):
    hostile = add_case(tmp_path / "<b>&'$(true)\x1b[31m", wrong=True)
    add_case(tmp_path / "fine")
    add_case(tmp_path / "known", wrong=True, extra='[xfail]\ncpu = "why"')
    outcome = xladiff("sweep", tmp_path, "--junit", tmp_path / "junit.xml", "--json")
    suites = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [suites[0].get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert set(suites.attrib) == {"name", "time", "tests", "failures", "errors"}  # all that Jenkins admits
    assert "<b>&'$(true)" in suites.find(".//testcase[failure]").get("name")
    assert "\x1b" not in outcome.err and "$(true)\\x1b[31m" in outcome.err
    again = xladiff(*shlex.split(outcome.by_name[hostile.name]["command"])[1:], "--json")
    assert (again.result["case"], again.statuses) == (str(hostile), ["differs"])


def test_a_baseline_fails_only_on_what_got_worse(tmp_path):
    corpus = tmp_path / "corpus"
    for name in ("good", "bad", "leaving"):
        add_case(corpus / name, wrong=name == "bad")
    baseline = write(tmp_path / "baseline.json", xladiff("sweep", corpus, "--json").out)

    def against_baseline():
        outcome = xladiff("sweep", corpus, "--baseline", baseline, "--json")
        return outcome.status, [each["case"].rpartition("/")[2] for each in outcome.json["regressions"]]

    assert against_baseline() == (0, [])
    shutil.rmtree(corpus / "leaving")
    assert against_baseline() == (3, ["leaving"])
    add_case(corpus / "good", wrong=True)
    assert against_baseline() == (1, ["good", "leaving"])


def test_becoming_unsupported_is_worse(tmp_path):
    case, other = CASES / "forms" / "lapack-cholesky", add_case(tmp_path / "other")
    document = xladiff("sweep", case, other, "-b", "interpreter", "--json")
    assert (document.status, document.statuses) == (0, ["unsupported", "exact"])
    assert f"unsupported, and so not checked: {case} on interpreter" in document.err
    baseline = write(tmp_path / "b.json", document.out.replace('"unsupported"', '"exact"'))
    outcome = xladiff("sweep", case, other, "-b", "interpreter", "--baseline", baseline, "--json")
    (regression,) = outcome.json["regressions"]
    assert (outcome.status, regression["case"]) == (3, str(case))
    assert regression["change"] == "was exact, and is unsupported"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not valid JSON"),
        ("[]", "is JSON, but not a result of xladiff"),
        ('{"schema": 2}', "has schema 2"),
        ('{"schema": "1"}', "is JSON, but not a result of xladiff"),
        ('{"schema": 1, "results": [3]}', "is not the result of a sweep"),
    ],
)
def test_a_bad_baseline_is_named(text, cause, tmp_path):
    outcome = xladiff("sweep", add_case(tmp_path), "--baseline", write(tmp_path / "old.json", text))
    assert (outcome.status, outcome.out) == (2, "") and f"old.json {cause}" in outcome.err


def test_other_shapes_name_their_reference_and_do_not_undo_an_xfail(tmp_path):
    case = add_case(tmp_path / "case", wrong=True, extra='[xfail]\ncpu = "why"')
    write(case / "model.mlir", binary("add", "?xi32"))
    outcome = xladiff("sweep", case, "--shapes", '[{"n": 1}, {"n": 3}]', "--json")
    assert (outcome.status, outcome.json["results"][0]["reference"]) == (0, "interpreter")
    baseline = write(tmp_path / "b.json", outcome.out)
    fewer = xladiff("sweep", case, "--shapes", '{"n": 1}', "--baseline", baseline, "--json")
    assert (fewer.status, [each["shape_params"] for each in fewer.json["regressions"]]) == (3, [{"n": 3}])


def test_a_report_may_not_overwrite_the_baseline(tmp_path):
    saved = xladiff("sweep", add_case(tmp_path / "case"), "--json").out
    baseline = write(tmp_path / "b.json", saved)
    assert (
        xladiff("sweep", tmp_path / "case", "--baseline", baseline, "--junit", tmp_path / "j.xml").status == 0
    )
    refused = xladiff("sweep", tmp_path / "case", "--baseline", baseline, "--junit", baseline)
    assert (refused.status, baseline.read_text()) == (2, saved) and "b.json" in refused.err


def test_a_link_to_a_lost_case_is_not_passed_over(tmp_path):
    add_case(tmp_path / "a")
    (tmp_path / "b").symlink_to(tmp_path / "gone")
    outcome = xladiff("sweep", tmp_path, "--json")
    assert (outcome.status, outcome.statuses) == (2, ["exact", "invalid"])
    assert outcome.json["results"][1]["case"] == str(tmp_path / "b")
