"""Real compilers against each other."""

import shlex

import pytest

from tests.support import (
    CASES,
    JAXLIB,
    OTHER_PYTHON,
    add_case,
    binary,
    cases_in,
    gate_words,
    needs_iree,
    needs_other_jax,
    table_of,
    write,
    xladiff,
)

THREE = ("-b", "cpu", "-b", "interpreter", "-b", "iree")
WRONG_VALUES = [n for n in cases_in("bugs") if "wrong-on" in str(table_of(CASES / "bugs" / n)["tags"])]


def without_golden(name):
    words = gate_words(CASES / "bugs" / name)
    return words[: words.index("--")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "share"),
    [
        ("interpreter", 0.95),
        ("cpu+eager", 1),
        pytest.param("iree", 0.9, marks=needs_iree),
        pytest.param(f"cpu@{OTHER_PYTHON}", 0.97, marks=needs_other_jax, id="other-jax"),
    ],
)
def test_other_backends_run_the_forms(backend, share):
    statuses = xladiff(
        "sweep", CASES / "forms", "-b", backend, *["--pack", 8] * (backend == "iree"), "--json"
    ).statuses
    assert set(statuses) <= {"exact", "unsupported", "compile-error"}
    assert statuses.count("exact") >= share * len(statuses)


@pytest.mark.slow
@needs_iree
@pytest.mark.parametrize("name", WRONG_VALUES)
def test_a_known_bug_is_found_with_no_golden_and_nobody_right_is_accused(name):
    statuses = xladiff("sweep", CASES / "bugs" / name, *THREE, "--exact", "--json").json["results"]
    right, wrong = (
        {r["backend"] for r in statuses if r["status"] == status} for status in ("exact", "differs")
    )
    outcome = xladiff("diff", *without_golden(name), *THREE, "--json")
    assert not right & set(outcome.json["suspects"])
    if right and wrong:
        assert outcome.status == 1
    if len(right) == 2 and "interpreter" in right:
        assert set(outcome.json["suspects"]) == wrong


@pytest.mark.slow
def test_a_module_alone_is_enough(add):
    outcome = xladiff("diff", add, "main", "--json")
    assert (outcome.status, outcome.json["suspects"]) == (0, [])
    assert {"cpu", "interpreter"} <= {result["backend"] for result in outcome.json["results"]}


def test_the_printed_command_repeats_the_failing_trial():
    module = CASES / "bugs" / "subnormal-add" / "model.mlir"
    first = xladiff("diff", module, "f", "-b", "cpu", "-b", "interpreter", "--json")
    again = xladiff(*shlex.split(first.json["command"])[1:], "--json")
    assert (first.status, again.status, again.json["trials"]) == (1, 1, 1)
    assert first.json["results"][0]["outputs"] == again.json["results"][0]["outputs"]


def test_two_spellings_of_xla_are_one_witness():
    outcome = xladiff(
        "diff",
        *without_golden("subnormal-add"),
        "-b",
        "cpu",
        "-b",
        "cpu+eager",
        "-b",
        "interpreter",
        "--json",
    )
    assert (outcome.status, outcome.json["suspects"]) == (1, [])
    assert "one witness" in outcome.json["reason"]


@needs_iree
def test_xla_and_iree_do_not_outvote_the_interpreter_on_floats():
    document = xladiff("diff", *without_golden("subnormal-add"), *THREE, "--json").json
    assert (document["groups"], document["suspects"]) == ([["cpu", "iree"], ["interpreter"]], [])
    assert "float habits" in document["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("backends", [["cpu"], ["cpu", "cuda:99"], ["cpu", "interpreter", "cuda:99"]])
def test_one_result_or_an_absent_backend_is_no_verdict(backends, add):
    assert xladiff("diff", add, "main", *(f"-b{name}" for name in backends)).status == 3


def test_dynamic_dimensions_need_shapes(tmp_path):
    words = ("diff", write(tmp_path / "m.mlir", binary("and", "?x2xi32")), "main", "-bcpu", "-binterpreter")
    assert xladiff(*words).status == 2
    assert (
        xladiff(*words, "--shapes", '{"n": 5}', "--json").json["results"][0]["outputs"][0]["elements"] == 10
    )


def test_the_interpreter_sits_out_a_large_program(tmp_path):
    type = "tensor<512x512xi32>"
    product = f"stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : ({type}, {type}) -> {type}"
    module = write(
        tmp_path / "m.mlir", f"func.func @main(%a: {type}) -> {type} {{ %0 = {product} return %0 : {type} }}"
    )
    outcome = xladiff("diff", module, "main", "--trials", 1, "--json")
    assert "interpreter" not in [result["backend"] for result in outcome.json["results"]]
    assert "the interpreter is left out" in outcome.err


@needs_other_jax
def test_an_upgrade_that_changes_bits_is_found():
    other = f"cpu@{OTHER_PYTHON}"
    assert xladiff("devices", "-b", other, "--json").json["backends"][0]["version"] != JAXLIB
    assert xladiff("diff", *without_golden("max-of-clamp"), "-b", "cpu", "-b", other).status == 1


@needs_other_jax
def test_a_pass_on_another_jaxlib_says_that_the_lowering_is_not_compared(tmp_path):
    case, other = add_case(tmp_path), f"cpu@{OTHER_PYTHON}"
    for words in (
        ["check", other, *gate_words(case)],
        ["sweep", case, "-b", other],
        ["diff", case, "-bcpu", "-b", other],
    ):
        outcome = xladiff(*words)
        assert outcome.status == 0 and "capture --against" in outcome.out + outcome.err
