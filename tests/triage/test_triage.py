"""explain and reduce, on real faults."""

import signal

import pytest

from tests.support import (
    CASES,
    JAXLIB,
    add_case,
    cases_in,
    gate_words,
    needs_iree,
    needs_old_jax,
    python,
    started,
    table_of,
    takes_long,
    wait_for,
    write,
    xladiff,
)

BUGS = CASES / "bugs"
TAGGED_JAXLIBS = ("0.10.2", "0.12.1")
# Whether these show depends on the CPU.
NOT_EVERYWHERE = {
    "fused-multiply-add",
    "bf16-sum-error-term",
    "float-to-int-out-of-range",
    "rank-seven-reduce-crashes",
    "softmax-scaled-large",
}
# No option of XLA turns off flushing, or picks another library function or kernel.
WITHOUT_WORKAROUND = {"subnormal-flush", "approximation", "signed-zero"}


def tags_of(name):
    return set(table_of(CASES / name)["tags"])


def failing_on(*compilers):
    wanted = {f"{how}-on:{compiler}" for how in ("wrong", "crash") for compiler in compilers}
    names = [
        f"{path.parts[-3]}/{path.parts[-2]}"
        for group in ("bugs", "verdicts")
        for path in sorted(CASES.glob(f"{group}/*/case.toml"))
    ]
    # How a dot's kernel adds its terms depends on the CPU, and asinh's gradient is the formula's fault.
    untagged = {"verdicts/matmul-rounding", "verdicts/asinh-gradient-large"}
    return [name for name in names if wanted & tags_of(name) and name not in untagged]


SHOWING = [f"xla-{each}" for each in ([JAXLIB] if JAXLIB in TAGGED_JAXLIBS else TAGGED_JAXLIBS)]
# IREE compiles slowly. That it gets each of its other cases wrong is tested with `diff`.
ONE_FOR_EACH_CAUSE_ON_IREE = {
    tag: name
    for name in failing_on("iree")
    for tag in tags_of(name)
    if name.startswith("bugs") and tag.startswith("cause:")
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "backend"),
    [(name, "cpu") for name in failing_on(*SHOWING)]
    + [pytest.param(name, "iree", marks=needs_iree) for name in ONE_FOR_EACH_CAUSE_ON_IREE.values()],
)
def test_the_cause_is_the_known_one_and_a_workaround_works(name, backend):
    result = xladiff("explain", CASES / name, "-b", backend, "--json").result
    if result["status"] == "exact" and (
        name.partition("/")[2] in NOT_EVERYWHERE or JAXLIB not in TAGGED_JAXLIBS
    ):
        pytest.skip("this CPU or this jax does not show it")
    assert f"cause:{result['cause']}" in tags_of(name)
    if result["workaround"] or (backend == "cpu" and result["cause"] not in WITHOUT_WORKAROUND):
        assert xladiff("sweep", CASES / name, "-b", result["workaround"]).status == 0


def test_a_product_that_only_rounds_is_no_fault():
    result = xladiff("explain", CASES / "verdicts" / "matmul-rounding", "--json").result
    assert (result["rounding"], result["op"]["name"]) == ("within", "stablehlo.dot_general")
    assert result["cause"] in ("fma", "reassociation")


def test_a_formula_that_overflows_is_not_the_compilers_fault():
    result = xladiff("explain", CASES / "verdicts" / "asinh-gradient-large", "--json").result
    assert (result["cause"], result["golden_suspect"]) == ("instability", False)
    assert (result["op"]["name"], result["first_nonfinite"]["name"]) == ("chlo.square",) * 2


@pytest.mark.parametrize("with_golden", [True, False])
def test_it_names_the_op_its_line_and_the_pass(with_golden):
    words = gate_words(BUGS / "divide-by-constant")
    outcome = xladiff("explain", "--json", *(words if with_golden else words[: words.index("--")]))
    result = outcome.result
    assert (outcome.status, result["op"]["name"], result["passes"]) == (1, "stablehlo.divide", ["algsimp"])
    assert "stablehlo.divide" in words[0].read_text().splitlines()[result["op"]["line"] - 1]
    assert result["xla_flags"] == "XLA_FLAGS=--xla_disable_hlo_passes=algsimp"
    assert result["spec_allows"] is True


def test_a_wrong_golden_does_not_accuse_the_compiler(tmp_path):
    case = add_case(tmp_path / "case", wrong=True)
    outcome = xladiff("explain", case, "--json")
    assert (outcome.status, outcome.result["cause"], outcome.result["golden_suspect"]) == (1, "unknown", True)
    assert xladiff("reduce", case, "-o", tmp_path / "small").status == 2


def test_a_passing_case_has_nothing_to_explain_or_reduce(tmp_path):
    case = add_case(tmp_path / "case")
    outcome = xladiff("explain", case, "--json")
    assert (outcome.status, outcome.result["cause"]) == (0, None)
    assert xladiff("reduce", case, "-o", tmp_path / "small").status == 2
    assert not (tmp_path / "small").exists()


@pytest.mark.slow
def test_a_hang_is_explained_and_filed(tmp_path):
    outcome = xladiff(
        "reduce", BUGS / "never-returns", "--timeout", 1, "--seconds", 5, "-o", tmp_path / "small", "--json"
    )
    assert (outcome.status, outcome.json["cause"]) == (0, "hang")
    assert xladiff("sweep", tmp_path / "small", "--timeout", 1, "--json").statuses == ["timeout"]


def assert_reduces(case, backend, folder, most_ops, status="differs"):
    document = xladiff("reduce", case, "-b", backend, "-o", folder, "--json").json
    assert document["ops"] <= most_ops
    assert xladiff("sweep", folder, "-b", backend, "--json").statuses == [status]
    assert "xladiff" not in (folder / "repro.py").read_text()
    repro = python("-I", folder / "repro.py")
    assert (
        repro.status < 0
        if status == "crash"
        else (repro.status, repro.out.splitlines()[-1]) == (1, "the fault shows")
    )
    assert (folder / "model.mlir").read_text().strip() in (folder / "report.md").read_text()
    return document


@pytest.mark.slow
@needs_old_jax
@pytest.mark.parametrize("name", cases_in("haystacks"))
def test_a_haystack_reduces_to_its_needle(name, tmp_path):
    case, small = CASES / "haystacks" / name, tmp_path / "small"
    assert assert_reduces(case, "cpu", small, 8)["cause"] == "miscompile"
    assert xladiff("sweep", small, "-b", "interpreter").status == 0
    assert xladiff("explain", case, "--json").result["op"]["name"] in (small / "model.mlir").read_text()


@pytest.mark.slow
@needs_old_jax
def test_a_nan_stays_a_nan(tmp_path):
    document = xladiff(
        "reduce", CASES / "verdicts" / "softmax-scaled-large", "-o", tmp_path / "small", "--json"
    ).json
    if "nothing to reduce" in str(document):
        pytest.skip("this CPU has no FMA")
    (output,) = xladiff("sweep", tmp_path / "small", "--json").result["outputs"]
    assert (document["cause"], output["first"][0]["actual"]) == ("fma", "nan")


@pytest.mark.slow
@needs_old_jax
def test_a_crash_reduces(tmp_path):
    assert assert_reduces(BUGS / "compiler-aborts", "cpu", tmp_path / "small", 4, "crash")["cause"] == "crash"


@pytest.mark.slow
@needs_old_jax
def test_a_fault_of_the_interpreter_is_its_own(tmp_path):
    assert (
        assert_reduces(BUGS / "two-operand-scatter-set", "interpreter", tmp_path / "small", 4)["cause"]
        == "miscompile"
    )
    assert "interpreter" in table_of(tmp_path / "small")["description"]


@pytest.mark.slow
@takes_long
@needs_iree
def test_a_fault_of_iree_reduces(tmp_path):
    assert (
        assert_reduces(BUGS / "power-negative-base", "iree", tmp_path / "small", 2)["cause"] == "miscompile"
    )


LOOP = """func.func @step(%x: tensor<8x32xf32>) -> tensor<8x32xf32> {
  %ten = stablehlo.constant dense<10.0> : tensor<8x32xf32>
  %0 = stablehlo.negate %x : tensor<8x32xf32>
  %1 = stablehlo.divide %0, %ten : tensor<8x32xf32>
  return %1 : tensor<8x32xf32>
}
func.func @main(%x: tensor<8x32xf32>) -> (tensor<8x32xf32>, tensor<i32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %v = %x) : tensor<i32>, tensor<8x32xf32>
  cond {
    %go = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %w = func.call @step(%v) : (tensor<8x32xf32>) -> tensor<8x32xf32>
    stablehlo.return %next, %w : tensor<i32>, tensor<8x32xf32>
  }
  return %r#1, %r#0 : tensor<8x32xf32>, tensor<i32>
}"""


@pytest.mark.slow
def test_loops_calls_and_shapes_are_reduced_away(tmp_path):
    module, small = write(tmp_path / "loop.mlir", LOOP), tmp_path / "small"
    assert xladiff("explain", module, "--json").result["op"]["line"] == 4
    assert assert_reduces(module, "cpu", small, 2)["cause"] == "reciprocal"
    assert "8x32" not in (small / "model.mlir").read_text()
    assert xladiff("reduce", module, "-o", small).status == 2


@pytest.mark.slow
def test_ctrl_c_keeps_the_best_case_so_far(tmp_path):
    with started("reduce", write(tmp_path / "loop.mlir", LOOP), "-o", tmp_path / "small") as reducer:
        wait_for((tmp_path / "small").exists)
        reducer.send_signal(signal.SIGINT)
        out, err = reducer.communicate(timeout=60)
        assert "interrupted" in err and "wrote" in out
        assert reducer.returncode == 0
    assert xladiff("sweep", tmp_path / "small", "--json").statuses == ["differs"]
