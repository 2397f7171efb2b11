"""`--baseline` fails on whatever got worse, and says what it did not compare."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from tests.support import add_case, binary, identity, write, xladiff

RIGHT = "1 2 3 4 5 6 7 8"


def case_giving(folder, values, expected=(RIGHT,), extra=""):
    """The function returns its input, so the input is what the compiler gives."""
    write(folder / "model.mlir", identity("8xf32"))
    goldens = json.dumps([each if "=" in each else f"8xf32={each}" for each in expected])
    write(folder / "case.toml", f'inputs = ["8xf32={values}"]\nexpected = {goldens}\n{extra}')
    return folder


def saved(corpus, *options, as_released=False):
    document = xladiff("sweep", corpus, *options, "--json").json
    if as_released:
        del document["filters"]
        for output in (output for result in document["results"] for output in result["outputs"]):
            del output["nonfinite"], output["places"], output["wrong_runs"]
    return write(corpus.parent / "baseline.json", json.dumps(document))


@pytest.mark.parametrize("as_released", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("1 2 3 5 5 6 7 8", "1 2 3 5 5 6 7 8", None),
        ("1 2 3 9 5 6 7 8", "1 2 3 5 5 6 7 8", None),
        ("0 0 0 0 0 0 0 8", "0 2 3 4 0 6 7 8", None),
        ("1 2 3 nan 5 6 7 8", "1 2 3 nan 5 6 7 8", None),
        ("1 2 3 nan 5 6 7 8", "1 2 3 99 5 6 7 8", None),
        ("1 2 3 5 5 6 7 8", "1 2 3 1e6 5 6 7 8", "grew from 1 to 999996"),
        ("1 2 3 5 5 6 7 8", "1 2 3 4 6 6 7 8", "other elements"),
        ("0 0 3 4 5 6 7 8", "1 2 3 4 6 6 7 8", "other elements"),
        ("1 2 3 5 5 6 7 8", "1 2 3 5 6 6 7 8", "2 wrong elements, up from 1"),
        ("1 2 3 5 5 6 7 8", "1 2 3 nan 5 6 7 8", "new NaN"),
        ("1e9 2 3 5 5 6 7 8", "1e9 2 3 1e6 5 6 7 8", "further off at [3]"),
    ],
)
def test_a_difference_may_only_shrink(before, after, words, as_released, tmp_path):
    baseline = saved(case_giving(tmp_path / "c", before), as_released=as_released)
    outcome = xladiff("sweep", case_giving(tmp_path / "c", after), "--baseline", baseline)
    assert outcome.status == (words is not None)
    assert (words or "0 results worse") in outcome.out


def test_a_move_past_the_first_few_is_seen(tmp_path):
    baseline = saved(case_giving(tmp_path / "c", "0 0 0 0 0 7 7 8"))
    assert (
        xladiff("sweep", case_giving(tmp_path / "c", "0 0 0 0 0 6 8 8"), "--baseline", baseline).status == 1
    )


@pytest.mark.parametrize(
    ("after", "as_released", "words"),
    [
        ("0 2 3 4 5 6 0 8", False, "0 results worse"),
        ("0 2 3 4 5 6 7 7", False, "other elements"),
        ("0 2 3 4 5 6 7 7", True, "too many to tell"),
    ],
)
def test_fewer_wrong_elements_must_be_among_the_earlier_ones(after, as_released, words, tmp_path):
    baseline = saved(case_giving(tmp_path / "c", "0 0 0 0 0 0 0 8"), as_released=as_released)
    outcome = xladiff("sweep", case_giving(tmp_path / "c", after), "--baseline", baseline)
    assert words in outcome.out and outcome.status == ("worse:" in outcome.out) == after.endswith("7")


KINDS = {"count": (RIGHT, RIGHT), "shape": ("2x4xf32=1",), "values": ("0",)}


@pytest.mark.parametrize("after", KINDS)
@pytest.mark.parametrize("before", KINDS)
def test_another_kind_of_difference_is_worse(before, after, tmp_path):
    baseline = saved(case_giving(tmp_path / "c", RIGHT, KINDS[before]))
    outcome = xladiff("sweep", case_giving(tmp_path / "c", RIGHT, KINDS[after]), "--baseline", baseline)
    assert outcome.status == (before != after)


def test_leaving_exact_is_worse_and_fails_in_junit_too(tmp_path):
    loose, junit = "[tolerance]\natol = 1", tmp_path / "junit.xml"
    baseline = saved(case_giving(tmp_path / "c", RIGHT, extra=loose))
    case = case_giving(tmp_path / "c", "1.5 2 3 4 5 6 7 8", extra=loose)
    assert xladiff("sweep", case, "--baseline", baseline, "--junit", junit).status == 1
    assert "was exact" in ElementTree.parse(junit).find(".//failure").get("message")
    baseline = saved(case)
    assert xladiff("sweep", case, "--baseline", baseline).status == 0
    case_giving(case, "2 2 3 4 5 6 7 8", extra=loose)
    assert xladiff("sweep", case, "--baseline", baseline).status == 1


def test_two_runs_that_compared_nothing_do_not_pass(tmp_path):
    corpus = add_case(tmp_path / "corpus" / "a", extra="tagz = 1").parent
    assert xladiff("sweep", corpus, "--baseline", saved(corpus)).status == 2
    add_case(corpus / "b")
    assert xladiff("sweep", corpus, "--baseline", saved(corpus)).status == 0


@pytest.mark.usefixtures("_faulty_backend")
def test_two_runs_that_timed_out_do_not_pass(tmp_path):
    corpus, options = add_case(tmp_path / "c"), ("-b", "faulty+fault=hang", "--timeout", 0.2)
    outcome = xladiff("sweep", corpus, *options, "--baseline", saved(corpus, *options), "--json")
    assert (outcome.status, outcome.statuses) == (3, ["timeout"])


def test_what_a_selection_leaves_out_is_named(tmp_path):
    corpus = tmp_path / "corpus"
    for name in ("first", "second"):
        add_case(corpus / name, extra='tags = ["nightly"]')
    baseline = saved(corpus, "--tag", "nightly")
    for words in (
        [corpus, "-k", "first"],
        [corpus, "--tag", "nightly", "--shard", "1/2"],
        [corpus / "first"],
    ):
        outcome = xladiff("sweep", *words, "--baseline", baseline, "--json")
        assert (outcome.status, outcome.json["not_compared"][0]["case"]) == (0, str(corpus / "second"))
        assert f"not compared: {corpus / 'second'} on cpu" in outcome.err
    add_case(corpus / "second", wrong=True)
    outcome = xladiff("sweep", corpus, "--tag", "nightly", "--baseline", baseline)
    assert outcome.status == 3 and "no longer select it" in outcome.out
    shutil.rmtree(corpus / "second")
    assert xladiff("sweep", corpus, "-k", "first", "--baseline", baseline).status == 3


def test_rounding_may_not_become_a_fault_inside_a_tolerance(tmp_path):
    def with_golden(golden):
        write(tmp_path / "c" / "model.mlir", binary("power", "f32"))
        write(tmp_path / "c" / "case.toml", f'inputs = ["f32=0.09", "f32=0.5"]\nexpected = ["f32={golden}"]')
        return tmp_path / "c", "--allow", "rounding", "--atol", 1

    baseline = saved(*with_golden("0.30000004"))
    assert xladiff("sweep", *with_golden("0.30000004"), "--baseline", baseline).status == 0
    outcome = xladiff("sweep", *with_golden("0.5"), "--baseline", baseline, "--json")
    assert (outcome.status, outcome.statuses) == (1, ["within-tolerance"])
    assert outcome.json["regressions"][0]["change"] == "has rounding: beyond, which was within"
